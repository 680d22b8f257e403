add_library(gridtune_plugin_headers INTERFACE)
add_library(gridtune::plugin ALIAS gridtune_plugin_headers)
target_include_directories(gridtune_plugin_headers INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(gridtune_plugin_headers INTERFACE gridtune::headers)
