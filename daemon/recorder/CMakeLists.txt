# The driver loads this into the program that `gridtune record` runs.
add_library(gridtune-record MODULE
  call_watch.cpp capture_shelf.cpp capturer.cpp gpu_wait.cpp injection.cpp launch_call.cpp
  occupancy.cpp snapshot.cpp survey.cpp tracer.cpp)
target_link_libraries(gridtune-record PRIVATE gridtune_capture gridtune_toolkit Threads::Threads)
# None of its symbols may meet one of that program's.
target_link_options(gridtune-record PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete LINKER:-z,defs)
set_target_properties(gridtune-record PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gridtune)
