# find_package(gridtune). docs/install.md lists the targets and functions.

if(CMAKE_VERSION VERSION_LESS 3.25)
  set(gridtune_FOUND FALSE)
  set(gridtune_NOT_FOUND_MESSAGE "gridtune needs CMake 3.25 or later; this is ${CMAKE_VERSION}")
  return()
endif()

# Found through /lib, a link to /usr/lib, the targets would look for their headers in /include.
file(REAL_PATH "${CMAKE_CURRENT_LIST_DIR}" _gridtune_folder)
include("${_gridtune_folder}/gridtune-targets.cmake")
include("${_gridtune_folder}/gridtune_plugin.cmake")
unset(_gridtune_folder)
