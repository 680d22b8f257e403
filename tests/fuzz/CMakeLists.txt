# With GRIDTUNE_FUZZ, which scripts/fuzz sets, these are libFuzzer programs. Otherwise each is a
# test that runs the inputs in its folder: the seeds, and whatever fuzzing has found.
gridtune_module(gridtune_fuzz_rerun SOURCES rerun.cpp)

function(gridtune_fuzzer name)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  if(GRIDTUNE_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(fuzz_${name} PRIVATE gridtune_fuzz_rerun)
    add_test(NAME Fuzz.${name} COMMAND fuzz_${name} ${CMAKE_CURRENT_SOURCE_DIR}/inputs/${name})
    set_tests_properties(Fuzz.${name} PROPERTIES LABELS cpu)
  endif()
endfunction()

gridtune_fuzzer(demand gridtune_table)
gridtune_fuzzer(expression gridtune_expression)
gridtune_fuzzer(fat_binary gridtune_fat_binary)
gridtune_fuzzer(framing gridtune_server gridtune_scratch_folder Boost::headers)
gridtune_fuzzer(manifest gridtune_render)
gridtune_fuzzer(sizes gridtune_model)
gridtune_fuzzer(table gridtune_table)
