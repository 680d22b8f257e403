gridtune_test(ptx_reader_test SOURCES reader_test.cpp LINK gridtune_client_ptx_proof)
if(NOT GRIDTUNE_HAS_CUDA)
  return()
endif()

# nvcc compiles for sm_100 and later with a newer LLVM, which unrolls loops in another way.
set(architectures 90)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND architectures 100)
endif()
set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/kernels)
file(GLOB sources CONFIGURE_DEPENDS ${kernels}/*.cu)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  foreach(architecture IN LISTS architectures)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}.${architecture}.ptx)
    add_custom_command(OUTPUT ${output} DEPENDS ${source} ${kernels}/hostile.cuh ${kernels}/ordinary.cuh
      COMMAND ${CMAKE_CUDA_COMPILER} -ptx -lineinfo -w -arch=sm_${architecture} -I${PROJECT_SOURCE_DIR}
        ${source} -o ${output})
    list(APPEND compiled ${output})
  endforeach()
endforeach()
add_custom_target(proof_kernels DEPENDS ${compiled})

gridtune_test(proof_test
  SOURCES generated_kernel.cpp inspect_test.cpp kernels_test.cpp property_test.cpp
    proved_contract_test.cpp
  LINK gridtune_daemon_worker_kernels gridtune_test_support CUDA::nvrtc)
target_compile_definitions(proof_test PRIVATE KERNEL_SOURCES="${kernels}"
  COMPILED_KERNELS="${CMAKE_CURRENT_BINARY_DIR}" NVCC="${CMAKE_CUDA_COMPILER}"
  FORMAT_1_CAPTURE="${PROJECT_SOURCE_DIR}/tests/fixtures/format_1/nearly_empty-1.capture")
add_dependencies(proof_test proof_kernels gridtune_cli)
add_subdirectory(rewrite)
