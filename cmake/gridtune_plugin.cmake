# Functions for projects that build plugins. docs/plugins.md describes them.

include_guard(GLOBAL)

# Builds <target>.so, or <name>.so.
#   gridtune_add_plugin(<target> <source>... [OUTPUT_NAME <name>] [FINGERPRINT <file>...])
function(gridtune_add_plugin target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "OUTPUT_NAME" "FINGERPRINT")
  if(NOT CMAKE_CUDA_COMPILER_LOADED)
    message(FATAL_ERROR "gridtune_add_plugin(${target}) needs CUDA among the project's languages")
  endif()

  # A target of their own keeps these options, which change no device code, out of fingerprints.
  if(NOT TARGET gridtune_plugin_options)
    add_library(gridtune_plugin_options INTERFACE)
    # Format 1 keyed winners by uncompressed code, and a rebuilt plugin must still find them.
    target_compile_options(gridtune_plugin_options INTERFACE
      $<$<COMPILE_LANGUAGE:CUDA>:--no-compress>)
    # Several plugins share a worker, and each must keep to its own kernels and CUDA runtime.
    target_link_options(gridtune_plugin_options INTERFACE
      LINKER:-Bsymbolic LINKER:--exclude-libs=ALL)
  endif()

  add_library(${target} MODULE ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${target} PRIVATE gridtune::plugin gridtune_plugin_options)
  target_compile_features(${target} PRIVATE cuda_std_17)
  set_target_properties(${target} PROPERTIES
    PREFIX ""
    CUDA_RUNTIME_LIBRARY Static
    CUDA_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    C_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  if(arg_OUTPUT_NAME)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${arg_OUTPUT_NAME})
  endif()
  if(arg_FINGERPRINT)
    gridtune_fingerprint(${target} ${arg_FINGERPRINT})
  endif()
endfunction()

# Defines GRIDTUNE_FINGERPRINT, or <macro>, as a hash of the files' contents and of the target's
# CUDA options. Editing one of the files makes the next build configure again.
#   gridtune_fingerprint(<target> <file>... [DEFINE <macro>])
function(gridtune_fingerprint target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "DEFINE" "")
  if(NOT arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "gridtune_fingerprint(${target}) needs the kernel's source files")
  endif()
  if(NOT arg_DEFINE)
    set(arg_DEFINE GRIDTUNE_FINGERPRINT)
  endif()

  set(hashes "")
  foreach(file IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
    file(SHA256 "${file}" hash)
    list(APPEND hashes ${hash})
  endforeach()
  list(SORT hashes)
  string(SHA256 sources "${hashes}")

  # Deferred, so that options set further down the caller's CMakeLists.txt count too.
  cmake_language(EVAL CODE
    "cmake_language(DEFER CALL _gridtune_define_fingerprint ${target} ${arg_DEFINE} ${sources})")
endfunction()

function(_gridtune_define_fingerprint target macro sources)
  get_property(architectures TARGET ${target} PROPERTY CUDA_ARCHITECTURES)
  get_property(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
  string(REGEX REPLACE "\\$<\\$<COMPILE_LANGUAGE:(C|CXX|,)+>:[^<>]*>" "" options "${options}")
  list(REMOVE_ITEM options "")

  set(configs ${CMAKE_CONFIGURATION_TYPES} ${CMAKE_BUILD_TYPE})
  if(NOT configs)
    set(configs None)
  endif()
  foreach(config IN LISTS configs)
    string(TOUPPER ${config} suffix)
    string(SHA256 hash
      "${sources} ${architectures} ${CMAKE_CUDA_FLAGS} ${CMAKE_CUDA_FLAGS_${suffix}} ${options}")
    string(SUBSTRING ${hash} 0 16 hash)
    if(CMAKE_CONFIGURATION_TYPES)
      target_compile_definitions(${target} PRIVATE $<$<CONFIG:${config}>:${macro}="${hash}">)
    else()
      target_compile_definitions(${target} PRIVATE ${macro}="${hash}")
    endif()
  endforeach()
endfunction()
