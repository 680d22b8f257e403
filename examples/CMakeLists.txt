if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

add_executable(gridtune-example application/main.cpp application/workloads.cu)
# gridtune_client_model only reads the size on the command line.
target_link_libraries(gridtune-example PRIVATE
  gridtune::gridtune gridtune_bundled_kernels gridtune_client_model CUDA::cudart_static)
foreach(name dot histogram saxpy)
  string(TOUPPER ${name} prefix)
  gridtune_fingerprint(gridtune-example ../plugins/kernels/${name}/${name}.cuh DEFINE ${prefix}_FINGERPRINT)
endforeach()

add_executable(gridtune-example-matmul matmul/main.cpp)
target_link_libraries(gridtune-example-matmul PRIVATE gridtune::gridtune CUDA::cudart_static)

# A proof needs the PTX that the machine code came from, so every GPU compiles this PTX.
add_executable(gridtune-example-unmodified unmodified/main.cu)
set_target_properties(gridtune-example-unmodified PROPERTIES CUDA_ARCHITECTURES 75-virtual)

# The guide's project keeps its outputs in its own folder, as it does when it is built alone.
unset(CMAKE_RUNTIME_OUTPUT_DIRECTORY)
unset(CMAKE_LIBRARY_OUTPUT_DIRECTORY)
add_subdirectory(own_kernel)
