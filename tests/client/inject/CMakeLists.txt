# The real recorder and CLI, on a program that is linked to a fake driver and a fake CUPTI.
add_library(recorder_fake_cupti SHARED fake_cupti.cpp)
add_library(recorder_fake_driver SHARED fake_memory.cpp fake_launches.cpp)
# fake_memory.cpp adds an attribute to those of the cards.
add_library(recorder_fake_cards OBJECT ../lib/fake_driver.cpp)
target_compile_definitions(recorder_fake_cards PRIVATE cuDeviceGetAttribute=fake_card_attribute)
set_target_properties(recorder_fake_cards PROPERTIES
  CXX_VISIBILITY_PRESET default POSITION_INDEPENDENT_CODE ON)
target_link_libraries(recorder_fake_cupti PUBLIC gridtune_client_cuda_toolkit)
target_link_libraries(recorder_fake_driver PUBLIC recorder_fake_cupti PRIVATE recorder_fake_cards)
set_target_properties(recorder_fake_cupti PROPERTIES
  OUTPUT_NAME cupti SUFFIX .so.${CUDAToolkit_VERSION_MAJOR})
set_target_properties(recorder_fake_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)
set_target_properties(recorder_fake_cupti recorder_fake_driver PROPERTIES
  CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake_toolkit)

add_executable(gridtune-fake-program fake_program.cpp)
target_link_libraries(gridtune-fake-program PRIVATE recorder_fake_driver)
# Unlike a RUNPATH, an RPATH comes before an LD_LIBRARY_PATH that holds the real ones.
target_link_options(gridtune-fake-program PRIVATE LINKER:--disable-new-dtags)

gridtune_test(recorder_test SOURCES recorder_test.cpp LINK gridtune_client_formats_capture gridtune_test_support)
add_dependencies(recorder_test gridtune_cli gridtune-inject gridtune-fake-program)

# The real `gridtune run`, on a program whose fake driver prints the launches that reach it.
add_library(serving_driver SHARED serving_driver.cpp ../lib/fake_driver.cpp)
set_target_properties(serving_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)
target_link_options(serving_driver PRIVATE LINKER:-Bsymbolic)
add_library(serving_interposer MODULE serving_interposer.cpp)
add_library(serving_profiler MODULE serving_profiler.cpp)
target_link_libraries(serving_profiler PRIVATE recorder_fake_cupti)
set_target_properties(serving_driver serving_interposer serving_profiler PROPERTIES
  CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/serving)
add_library(serving_program OBJECT serving_program.cpp)
foreach(target serving_driver serving_interposer serving_program)
  target_link_libraries(${target} PRIVATE gridtune_client_cuda_toolkit ${CMAKE_DL_LIBS})
endforeach()
add_executable(gridtune-opening-program $<TARGET_OBJECTS:serving_program>)
add_executable(gridtune-linked-program $<TARGET_OBJECTS:serving_program>)
target_link_libraries(gridtune-opening-program PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(gridtune-linked-program PRIVATE serving_driver Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(gridtune-linked-program PRIVATE LINKER:--no-as-needed)

set(source ${PROJECT_SOURCE_DIR}/tests/client/ptx/kernels/bounds.cu)
set(output ${PROJECT_BINARY_DIR}/tests/serving/bounds.ptx)
add_custom_command(OUTPUT ${output} DEPENDS ${source} serving_driver
  COMMAND ${CMAKE_CUDA_COMPILER} -ptx -w -arch=sm_90 ${source} -o ${output})
# tests/operations serves the program from this table.
add_executable(gridtune-serving-table serving_table.cpp)
target_link_libraries(gridtune-serving-table PRIVATE
  gridtune_client_formats_table gridtune_client_ptx_launches)
set(table ${PROJECT_BINARY_DIR}/tests/serving/table)
add_custom_command(OUTPUT ${table} DEPENDS ${output} gridtune-serving-table
  COMMAND gridtune-serving-table ${output} ${table})
add_custom_target(serving_kernels DEPENDS ${output} ${table})

gridtune_test(serving_test SOURCES covers_test.cpp rewritten_test.cpp serving_test.cpp
  LINK gridtune_client_formats_table gridtune_client_ptx_launches gridtune_test_support)
add_dependencies(serving_test gridtune_cli gridtune-inject gridtune-linked-program
  gridtune-opening-program serving_interposer serving_kernels serving_profiler)

include(CheckLinkerFlag)
check_linker_flag(CXX -fsanitize=address GRIDTUNE_LINKS_ASAN)
if(GRIDTUNE_LINKS_ASAN AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize=thread)
  add_executable(gridtune-sanitized-program $<TARGET_OBJECTS:serving_program>)
  target_link_libraries(gridtune-sanitized-program PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(gridtune-sanitized-program PRIVATE -fsanitize=address)
  add_dependencies(serving_test gridtune-sanitized-program)
endif()
