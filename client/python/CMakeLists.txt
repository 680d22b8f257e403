# The package as pip installs it. In a build, it is put together in python/gridtune for the tests.
set(package ${PROJECT_BINARY_DIR}/python/gridtune)
set(compiled)

# A wheel cannot hold links, so it gets the library's file under the name that the package opens.
if(SKBUILD)
  install(FILES $<TARGET_FILE:gridtune> DESTINATION gridtune RENAME libgridtune.so COMPONENT python)
endif()

# The extension only makes queries and launches quicker, so the package works without it.
find_package(Python3 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(Python3_Development.Module_FOUND)
  gridtune_module(client/python/native LINK gridtune::headers Python3::Module)
  target_compile_definitions(gridtune_client_python_native PRIVATE Py_LIMITED_API=0x030a0000)
  add_library(gridtune-native MODULE $<TARGET_OBJECTS:gridtune_client_python_native>)
  set_target_properties(gridtune-native PROPERTIES
    PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LINKER_LANGUAGE CXX)
  list(APPEND compiled gridtune-native)
endif()

if(GRIDTUNE_HAS_CUDA)
  gridtune_module(client/python/calls
    USES client/cli/html client/compiler client/formats/call client/inject/kernels client/lib
      client/system/connection)
  add_library(gridtune-calls MODULE $<TARGET_OBJECTS:gridtune_client_python_calls>)
  target_link_libraries(gridtune-calls PRIVATE gridtune_client_python_calls)
  target_link_options(gridtune-calls PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/calls/exports.map LINKER:-z,defs)
  list(APPEND compiled gridtune-calls)
endif()

foreach(library IN LISTS compiled)
  set_target_properties(${library} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  if(SKBUILD)
    install(TARGETS ${library} DESTINATION gridtune COMPONENT python)
  endif()
endforeach()

if(GRIDTUNE_TESTS)
  file(MAKE_DIRECTORY ${package})
  file(GLOB sources CONFIGURE_DEPENDS gridtune/*)
  foreach(source IN LISTS sources CMAKE_RUNTIME_OUTPUT_DIRECTORY)
    cmake_path(GET source FILENAME name)
    file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
