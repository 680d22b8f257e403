# With GRIDTUNE_FUZZ, which scripts/fuzz sets, these are libFuzzer programs. Otherwise each is a
# test that runs the inputs in its folder: the seeds, and whatever fuzzing has found.
add_library(gridtune_fuzz_rerun STATIC rerun.cpp)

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

gridtune_fuzzer(demand gridtune_client_formats_table)
gridtune_fuzzer(expression gridtune_client_formats_expression)
gridtune_fuzzer(fat_binary gridtune_client_formats_fat_binary)
gridtune_fuzzer(framing gridtune_daemon_server Boost::headers)
gridtune_fuzzer(manifest gridtune_client_cli_init)
gridtune_fuzzer(ptx gridtune_client_ptx_proof)
gridtune_fuzzer(sizes gridtune_client_model)
gridtune_fuzzer(table gridtune_client_formats_table)
