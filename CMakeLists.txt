cmake_minimum_required(VERSION 3.25)
project(gridtune VERSION 0.1.0 DESCRIPTION "A CUDA kernel autotuner" LANGUAGES C CXX)

include(CMakeDependentOption)
option(GRIDTUNE_SERVICE "Build the daemon and the CLI, not only libgridtune" ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(GRIDTUNE_GPU
  "Build the worker, plugins and examples if the CUDA toolkit is there" ON GRIDTUNE_SERVICE OFF)
cmake_dependent_option(GRIDTUNE_TESTS
  "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL} GRIDTUNE_SERVICE OFF)

include(cmake/toolchain.cmake)
include(cmake/gridtune_plugin.cmake)
if(GRIDTUNE_SERVICE)
  include(cmake/dependencies.cmake)
endif()

add_subdirectory(client)
add_subdirectory(plugins)
if(GRIDTUNE_SERVICE)
  add_subdirectory(db)
  add_subdirectory(daemon)
endif()
if(GRIDTUNE_HAS_CUDA)
  add_subdirectory(examples)
endif()
if(GRIDTUNE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
