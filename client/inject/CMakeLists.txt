gridtune_module(client/inject/preload LINK ${CMAKE_DL_LIBS})
target_compile_options(gridtune_client_inject_preload PRIVATE -fno-exceptions -fno-sanitize=all)
gridtune_module(client/inject/kernels
  USES client/cuda/toolkit client/formats/capture client/inject/preload client/ptx/binaries
    client/ptx/launches
  LINK Threads::Threads)
gridtune_module(client/inject/serve USES client/inject/kernels client/lib LINK Threads::Threads)
gridtune_module(client/inject/record USES client/inject/kernels client/system/process LINK Threads::Threads)
gridtune_module(client/inject USES client/inject/record client/inject/serve)

# Every process of a program preloads this. It needs only the C library, so that it decides for no
# program which C++ library that gets.
add_library(gridtune-preload MODULE $<TARGET_OBJECTS:gridtune_client_inject_preload>)
target_link_libraries(gridtune-preload PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(gridtune-preload PROPERTIES LINKER_LANGUAGE C)
target_link_options(gridtune-preload PRIVATE LINKER:-z,defs LINKER:-Bsymbolic -fno-sanitize=all)

# That loads this once a process uses CUDA, and so does the driver for `gridtune record`.
add_library(gridtune-inject MODULE $<TARGET_OBJECTS:gridtune_client_inject>)
target_link_libraries(gridtune-inject PRIVATE gridtune_client_inject)
# None of its symbols may meet one of the program's.
target_link_options(gridtune-inject PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete LINKER:-z,defs)
add_dependencies(gridtune-inject gridtune-preload)
set_target_properties(gridtune-inject gridtune-preload PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gridtune)

# Python programs import this while they run under gridtune.
configure_file(python/sitecustomize.py ${PROJECT_BINARY_DIR}/lib/gridtune/python/sitecustomize.py COPYONLY)
