# Decides what a wheel holds: the whole product, or only the client if something is missing.
# packaging/wheel has the wheel's own files.

if(NOT EXISTS "${Python_INCLUDE_DIR}/Python.h")
  list(APPEND gridtune_missing_packages python3-dev)
endif()
if(NOT GRIDTUNE_HAS_CUDA)
  list(APPEND gridtune_missing_packages cuda-toolkit)
endif()
if(gridtune_missing_packages)
  set(GRIDTUNE_SERVICE OFF)
  set(GRIDTUNE_TESTS OFF)
  set(GRIDTUNE_HAS_CUDA OFF)
endif()

# The package's folder is the prefix of an ordinary installation.
set(gridtune_wheel_prefix gridtune/)
set(CMAKE_INSTALL_BINDIR gridtune/bin)
set(CMAKE_INSTALL_INCLUDEDIR gridtune/include)
set(CMAKE_INSTALL_LIBDIR gridtune/lib)

# A shared object keeps its static libraries to itself. Those of the distribution are not built to
# be overridden, and the program that loads it may have other versions of them.
# One option each: given a list, mold 1.10 allocates without end.
foreach(archive IN ITEMS libgridtune_fmt_static.a liblz4.a libzstd.a)
  add_link_options(LINKER:--exclude-libs=${archive})
endforeach()
add_link_options(-s)
