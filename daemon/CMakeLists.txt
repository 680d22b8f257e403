# The search. It knows no socket, database or CUDA call.
gridtune_module(daemon/tuning/measure USES client/model)
gridtune_module(daemon/tuning/launches USES daemon/tuning/measure)
gridtune_module(daemon/tuning/variants USES daemon/tuning/launches)
gridtune_module(daemon/tuning/rewrites USES daemon/tuning/variants)
gridtune_module(daemon/tuning/captures USES daemon/tuning/rewrites)
gridtune_module(daemon/tuning/calls USES daemon/tuning/variants)
# The GPU waits while a Gaussian process is fitted, and its loops vectorise only with these.
# Unaligned, their speed varies by a fifth with where they happen to lie.
foreach(module launches variants)
  target_compile_options(gridtune_daemon_tuning_${module} PRIVATE
    -ftree-vectorize $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic> -fno-math-errno
    -falign-loops=64)
endforeach()

gridtune_module(daemon/host
  USES client/protocol client/system daemon/tuning/measure LINK Threads::Threads)
gridtune_module(daemon/catalog USES client/formats/archive daemon/host db)
gridtune_module(daemon/exchange USES daemon/catalog daemon/tuning/variants LINK ZLIB::ZLIB)
gridtune_module(daemon/jobs
  USES client/formats/call client/formats/manifest daemon/exchange daemon/tuning/calls
    daemon/tuning/captures)
gridtune_module(daemon/automatic USES client/formats/cron daemon/jobs)
gridtune_module(daemon/server USES daemon/automatic LINK Boost::headers gridtune_spdlog)

add_executable(gridtuned server/main.cpp)
target_link_libraries(gridtuned PRIVATE gridtune_daemon_server CLI11::CLI11)

if(NOT GRIDTUNE_HAS_CUDA)
  return()
endif()

# The worker. Only its cuda module needs a GPU.
gridtune_module(daemon/worker/kernels
  USES client/formats/capture client/ptx/launches client/device_code)
gridtune_module(daemon/worker/cuda
  USES client/compiler client/formats/call daemon/worker/kernels
  LINK CUDA::cudart_static Threads::Threads)
gridtune_module(daemon/worker USES daemon/worker/cuda)

add_executable(gridtune-worker worker/main.cpp)
target_link_libraries(gridtune-worker PRIVATE gridtune_daemon_worker)
