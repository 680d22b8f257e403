add_subdirectory(toolkit)
add_subdirectory(compiler)

# The parts that need no GPU, and so are tested on any machine.
gridtune_module(gridtune_worker_core
  SOURCES
    channel.cpp device_code.cpp kernel_records.cpp kernel_spec.cpp mapped_file.cpp nvml.cpp
    plugin_library.cpp
  PUBLIC gridtune_capture gridtune_compiler gridtune_messages
  PRIVATE Threads::Threads)

add_subdirectory(cuda)

add_executable(gridtune-worker main.cpp session.cpp)
target_link_libraries(gridtune-worker PRIVATE gridtune_worker_cuda)
