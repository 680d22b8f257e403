gridtune_module(client/lib USES client/cuda client/formats/table client/system)
# A query reads the clock, and a jump through the PLT would be a good part of its cost.
target_compile_options(gridtune_client_lib PRIVATE -fno-plt)

# Both libraries hold the objects of all these modules, so that they need nothing else.
get_target_property(parts gridtune_client_lib GRIDTUNE_VISIBLE_MODULES)
list(TRANSFORM parts REPLACE / _)
list(TRANSFORM parts PREPEND gridtune_)
gridtune_sealed_object(gridtune.o "gridtune_*" ${parts})
list(TRANSFORM parts REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)

add_library(gridtune SHARED ${objects})
add_library(gridtune_static STATIC ${CMAKE_CURRENT_BINARY_DIR}/gridtune.o)
foreach(library gridtune gridtune_static)
  add_library(gridtune::${library} ALIAS ${library})
  target_link_libraries(${library} PUBLIC gridtune::headers PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME gridtune LINKER_LANGUAGE CXX)
endforeach()

# A project that has not enabled C++ links with the C compiler, which leaves these out.
target_link_libraries(gridtune_static INTERFACE
  $<$<LINK_LANGUAGE:C>:stdc++> $<$<LINK_LANGUAGE:C>:m>)

set_target_properties(gridtune PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_link_options(gridtune PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
