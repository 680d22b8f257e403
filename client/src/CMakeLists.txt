# Both libraries hold the table and system modules' objects, so that they need nothing else.
add_library(gridtune_client_objects OBJECT
  answers.cpp api.cpp application.cpp handle.cpp switches.cpp table_file.cpp)
target_link_libraries(gridtune_client_objects PRIVATE gridtune_system)

add_library(gridtune SHARED)
add_library(gridtune_static STATIC)
foreach(library gridtune gridtune_static)
  add_library(gridtune::${library} ALIAS ${library})
  target_sources(${library} PRIVATE
    $<TARGET_OBJECTS:gridtune_client_objects>
    $<TARGET_OBJECTS:gridtune_system>
    $<TARGET_OBJECTS:gridtune_table>)
  target_link_libraries(${library} PUBLIC gridtune::headers PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME gridtune LINKER_LANGUAGE CXX)
endforeach()

set_target_properties(gridtune PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_link_options(gridtune PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
