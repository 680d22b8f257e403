gridtune_module(gridtune_worker_cuda
  SOURCES
    activity_trace.cpp buffer.cpp buffer_kernels.cu bursts.cpp capture_plugin.cpp context.cpp
    counters.cpp data_kernel.cpp declaration.cpp driver_calls.cpp evidence.cpp fixed_memory.cpp
    gpu_bench.cpp loaded_kernel.cpp manifest_plugin.cpp memory_pool.cpp nudge_kernels.cu
    screening.cpp sensitivity.cpp sentinel.cpp stream.cpp timing_plan.cpp
    verdict.cpp verifier.cpp workload.cpp
  PUBLIC gridtune_worker_core
  PRIVATE CUDA::cudart_static Threads::Threads)
