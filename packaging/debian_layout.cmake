# CPack runs this on the staged files, for the ways in which Debian differs from a plain prefix.

if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

set(usr "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}")

# Not the plugins: the worker finds a kernel's device code by the name of its host symbol.
file(GLOB_RECURSE binaries "${usr}/bin/*" "${usr}/libgridtune.so.*.*")
execute_process(COMMAND strip --strip-unneeded ${binaries} COMMAND_ERROR_IS_FATAL ANY)

set(share "${usr}/share")
file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
file(RENAME "${share}/doc/gridtune/LICENSE" "${share}/doc/gridtune/copyright")
file(GLOB pages "${share}/man/man1/*.1")
execute_process(COMMAND gzip -9 --no-name ${pages} COMMAND_ERROR_IS_FATAL ANY)
