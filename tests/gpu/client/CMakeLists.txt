gridtune_test(gridtune_gpu_client_test LABEL gpu
  SOURCES client_test.cu winners.cpp LINK gridtune::gridtune gridtune_client_formats_table gridtune_client_system gridtune_client_cuda CUDA::cudart_static)

# The bundled saxpy, and a copy that subtracts, which takes no other register.
set(saxpy ${PROJECT_SOURCE_DIR}/plugins/kernels/saxpy/saxpy.cuh)
set(edited_saxpy ${CMAKE_CURRENT_BINARY_DIR}/edited/saxpy/saxpy.cuh)
file(READ ${saxpy} source)
string(REPLACE "+ y[i]" "- y[i]" source "${source}")
file(CONFIGURE OUTPUT ${edited_saxpy} CONTENT "${source}" @ONLY)
foreach(kernel saxpy edited_saxpy)
  add_executable(${kernel}_application application.cu)
  cmake_path(GET ${kernel} PARENT_PATH folder)
  target_include_directories(${kernel}_application PRIVATE ${folder}/.. ${PROJECT_SOURCE_DIR}/examples)
  target_link_libraries(${kernel}_application PRIVATE gridtune::gridtune CUDA::cudart_static)
  gridtune_fingerprint(${kernel}_application ${${kernel}})
endforeach()
set_target_properties(edited_saxpy_application PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

if(PROJECT_IS_TOP_LEVEL)
  gridtune_test(gridtune_gpu_application_test LABEL gpu
    SOURCES application_test.cpp LINK gridtune_test_support)
  add_dependencies(gridtune_gpu_application_test saxpy_application edited_saxpy_application
    gridtune-example gridtune_cli gridtuned gridtune-worker saxpy_plugin histogram_plugin)

  add_library(gridtune_stream_manifest STATIC stream_manifest.cpp)
  target_link_libraries(gridtune_stream_manifest PRIVATE gridtune_test_support gridtune::headers)
  target_compile_definitions(gridtune_stream_manifest PRIVATE
    MANIFEST="${CMAKE_CURRENT_SOURCE_DIR}/mix/mix.toml")
  # Not inlined, so that the linker must choose among the headers' inline functions.
  foreach(kind legacy per-thread)
    string(MAKE_C_IDENTIFIER ${kind}_stream_calls calls)
    add_library(${calls} OBJECT stream_calls.cu)
    target_link_libraries(${calls} PRIVATE gridtune::headers)
    target_compile_options(${calls} PRIVATE --default-stream=${kind} -Xcompiler=-fno-inline)
  endforeach()
  gridtune_test(gridtune_gpu_stream_test LABEL gpu SOURCES stream_test.cu
    LINK legacy_stream_calls per_thread_stream_calls gridtune::gridtune gridtune_stream_manifest
    CUDA::cudart_static)
  add_dependencies(gridtune_gpu_stream_test gridtune_cli gridtuned gridtune-worker)
endif()
