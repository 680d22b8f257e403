# Languages, warnings and output folders.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Release flags" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wno-missing-field-initializers>")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # It warns falsely inside std::string when it optimizes: GCC bug 105329.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
endif()

set(GRIDTUNE_HAS_CUDA OFF)
if(GRIDTUNE_GPU)
  if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    find_program(GRIDTUNE_NVCC nvcc PATHS /usr/local/cuda/bin)
    if(GRIDTUNE_NVCC)
      set(CMAKE_CUDA_COMPILER ${GRIDTUNE_NVCC} CACHE FILEPATH "CUDA compiler")
    endif()
  endif()
  if(CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX})
    # "native" needs a GPU at build time. Other cards compile the PTX when they load it.
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      set(CMAKE_CUDA_ARCHITECTURES "75-virtual;80-real;90" CACHE STRING "CUDA architectures")
    endif()
  endif()
  if(SKBUILD)
    # A wheel's build goes on without an nvcc that is too old, or that refuses the C++ compiler.
    include(${CMAKE_CURRENT_LIST_DIR}/usable_nvcc.cmake)
  endif()
  if(CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX})
    enable_language(CUDA)
    set(CMAKE_CUDA_STANDARD 17)
    # 12.4 brought cuFuncGetName and cuFuncGetParamInfo.
    find_package(CUDAToolkit 12.4 QUIET)
    if(TARGET CUDA::cupti)
      set(GRIDTUNE_HAS_CUDA ON)
    endif()
  endif()
endif()

if(GRIDTUNE_SERVICE AND NOT GRIDTUNE_HAS_CUDA)
  message(NOTICE
    "gridtune: building without the GPU parts (worker, bundled plugins, examples). They need "
    "GRIDTUNE_GPU=ON and the CUDA toolkit 12.4 or later, with CUPTI. The daemon, the CLI, "
    "libgridtune and replay work without them. After installing a toolkit, build in a new folder.")
endif()
