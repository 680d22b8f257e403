# Builds a small outside project whose programs print their fingerprints.

file(REMOVE_RECURSE ${WORK})
file(WRITE ${WORK}/kernel.cuh "first")
file(WRITE ${WORK}/print.c "#include <stdio.h>\nint main(void) { return !puts(GRIDTUNE_FINGERPRINT); }")
file(WRITE ${WORK}/CMakeLists.txt "
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES C)
include([[${SOURCE}/cmake/gridtune_plugin.cmake]])
foreach(target plugin application fast_math)
  add_executable(\${target} print.c)
  gridtune_fingerprint(\${target} kernel.cuh)
endforeach()
target_compile_options(application PRIVATE $<$<COMPILE_LANGUAGE:C,CXX>:-Wall>)
target_compile_options(fast_math PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--use_fast_math>)
")

macro(build_and_read)
  execute_process(COMMAND ${CMAKE_COMMAND} --build ${WORK}/build COMMAND_ERROR_IS_FATAL ANY)
  foreach(target plugin application fast_math)
    execute_process(COMMAND ${WORK}/build/${target} OUTPUT_VARIABLE ${target}_print
      COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
  if(NOT plugin_print STREQUAL application_print)
    message(FATAL_ERROR "equal sources and CUDA options gave different fingerprints")
  endif()
  if(plugin_print STREQUAL fast_math_print)
    message(FATAL_ERROR "a CUDA option did not change the fingerprint")
  endif()
endmacro()

execute_process(COMMAND ${CMAKE_COMMAND} -S ${WORK} -B ${WORK}/build -G ${GENERATOR}
  COMMAND_ERROR_IS_FATAL ANY)
build_and_read()
set(first_print ${plugin_print})

file(WRITE ${WORK}/kernel.cuh "second")
build_and_read()
if(plugin_print STREQUAL first_print)
  message(FATAL_ERROR "an edit did not change the fingerprint at the next build")
endif()
