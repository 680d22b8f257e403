gridtune_module(gridtune_system
  SOURCES driver.cpp driver_call.cpp locations.cpp planted_files.cpp socket_address.cpp
  PUBLIC gridtune_table ${CMAKE_DL_LIBS})
target_compile_definitions(gridtune_system PUBLIC GRIDTUNE_VERSION="${PROJECT_VERSION}")
