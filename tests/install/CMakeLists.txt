if(NOT GRIDTUNE_INSTALL OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(environment
  GRIDTUNE_BUILD=${PROJECT_BINARY_DIR} CMAKE=${CMAKE_COMMAND} CPACK=${CMAKE_CPACK_COMMAND}
  CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER}
  BINDIR=${CMAKE_INSTALL_BINDIR} LIBDIR=${CMAKE_INSTALL_LIBDIR})
if(GRIDTUNE_HAS_CUDA)
  list(APPEND environment GRIDTUNE_NVCC=${CMAKE_CUDA_COMPILER})
endif()

foreach(name consumers deb fetch_content libraries manuals programs)
  add_test(NAME install.${name}
    COMMAND Python3::Interpreter -B -m unittest -v test_${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(install.${name} PROPERTIES
    LABELS cpu TIMEOUT 600 ENVIRONMENT "${environment}")
endforeach()

# Never built here: it puts the consumer's sources in compile_commands.json, for clang-tidy.
add_library(install_consumer OBJECT EXCLUDE_FROM_ALL consumer/main.c consumer/main.cpp)
target_link_libraries(install_consumer PRIVATE gridtune::headers)
if(GRIDTUNE_HAS_CUDA)
  target_sources(install_consumer PRIVATE consumer/typed_launch.cpp)
  target_link_libraries(install_consumer PRIVATE CUDA::toolkit)
endif()
