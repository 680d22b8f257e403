# Third-party libraries, all from the distribution's packages (scripts/packages lists them).
# Those that are not found are listed in gridtune_missing_packages, by their names in Debian.

set(gridtune_missing_packages "")

macro(gridtune_find_package package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND gridtune_missing_packages ${package})
  endif()
endmacro()

# Declares gridtune_<name> for a library that not every distribution ships CMake files for.
#   gridtune_find_library(<package> <name> <header> [<file name>...])
function(gridtune_find_library package name header)
  string(TOUPPER ${name} prefix)
  add_library(gridtune_${name} INTERFACE)
  find_path(${prefix}_INCLUDE_DIR ${header})
  if(ARGN)
    find_library(${prefix}_LIBRARY NAMES ${ARGN})
  endif()
  if(NOT ${prefix}_INCLUDE_DIR OR (ARGN AND NOT ${prefix}_LIBRARY))
    set(gridtune_missing_packages ${gridtune_missing_packages} ${package} PARENT_SCOPE)
    return()
  endif()
  target_include_directories(gridtune_${name} SYSTEM INTERFACE ${${prefix}_INCLUDE_DIR})
  target_link_libraries(gridtune_${name} INTERFACE ${${prefix}_LIBRARY})
endfunction()

if(SKBUILD)
  # A wheel may need no shared library that a plain Linux lacks. zlib is on every one.
  set(usual_suffixes ${CMAKE_FIND_LIBRARY_SUFFIXES})
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a .so)
endif()
gridtune_find_package(libsqlite3-dev SQLite3 3.37)
# nvcc compresses device code with these.
gridtune_find_library(liblz4-dev lz4 lz4.h lz4)
gridtune_find_library(libzstd-dev zstd zstd.h zstd)
if(SKBUILD)
  set(CMAKE_FIND_LIBRARY_SUFFIXES ${usual_suffixes})
endif()

find_package(Threads REQUIRED)
gridtune_find_package(libboost-dev Boost 1.74 CONFIG)
gridtune_find_package(libcli11-dev CLI11)
gridtune_find_package(libfmt-dev fmt 9)
gridtune_find_package(nlohmann-json3-dev nlohmann_json 3.11)
gridtune_find_package(zlib1g-dev ZLIB)

# elfutils reads the types in a debug build of a kernel. Its static libraries are preferred, so that
# the programs run on a machine that lacks it.
gridtune_find_library(libdw-dev dw elfutils/libdw.h libdw.a dw)
gridtune_find_library(libelf-dev elf libelf.h libelf.a elf)

# The shared libraries of spdlog and toml++ change their ABI with each release. Used header-only,
# they leave binaries that run on a newer distribution than the one that built them.
gridtune_find_library(libspdlog-dev spdlog spdlog/spdlog.h)
gridtune_find_library(libtomlplusplus-dev toml toml++/toml.h)

if(gridtune_missing_packages)
  return()
endif()

if(NOT TARGET SQLite3::SQLite3)
  add_library(SQLite3::SQLite3 ALIAS SQLite::SQLite3)
endif()
target_link_libraries(gridtune_dw INTERFACE gridtune_elf ZLIB::ZLIB gridtune_zstd)

# Distributions ship no static fmt, so a wheel compiles the library from its headers. Code that
# uses it is compiled as for the shared one, and so is the same in every kind of build.
add_library(gridtune_fmt_static STATIC EXCLUDE_FROM_ALL
  ${PROJECT_SOURCE_DIR}/packaging/wheel/fmt.cpp)
target_include_directories(gridtune_fmt_static SYSTEM PUBLIC
  $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(gridtune_fmt_static INTERFACE
  $<TARGET_PROPERTY:fmt::fmt,INTERFACE_COMPILE_DEFINITIONS>)
add_library(gridtune_fmt INTERFACE)
target_link_libraries(gridtune_fmt INTERFACE $<IF:$<BOOL:${SKBUILD}>,gridtune_fmt_static,fmt::fmt>)

target_compile_definitions(gridtune_spdlog INTERFACE SPDLOG_FMT_EXTERNAL)
target_link_libraries(gridtune_spdlog INTERFACE gridtune_fmt Threads::Threads)
