# What `cmake --install` and CPack put where. No installed file holds the prefix, so the whole
# tree can be moved.

add_subdirectory(wheel)
if(SKBUILD AND NOT GRIDTUNE_SERVICE)
  return()
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(libraries gridtune gridtune_static gridtune_headers gridtune_plugin_headers)
set_target_properties(gridtune_headers PROPERTIES EXPORT_NAME headers)
set_target_properties(gridtune_plugin_headers PROPERTIES EXPORT_NAME plugin)
install(TARGETS ${libraries} EXPORT gridtune INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ../client/include/gridtune ../plugins/include/gridtune TYPE INCLUDE)
if(NOT SKBUILD)
  install(FILES ../LICENSE TYPE DOC)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gridtune)
# Before 1.0, a minor release may change the C++ headers.
write_basic_package_version_file(gridtune-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT gridtune NAMESPACE gridtune:: FILE gridtune-targets.cmake DESTINATION ${package_dir})
install(FILES
  gridtune-config.cmake ../cmake/gridtune_plugin.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/gridtune-config-version.cmake
  DESTINATION ${package_dir})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR
  BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR} OUTPUT_VARIABLE include_from_lib)
configure_file(gridtune.pc.in gridtune.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gridtune.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(NOT GRIDTUNE_SERVICE)
  return()
endif()

# Each program looks for the next in its own folder.
install(TARGETS gridtune_cli gridtuned)

# The CLI tells an installation from a build folder by this folder, so it exists even if empty.
set(private_dir ${gridtune_wheel_prefix}lib/gridtune)
set(plugin_dir ${private_dir}/plugins)
install(DIRECTORY DESTINATION ${plugin_dir})
file(RELATIVE_PATH plugins_from_bin
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_PREFIX}/${plugin_dir})
target_compile_definitions(gridtune_client_cli_commands PRIVATE
  GRIDTUNE_INSTALLED_PLUGINS="${plugins_from_bin}")

if(GRIDTUNE_HAS_CUDA)
  install(TARGETS gridtune-worker)
  install(TARGETS gridtune-inject gridtune-preload DESTINATION ${private_dir})
  install(FILES ../client/inject/python/sitecustomize.py DESTINATION ${private_dir}/python)
  install(DIRECTORY ../plugins/kernels/matmul DESTINATION ${plugin_dir})
  get_target_property(plugins gridtune_bundled_plugins MANUALLY_ADDED_DEPENDENCIES)
  install(TARGETS ${plugins} DESTINATION ${plugin_dir})
endif()

# Neither systemd, man nor a shell looks inside a Python package.
if(SKBUILD)
  return()
endif()

install(DIRECTORY systemd/system systemd/user DESTINATION lib/systemd)
install(FILES systemd/gridtune.conf DESTINATION lib/sysusers.d)
install(DIRECTORY ../docs/ TYPE DOC FILES_MATCHING PATTERN *.md)

set(made ${CMAKE_CURRENT_BINARY_DIR})
set(manuals gridtune.1 gridtuned.1 gridtune.bash gridtune.zsh)
add_executable(generate_manuals generate_manuals.cpp)
target_link_libraries(generate_manuals PRIVATE gridtune_client_cli)
# It runs once, for milliseconds, and CLI11 is slow to optimise.
target_compile_options(generate_manuals PRIVATE -O0)
set_target_properties(generate_manuals PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${made})
add_custom_command(OUTPUT ${manuals} COMMAND generate_manuals DEPENDS generate_manuals
  COMMENT "Generating the man pages and shell completions")
add_custom_target(gridtune_manuals ALL DEPENDS ${manuals})
install(FILES ${made}/gridtune.1 ${made}/gridtuned.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
foreach(program gridtune gridtuned)
  install(FILES ${made}/gridtune.bash
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME ${program})
endforeach()
install(FILES ${made}/gridtune.zsh
  DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _gridtune)

if(PROJECT_IS_TOP_LEVEL)
  include(deb.cmake)
endif()
