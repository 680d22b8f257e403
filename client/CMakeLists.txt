add_library(gridtune_headers INTERFACE)
add_library(gridtune::headers ALIAS gridtune_headers)
target_include_directories(gridtune_headers INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

# libgridtune is made of these, so they use no library but the standard one.
gridtune_module(client/model/keys LINK gridtune::headers)
gridtune_module(client/formats/table USES client/model/keys)
gridtune_module(client/system LINK ${CMAKE_DL_LIBS})
gridtune_module(client/cuda USES client/model/keys LINK ${CMAKE_DL_LIBS})
target_compile_definitions(gridtune_client_system PUBLIC GRIDTUNE_VERSION="${PROJECT_VERSION}")
add_subdirectory(lib)
if(NOT GRIDTUNE_SERVICE)
  add_subdirectory(python)
  return()
endif()

gridtune_module(client/model USES client/model/keys LINK gridtune_fmt)
gridtune_module(client/protocol USES client/model LINK Boost::headers nlohmann_json::nlohmann_json)
gridtune_module(client/system/process USES client/model client/system)
gridtune_module(client/system/files USES client/system/process)
gridtune_module(client/system/connection USES client/system/files)
gridtune_module(client/cuda/nvcc USES client/system/files)
target_compile_definitions(gridtune_client_cuda_nvcc PRIVATE
  GRIDTUNE_TOOLKIT_PROGRAMS="${CUDAToolkit_BIN_DIR}")

# PTX: its text, what a thread of a kernel does, and what follows for its launch. No CUDA calls.
gridtune_module(client/ptx/syntax USES client/model)
gridtune_module(client/ptx/symbolic USES client/ptx/syntax LINK Boost::headers)
# GCC warns falsely wherever Boost's small_vector is moved.
target_compile_options(gridtune_client_ptx_symbolic PUBLIC
  $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-stringop-overread>)
gridtune_module(client/ptx/proof USES client/ptx/symbolic)
gridtune_module(client/ptx/rewrite USES client/ptx/proof)
gridtune_module(client/ptx/launches USES client/ptx/rewrite)

gridtune_module(client/formats/cron USES client/model)
gridtune_module(client/formats/elf USES client/model)
gridtune_module(client/formats/expression USES client/model)
gridtune_module(client/formats/fat_binary USES client/model LINK gridtune_lz4 gridtune_zstd)
gridtune_module(client/ptx/binaries USES client/formats/elf client/formats/fat_binary)
gridtune_module(client/formats/archive USES client/system/files LINK ZLIB::ZLIB)
gridtune_module(client/formats/capture USES client/formats/archive client/protocol)
gridtune_module(client/formats/call USES client/formats/capture)
gridtune_module(client/formats/manifest
  USES client/formats/archive client/formats/elf client/formats/expression client/protocol
    client/ptx/syntax
  LINK gridtune_toml Threads::Threads)

if(GRIDTUNE_HAS_CUDA)
  add_subdirectory(cuda/toolkit)
  add_subdirectory(inject)
  gridtune_module(client/device_code
    USES client/formats/elf client/formats/fat_binary client/ptx/syntax client/system/process)
  gridtune_module(client/compiler
    USES client/cuda/nvcc client/cuda/toolkit client/device_code client/formats/manifest
      client/ptx/rewrite)
endif()

add_subdirectory(cli)
add_subdirectory(python)
