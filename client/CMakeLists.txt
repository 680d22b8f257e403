add_library(gridtune_headers INTERFACE)
add_library(gridtune::headers ALIAS gridtune_headers)
target_include_directories(gridtune_headers INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

add_subdirectory(protocol)
add_subdirectory(system)
add_subdirectory(src)
add_subdirectory(cli)
