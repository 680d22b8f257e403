if(NOT GRIDTUNE_HAS_CUDA)
  return()
endif()

gridtune_test(proof_test SOURCES generated_kernel.cpp property_test.cpp
  LINK gridtune_client_ptx_proof CUDA::nvrtc)
