# What a version script is to a shared library, for a static one.

# Links the targets' objects into one, in which only the symbols that match <pattern> are global.
# A program may then link the same sources, or another version of them, beside it.
#   gridtune_sealed_object(<output> <pattern> <target>...)
function(gridtune_sealed_object output pattern)
  set(objects "")
  foreach(target IN LISTS ARGN)
    list(APPEND objects $<TARGET_OBJECTS:${target}>)
    # objcopy can localise neither GCC's "unique" symbols nor those of link-time optimisation.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique> -fno-lto)
  endforeach()

  # COMDAT groups are dissolved. The final link would otherwise drop a group that the program has
  # too, though the symbols in it are now local and still in use.
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o ${output} ${objects}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=${pattern} ${output}
    DEPENDS ${ARGN} ${objects}
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()
