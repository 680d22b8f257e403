# The emulator runs the PTX for sm_90, and that for sm_100, which comes from a newer LLVM. That for
# sm_75 can be assembled for every architecture.
set(architectures 75 90)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND architectures 100)
endif()
set(source ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu)
set(compiled)
foreach(architecture IN LISTS architectures)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/kernels.${architecture}.ptx)
  add_custom_command(OUTPUT ${output} DEPENDS ${source}
    COMMAND ${CMAKE_CUDA_COMPILER} -ptx -lineinfo -w -std=c++17 -arch=compute_${architecture}
      ${source} -o ${output})
  list(APPEND compiled ${output})
endforeach()
add_custom_target(rewrite_kernels DEPENDS ${compiled})

gridtune_test(rewrite_test
  SOURCES assembler_test.cpp comparison.cpp emulator.cpp emulator_arithmetic.cpp
    emulator_memory.cpp emulator_program.cpp emulator_test.cpp emulator_thread.cpp
    random_kernel.cpp random_kernel_test.cpp rewrite_test.cpp rounding_test.cpp
  LINK gridtune_client_compiler gridtune_test_support)
target_compile_definitions(rewrite_test PRIVATE REWRITE_KERNELS="${CMAKE_CURRENT_BINARY_DIR}"
  PTXAS="${CUDAToolkit_BIN_DIR}/ptxas"
  HAS_SM_100=$<VERSION_GREATER_EQUAL:${CUDAToolkit_VERSION},12.8>)
add_dependencies(rewrite_test rewrite_kernels)
