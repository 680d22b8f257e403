# race_test.cpp, where ThreadSanitizer can run.

# Older ThreadSanitizers cannot start under the address randomisation of newer kernels.
set(launcher setarch --addr-no-randomize)
execute_process(COMMAND ${launcher} true RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
if(failed)
  set(launcher "")
endif()

set(probe ${CMAKE_CURRENT_BINARY_DIR}/tsan_probe)
try_compile(has_tsan SOURCE_FROM_CONTENT probe.cpp "int main() {}" NO_CACHE
  LINK_OPTIONS -fsanitize=thread COPY_FILE ${probe})
execute_process(COMMAND ${launcher} ${probe} RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
if(NOT has_tsan OR failed)
  message(NOTICE "gridtune: ThreadSanitizer cannot run here, so the race test is left out.")
  return()
endif()

# libgridtune again, as one file, which compiles several times faster.
add_library(gridtune_under_tsan OBJECT)
get_target_property(modules gridtune_client_lib GRIDTUNE_VISIBLE_MODULES)
foreach(module IN LISTS modules)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${module}/*.cpp)
  target_sources(gridtune_under_tsan PRIVATE ${sources})
endforeach()
set_target_properties(gridtune_under_tsan PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)
target_compile_definitions(gridtune_under_tsan PRIVATE GRIDTUNE_VERSION="${PROJECT_VERSION}")
target_compile_options(gridtune_under_tsan PUBLIC -fsanitize=thread -g1)
target_link_options(gridtune_under_tsan PUBLIC -fsanitize=thread)
target_link_libraries(gridtune_under_tsan PUBLIC gridtune::headers ${CMAKE_DL_LIBS})

add_executable(race_test race_test.cpp)
target_link_libraries(race_test PRIVATE gridtune_under_tsan GTest::gtest_main)
add_test(NAME ThreadSanitizer.QueriesRaceWithPublishing COMMAND ${launcher} $<TARGET_FILE:race_test>)
set_tests_properties(ThreadSanitizer.QueriesRaceWithPublishing PROPERTIES LABELS cpu TIMEOUT 300)
