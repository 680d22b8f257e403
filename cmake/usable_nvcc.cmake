# Forgets a CUDA compiler that cannot compile, since enable_language() would end the build.

set(nvcc "${CMAKE_CUDA_COMPILER}")
if(NOT nvcc)
  separate_arguments(nvcc UNIX_COMMAND "$ENV{CUDACXX}")
endif()
if(NOT nvcc OR nvcc STREQUAL GRIDTUNE_USABLE_NVCC)
  return()
endif()

separate_arguments(options UNIX_COMMAND "$ENV{CUDAFLAGS} ${CMAKE_CUDA_FLAGS}")
if(CMAKE_CUDA_HOST_COMPILER)
  list(APPEND options -ccbin ${CMAKE_CUDA_HOST_COMPILER})
elseif(DEFINED ENV{CUDAHOSTCXX})
  list(APPEND options -ccbin $ENV{CUDAHOSTCXX})
endif()
set(probe ${PROJECT_BINARY_DIR}/CMakeFiles/usable_nvcc)
file(WRITE ${probe}.cu
  "static_assert(__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1204, \"older than 12.4\");\n"
  "int main() { return cudaDeviceSynchronize(); }\n")
execute_process(COMMAND ${nvcc} ${options} ${probe}.cu -o ${probe} RESULT_VARIABLE status)
if(status EQUAL 0)
  set(GRIDTUNE_USABLE_NVCC "${nvcc}" CACHE INTERNAL "")
else()
  unset(CMAKE_CUDA_COMPILER CACHE)
  unset(ENV{CUDACXX})
endif()
