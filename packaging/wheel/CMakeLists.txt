# What a wheel has beside the ordinary installation in its package's folder.

add_executable(gridtune_launcher launcher.c)
target_compile_definitions(gridtune_launcher PRIVATE
  _GNU_SOURCE GRIDTUNE_VERSION="${PROJECT_VERSION}")
set_target_properties(gridtune_launcher PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
if(NOT SKBUILD)
  # Other builds only declare it, for clang-tidy.
  set_target_properties(gridtune_launcher PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

function(gridtune_install_launcher name)
  install(PROGRAMS $<TARGET_FILE:gridtune_launcher>
    DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME ${name})
endfunction()

if(NOT GRIDTUNE_SERVICE)
  list(JOIN gridtune_missing_packages " " packages)
  string(REPLACE " " ", " names "${packages}")
  string(REPLACE cuda-toolkit "a working CUDA toolkit 12.4 or later" names "${names}")
  set(origin "")
  if(cuda-toolkit IN_LIST gridtune_missing_packages)
    set(origin " (cuda-toolkit is in NVIDIA's repository)")
  endif()
  string(CONCAT line "this gridtune cannot tune, because it was built without ${names}; "
    "run `sudo apt install ${packages}`${origin}, "
    "then install gridtune again with pip's `--force-reinstall --no-cache-dir`")
  message(WARNING "${line}")
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/missing.txt "${line}\n")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/missing.txt DESTINATION gridtune)

  # pip would overwrite the program of `cmake --install` with the launcher, in a prefix they share.
  foreach(prefix IN ITEMS $ENV{HOME}/.local /usr/local ${Python_ROOT_DIR})
    if(IS_DIRECTORY ${prefix}/lib/gridtune/plugins AND EXISTS ${prefix}/bin/gridtuned)
      return()
    endif()
  endforeach()
  gridtune_install_launcher(gridtune)
  return()
endif()

gridtune_install_launcher(gridtune)
gridtune_install_launcher(gridtuned)

# A wheel cannot hold links, so each name of the library is a copy.
set_property(TARGET gridtune PROPERTY VERSION)
# The hashes of format 1 cover a plugin's symbol table, so plugins are not stripped.
get_target_property(plugins gridtune_bundled_plugins MANUALLY_ADDED_DEPENDENCIES)
set_property(TARGET ${plugins} PROPERTY LINK_OPTIONS "")

# The terms of the libraries that are linked in, as the packages that supplied them state them.
set(notices ${SKBUILD_METADATA_DIR}/licenses/third_party)
find_program(GRIDTUNE_DPKG_QUERY dpkg-query)
set(versions "")
foreach(package IN ITEMS libboost-dev libcli11-dev libdw-dev libelf-dev libfmt-dev liblz4-dev
    libspdlog-dev libsqlite3-dev libtomlplusplus-dev libzstd-dev nlohmann-json3-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright terms)
  if(GRIDTUNE_DPKG_QUERY AND EXISTS ${terms})
    install(FILES ${terms} DESTINATION ${notices} RENAME ${package}.txt)
    execute_process(OUTPUT_VARIABLE version COMMAND ${GRIDTUNE_DPKG_QUERY} --show
      [[--showformat=  ${Package}, from ${source:Package} ${source:Version}\n]] ${package})
    string(APPEND versions "${version}")
  else()
    message(WARNING "The wheel lacks the licence of ${package}. Add it before you share it.")
  endif()
endforeach()
install(FILES /usr/share/common-licenses/GPL-3 /usr/share/common-licenses/LGPL-3
  DESTINATION ${notices} OPTIONAL)
cmake_host_system_information(RESULT distribution QUERY DISTRIB_PRETTY_NAME)
configure_file(NOTICE.txt.in NOTICE.txt @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/NOTICE.txt DESTINATION ${notices})
