# The toolkit's libraries are loaded at run time, so only their headers and folders are taken.
gridtune_module(client/cuda/toolkit USES client/cuda client/model client/system)
target_include_directories(gridtune_client_cuda_toolkit SYSTEM PUBLIC
  ${CUDAToolkit_INCLUDE_DIRS} $<TARGET_PROPERTY:CUDA::cupti,INTERFACE_INCLUDE_DIRECTORIES>)

get_target_property(cupti_library CUDA::cupti IMPORTED_LOCATION)
cmake_path(GET cupti_library PARENT_PATH cupti_folder)
target_compile_definitions(gridtune_client_cuda_toolkit PRIVATE
  GRIDTUNE_CUPTI_FOLDER="${cupti_folder}"
  GRIDTUNE_TOOLKIT_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")
