gridtune_test(client_tests
  SOURCES c_client.c library_test.cpp plan_test.cpp table_test.cpp text_test.cpp
  LINK gridtune::gridtune gridtune_client_protocol gridtune_client_formats_table)

gridtune_test(size_index_test SOURCES size_index_test.cpp
  LINK gridtune_client_lib gridtune_client_system gridtune_client_cuda gridtune_client_model)

gridtune_test(demand_test
  SOURCES demand_test.cpp
  LINK gridtune_client_lib gridtune_client_system gridtune_client_cuda)

add_executable(careless_program careless.c)
add_library(careless_library MODULE careless.c)
target_link_libraries(careless_program PRIVATE gridtune::gridtune_static)
target_link_libraries(careless_library PRIVATE gridtune::gridtune_static)
add_dependencies(demand_test careless_program careless_library)
target_compile_definitions(demand_test PRIVATE
  CARELESS_PROGRAM="$<TARGET_FILE:careless_program>"
  CARELESS_LIBRARY="$<TARGET_FILE:careless_library>")

add_library(gridtune_fake_driver SHARED fake_driver.cpp fake_streams.cpp)
set_target_properties(gridtune_fake_driver PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake_driver)

if(GRIDTUNE_HAS_CUDA)
  # Unoptimised, so that the linker must choose among the headers' inline functions.
  foreach(kind legacy per_thread)
    add_library(${kind}_launches OBJECT default_stream_launches.cpp)
    target_link_libraries(${kind}_launches PRIVATE gridtune::headers CUDA::toolkit)
    target_compile_options(${kind}_launches PRIVATE -O0)
    target_compile_definitions(${kind}_launches PRIVATE LAUNCHES=${kind}_launches)
  endforeach()
  target_compile_definitions(per_thread_launches PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)
  set_target_properties(legacy_launches PROPERTIES CXX_STANDARD 17 EXPORT_COMPILE_COMMANDS OFF)

  gridtune_test(kernel_test SOURCES kernel_test.cpp served_kernel_test.cpp
    LINK gridtune::gridtune_static gridtune_client_formats_table gridtune_fake_driver CUDA::toolkit
    legacy_launches per_thread_launches)
  # Unlike a RUNPATH, an RPATH comes before an LD_LIBRARY_PATH that holds the real driver.
  target_link_options(kernel_test PRIVATE LINKER:--disable-new-dtags)
endif()

# These two bring their own allocator and sanitizer.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  gridtune_test(query_cost_test SOURCES query_cost_test.cpp
    LINK gridtune::gridtune gridtune_client_formats_table)
  include(race_test.cmake)
endif()

find_package(rapidcheck QUIET)
if(rapidcheck_FOUND)
  add_executable(property_tests plan_property_test.cpp)
  target_link_libraries(property_tests PRIVATE gridtune::headers rapidcheck GTest::gtest_main)
  gtest_discover_tests(property_tests DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS cpu ENVIRONMENT "RC_PARAMS=seed=20 max_success=3000")
else()
  message(NOTICE "gridtune: RapidCheck was not found, so the property tests are left out.")
endif()
