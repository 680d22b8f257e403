find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  message(NOTICE "gridtune: Google Benchmark was not found, so gridtune-client-bench is left out.")
  return()
endif()

add_executable(gridtune-client-bench queries.cpp tables.cpp)
target_compile_options(gridtune-client-bench PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O2>)
target_link_libraries(gridtune-client-bench PRIVATE
  gridtune::gridtune gridtune_system benchmark::benchmark_main)

if(GRIDTUNE_HAS_CUDA)
  target_sources(gridtune-client-bench PRIVATE launches.cu)
  target_link_libraries(gridtune-client-bench PRIVATE CUDA::cudart_static)
endif()
