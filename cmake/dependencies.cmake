# Third-party libraries, all from the distribution's packages (scripts/packages lists them).

find_package(Threads REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(SQLite3 3.37 REQUIRED)
find_package(ZLIB REQUIRED)

if(NOT TARGET SQLite3::SQLite3)
  add_library(SQLite3::SQLite3 ALIAS SQLite::SQLite3)
endif()

# nvcc compresses device code with these. Not every distribution ships CMake files for them.
foreach(name IN ITEMS lz4 zstd)
  string(TOUPPER ${name} prefix)
  find_path(${prefix}_INCLUDE_DIR ${name}.h REQUIRED)
  find_library(${prefix}_LIBRARY ${name} REQUIRED)
  add_library(gridtune_${name} INTERFACE)
  target_include_directories(gridtune_${name} SYSTEM INTERFACE ${${prefix}_INCLUDE_DIR})
  target_link_libraries(gridtune_${name} INTERFACE ${${prefix}_LIBRARY})
endforeach()

# elfutils reads the types in a debug build of a kernel. Its static libraries are preferred, so that
# the programs run on a machine that lacks it.
find_path(DW_INCLUDE_DIR elfutils/libdw.h REQUIRED)
find_library(DW_LIBRARY NAMES libdw.a dw REQUIRED)
find_library(ELF_LIBRARY NAMES libelf.a elf REQUIRED)
add_library(gridtune_dw INTERFACE)
target_include_directories(gridtune_dw SYSTEM INTERFACE ${DW_INCLUDE_DIR})
target_link_libraries(gridtune_dw INTERFACE ${DW_LIBRARY} ${ELF_LIBRARY} ZLIB::ZLIB gridtune_zstd)

# The shared libraries of spdlog and toml++ change their ABI with each release. Used header-only,
# they leave binaries that run on a newer distribution than the one that built them.
find_path(SPDLOG_INCLUDE_DIR spdlog/spdlog.h REQUIRED)
add_library(gridtune_spdlog INTERFACE)
target_include_directories(gridtune_spdlog SYSTEM INTERFACE ${SPDLOG_INCLUDE_DIR})
target_compile_definitions(gridtune_spdlog INTERFACE SPDLOG_FMT_EXTERNAL)
target_link_libraries(gridtune_spdlog INTERFACE fmt::fmt Threads::Threads)

find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)
add_library(gridtune_toml INTERFACE)
target_include_directories(gridtune_toml SYSTEM INTERFACE ${TOMLPLUSPLUS_INCLUDE_DIR})
