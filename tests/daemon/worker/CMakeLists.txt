add_library(gridtune_worker_process STATIC worker_process.cpp)
target_link_libraries(gridtune_worker_process PUBLIC gridtune_daemon_worker gridtune_test_support)
add_dependencies(gridtune_worker_process gridtune-worker gridtune_bundled_plugins)

gridtune_test(gridtune_worker_test
  SOURCES abi_kernel_test.cpp contradictions_test.cpp fat_binary_test.cpp hashes_test.cpp
    nvml_test.cpp source_test.cpp tolerance_test.cpp variables_test.cpp worker_test.cpp
  LINK gridtune_worker_process)
add_dependencies(gridtune_worker_test gridtune_cli gridtuned gridtune-inject)

# Builds tests/plugins/<name>.so.
function(worker_fixture name sources)
  add_library(worker_fixture_${name} MODULE ${sources})
  target_compile_definitions(worker_fixture_${name} PRIVATE ${ARGN})
  target_link_libraries(worker_fixture_${name} PRIVATE gridtune::plugin)
  set_target_properties(worker_fixture_${name} PROPERTIES
    PREFIX ""
    OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
  add_dependencies(gridtune_worker_test worker_fixture_${name})
endfunction()

worker_fixture(odd odd_plugin.c ENTRY=gridtune_plugin_v1)
worker_fixture(abi_7 odd_plugin.c ENTRY=gridtune_plugin_v7)
worker_fixture(no_entry odd_plugin.c ENTRY=something_else)
worker_fixture(fake_nvml fake_nvml.c)
worker_fixture(contradictions contradictions.cu)
set_target_properties(worker_fixture_contradictions PROPERTIES CUDA_ARCHITECTURES 80-virtual)

add_library(edited_plugin OBJECT edited_plugin.cu)
target_link_libraries(edited_plugin PRIVATE gridtune::plugin)
set_target_properties(edited_plugin PROPERTIES CUDA_ARCHITECTURES 80-real)

# A copy in another folder, with other line numbers. The path is a part of some symbols.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS edited_kernels.cu)
file(READ edited_kernels.cu text)
file(CONFIGURE OUTPUT moved/edited_kernels.cu CONTENT "// A comment.\n${text}" @ONLY)
set(copy ${CMAKE_CURRENT_BINARY_DIR}/moved/edited_kernels.cu)

# Builds edited_plugin.cu and `sources` into <name>.so.
function(edited_fixture name sources architectures options)
  worker_fixture(${name} "${sources};$<TARGET_OBJECTS:edited_plugin>" ${ARGN})
  target_compile_options(worker_fixture_${name} PRIVATE ${options})
  set_target_properties(worker_fixture_${name} PROPERTIES CUDA_ARCHITECTURES "${architectures}")
endfunction()

# Builds <name>.so, and <name>_edited.so from the copy.
function(edited_pair name architectures options)
  edited_fixture(${name} "edited_kernels.cu;${ARGN}" "${architectures}" "${options}")
  edited_fixture(${name}_edited "${copy};${ARGN}" "${architectures}" "${options}" KERNEL_EDIT=1)
endfunction()

if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
  set(zstd --compress-mode=size)
  set(lz4 --compress-mode=speed)
else()
  set(zstd -Xfatbin=-compress-all)
  set(lz4 ${zstd})
endif()

edited_pair(line_info "80-real;90-virtual" "-lineinfo;--no-compress")
edited_pair(debug 90-real -G)
edited_pair(compressed 90-real ${zstd})
edited_pair(ptx 90-virtual ${zstd})
edited_pair(relocatable "80-real;90-virtual" ${lz4} edited_functions.cu)
set_target_properties(worker_fixture_relocatable worker_fixture_relocatable_edited PROPERTIES
  CUDA_SEPARABLE_COMPILATION ON)

edited_fixture(plain edited_kernels.cu 80-real "")
edited_fixture(plain_moved ${copy} 80-real "")
edited_fixture(plain_constant_edit edited_kernels.cu 80-real "" DATA_EDIT=1)
edited_fixture(plain_global_edit edited_kernels.cu 80-real "" DATA_EDIT=2)
edited_fixture(ptx_global_edit edited_kernels.cu 90-virtual ${zstd} DATA_EDIT=2)

# The same objects in a library that the plugin links.
foreach(name IN ITEMS ptx ptx_edited)
  add_library(${name}_kernels SHARED $<TARGET_OBJECTS:worker_fixture_${name}>)
  worker_fixture(linking_${name} $<TARGET_OBJECTS:edited_plugin>)
  target_link_libraries(worker_fixture_linking_${name} PRIVATE ${name}_kernels)
  set_target_properties(${name}_kernels worker_fixture_linking_${name} PROPERTIES
    LINKER_LANGUAGE CUDA
    BUILD_RPATH_USE_ORIGIN OFF
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
endforeach()

foreach(name IN ITEMS variables variables_debug variables_real variables_relocatable)
  worker_fixture(${name} variables.cu)
  set_target_properties(worker_fixture_${name} PROPERTIES CUDA_ARCHITECTURES 80)
endforeach()
target_compile_options(worker_fixture_variables_debug PRIVATE -G)
set_target_properties(worker_fixture_variables_real PROPERTIES CUDA_ARCHITECTURES 80-real)
set_target_properties(worker_fixture_variables_relocatable PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
