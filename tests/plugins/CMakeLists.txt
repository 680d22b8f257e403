gridtune_test(plugin_test SOURCES plugin_test.cpp
  LINK gridtune::plugin CUDA::cudart_static ${CMAKE_DL_LIBS})
target_compile_definitions(plugin_test PRIVATE PLUGIN_FOLDER="${PROJECT_BINARY_DIR}/plugins")
add_dependencies(plugin_test gridtune_bundled_plugins)

add_test(NAME Guide.ShowsTheExampleFilesAsTheyAre
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/guide_test.cmake)
add_test(NAME Fingerprint.FollowsSourcesAndCudaOptions
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DGENERATOR=${CMAKE_GENERATOR}
    -DWORK=${CMAKE_CURRENT_BINARY_DIR}/fingerprint
    -P ${CMAKE_CURRENT_SOURCE_DIR}/fingerprint_test.cmake)

function(expect_compile_error mistake message)
  list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE cuda_includes)
  add_test(NAME Plugin.DoesNotCompile/${mistake}
    COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only -D${mistake} ${cuda_includes}
      -I${PROJECT_SOURCE_DIR}/plugins/include -I${PROJECT_SOURCE_DIR}/client/include
      -x c++ ${CMAKE_CURRENT_SOURCE_DIR}/mistakes.cu)
  set_tests_properties(Plugin.DoesNotCompile/${mistake} PROPERTIES
    PASS_REGULAR_EXPRESSION "error: [^\n]*gridtune: ${message}")
endfunction()

expect_compile_error(WRONG_COUNT "the number of arguments")
expect_compile_error(WRONG_TYPE "an argument does not have the type")
expect_compile_error(FLOAT_FOR_INTEGER "an argument does not have the type")
expect_compile_error(OUT_FOR_CONST "an out buffer is given to a const pointer")
expect_compile_error(FILLED_OUT "an out buffer is poisoned")

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES LABELS cpu TIMEOUT 300)
