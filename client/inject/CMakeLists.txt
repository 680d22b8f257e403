gridtune_module(client/inject
  USES client/cuda/toolkit client/formats/capture client/ptx/binaries LINK Threads::Threads)

# The driver loads this into the program that `gridtune record` runs.
add_library(gridtune-record MODULE $<TARGET_OBJECTS:gridtune_client_inject>)
target_link_libraries(gridtune-record PRIVATE gridtune_client_inject)
# None of its symbols may meet one of that program's.
target_link_options(gridtune-record PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete LINKER:-z,defs)
set_target_properties(gridtune-record PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gridtune)

# Python programs import this while they are recorded.
configure_file(python/sitecustomize.py ${PROJECT_BINARY_DIR}/lib/gridtune/python/sitecustomize.py COPYONLY)
