# A wheel cannot hold links, so it gets the library's file under the name that the package opens.
if(SKBUILD)
  install(FILES $<TARGET_FILE:gridtune> DESTINATION gridtune RENAME libgridtune.so COMPONENT python)
endif()
