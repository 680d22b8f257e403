# gridtune among the programs that it is run with. Each test is skipped if its program is missing.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

foreach(name browser container full_disk metrics mpi slurm systemd)
  add_test(NAME operations.${name}
    COMMAND Python3::Interpreter -B -m unittest -v test_${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(operations.${name} PROPERTIES
    LABELS cpu TIMEOUT 600 ENVIRONMENT GRIDTUNE_BUILD=${PROJECT_BINARY_DIR}
    SKIP_REGULAR_EXPRESSION "OK \\(skipped=")
endforeach()
