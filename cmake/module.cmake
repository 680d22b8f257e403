# A module is a folder, built as one static library. Every include names its module, as in
# "daemon/jobs/job.hpp", and the build fails if that is not one that the module uses.

set(gridtune_include_check ${CMAKE_CURRENT_LIST_DIR}/check_includes.cmake)

# Declares the module in <folder>, which is relative to the project's root. Its target is named
# after it: gridtune_daemon_jobs. It may use only modules that are declared before it, so there can
# be no cycle. A file named main.cpp belongs to a program, and is checked but not built here.
#   gridtune_module(<folder> [USES <folder>...] [LINK <library>...])
function(gridtune_module folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LINK")
  string(MAKE_C_IDENTIFIER gridtune_${folder} target)
  set(visible ${folder})
  set(libraries ${arg_LINK})
  foreach(used IN LISTS arg_USES)
    string(MAKE_C_IDENTIFIER gridtune_${used} library)
    if(NOT TARGET ${library})
      message(FATAL_ERROR "${folder} uses ${used}, which is not declared before it")
    endif()
    get_target_property(inherited ${library} GRIDTUNE_VISIBLE_MODULES)
    list(APPEND visible ${inherited})
    list(APPEND libraries ${library})
  endforeach()
  list(REMOVE_DUPLICATES visible)

  set(path ${PROJECT_SOURCE_DIR}/${folder})
  file(GLOB files CONFIGURE_DEPENDS ${path}/*.[ch]pp ${path}/*.cu ${path}/*.cuh)
  set(checked ${CMAKE_CURRENT_BINARY_DIR}/${target}.checked)
  add_custom_command(OUTPUT ${checked}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" "-DVISIBLE=${visible}" -P ${gridtune_include_check}
    COMMAND ${CMAKE_COMMAND} -E touch ${checked}
    DEPENDS ${files} ${gridtune_include_check}
    COMMENT "Checking the includes of ${folder}" VERBATIM)

  list(FILTER files EXCLUDE REGEX "/main\\.cpp$")
  add_library(${target} STATIC ${files} ${checked})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(${target} PUBLIC ${libraries})
  set_target_properties(${target} PROPERTIES GRIDTUNE_VISIBLE_MODULES "${visible}")
  gridtune_compile_together(${target})
endfunction()

# Compiles a target's C++ files as one, since most of the time goes to the headers that they share.
# Names that are private to a file must then differ within the target.
function(gridtune_compile_together target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${GRIDTUNE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  # GCC takes an included source file for a header, which must not use a private type.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.(c|cu)$")
  set_source_files_properties(${sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
