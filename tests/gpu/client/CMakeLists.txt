gridtune_test(gridtune_gpu_client_test LABEL gpu
  SOURCES client_test.cu winners.cpp LINK gridtune::gridtune gridtune_system CUDA::cudart_static)
