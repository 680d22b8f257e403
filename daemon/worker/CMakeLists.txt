add_subdirectory(toolkit)
add_subdirectory(compiler)
add_subdirectory(hashes)

# The parts that need no GPU, and so are tested on any machine.
gridtune_module(gridtune_worker_core
  SOURCES
    channel.cpp kernel_hashes.cpp kernel_records.cpp kernel_spec.cpp mapped_file.cpp nvml.cpp
    plugin_library.cpp
  PUBLIC gridtune_capture gridtune_compiler gridtune_hashes gridtune_messages
  PRIVATE Threads::Threads)

add_subdirectory(cuda)

add_executable(gridtune-worker main.cpp session.cpp)
target_link_libraries(gridtune-worker PRIVATE gridtune_worker_cuda)
