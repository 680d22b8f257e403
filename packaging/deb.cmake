# One .deb with everything, made by `cpack` in the build folder.

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The gridtune maintainers")
set(CPACK_PACKAGE_DESCRIPTION
  "gridtune finds the fastest block and grid for a CUDA kernel at each problem
size, verifies the result, and serves the launch to running programs.")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_layout.cmake)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
# The driver and CUPTI are opened at run time, so they are not among these. Naming them would
# break machines that got them in another way, containers above all.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Its symbols alone would allow a release that is too old for the schema.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libsqlite3-0 (>= 3.37)")

# For packages that link libgridtune. CPack's own version warns about each plugin.
get_target_property(soversion gridtune SOVERSION)
file(CONFIGURE OUTPUT shlibs CONTENT "libgridtune ${soversion} gridtune (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/shlibs)

include(CPack)
