find_package(Python3 3.10 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  return()
endif()

# unittest ends with status 0 when it skips, so a skip is known by its summary.
function(gridtune_python_test name label)
  add_test(NAME Python.${name} COMMAND Python3::Interpreter -B -m unittest -v ${ARGN}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(Python.${name} PROPERTIES LABELS ${label} TIMEOUT 600
    SKIP_REGULAR_EXPRESSION "OK \\(skipped="
    ENVIRONMENT "GRIDTUNE_BUILD=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER}")
  if(label STREQUAL gpu)
    set_tests_properties(Python.${name} PROPERTIES RESOURCE_LOCK gpu)
  endif()
endfunction()

gridtune_python_test(Contract cpu test_contract)
gridtune_python_test(Kernel cpu test_kernel)
gridtune_python_test(Served cpu test_served)
gridtune_python_test(Arguments cpu test_arguments)
gridtune_python_test(Streams cpu test_streams)
gridtune_python_test(Daemon cpu test_daemon)
gridtune_python_test(Install cpu test_install)
gridtune_python_test(KeepingPtx cpu test_keeping_ptx)
gridtune_python_test(CupyExample gpu test_examples.Examples.test_cupy)
gridtune_python_test(NumbaExample gpu test_examples.Examples.test_numba)
gridtune_python_test(ServedExample gpu test_examples.Examples.test_served_cubin)
gridtune_python_test(CupyStreams gpu test_frameworks.Frameworks.test_cupy)
gridtune_python_test(NumbaStreams gpu test_frameworks.Frameworks.test_numba)
gridtune_python_test(TorchStreams gpu test_frameworks.Frameworks.test_torch)
gridtune_python_test(RecordedCupy gpu test_recorded.Recorded.test_cupy)
gridtune_python_test(RecordedNumba gpu test_recorded.Recorded.test_numba)
gridtune_python_test(RecordedTorch gpu test_recorded.Recorded.test_torch)
gridtune_python_test(RecordedTorchByExperiment gpu test_recorded.Recorded.test_torch_by_experiment)
gridtune_python_test(RecordedTraining gpu
  test_recorded.Recorded.test_training_with_cublas_and_a_graph)
