cmake_minimum_required(VERSION 3.25)
project(count_above LANGUAGES CXX CUDA)

if(NOT TARGET gridtune::gridtune)
  find_package(gridtune 0.1 REQUIRED)
endif()

gridtune_add_plugin(count_above_plugin plugin.cu FINGERPRINT count_above.cuh)

add_executable(count_above main.cu)
target_compile_features(count_above PRIVATE cuda_std_17)
target_link_libraries(count_above PRIVATE gridtune::gridtune)
gridtune_fingerprint(count_above count_above.cuh)
