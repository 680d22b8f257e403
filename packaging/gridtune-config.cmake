# find_package(gridtune). docs/install.md lists the targets and functions.

if(CMAKE_VERSION VERSION_LESS 3.25)
  set(gridtune_FOUND FALSE)
  set(gridtune_NOT_FOUND_MESSAGE "gridtune needs CMake 3.25 or later; this is ${CMAKE_VERSION}")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/gridtune-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/gridtune_plugin.cmake")
