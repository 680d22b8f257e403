# The plugins that are data, and not libraries. Nothing here needs CUDA.
add_subdirectory(archive)
add_subdirectory(expression)
add_subdirectory(manifest)
add_subdirectory(capture)
add_subdirectory(fat_binary)
