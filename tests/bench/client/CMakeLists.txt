find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  message(NOTICE "gridtune: Google Benchmark was not found, so gridtune-client-bench is left out.")
  return()
endif()

add_executable(gridtune-client-bench first_query.cpp overlaps.cpp queries.cpp tables.cpp)
target_compile_options(gridtune-client-bench PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O2>)
target_link_libraries(gridtune-client-bench PRIVATE
  gridtune::gridtune gridtune_client_formats_table gridtune_client_system gridtune_client_cuda benchmark::benchmark)

if(GRIDTUNE_HAS_CUDA)
  target_sources(gridtune-client-bench PRIVATE launches.cu)
  target_compile_definitions(gridtune-client-bench PRIVATE GRIDTUNE_HAS_CUDA)
  target_link_libraries(gridtune-client-bench PRIVATE CUDA::cudart_static)
endif()
