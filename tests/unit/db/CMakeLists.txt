add_library(gridtune_scratch_folder INTERFACE)
target_include_directories(gridtune_scratch_folder INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})

gridtune_test(db_test SOURCES store_test.cpp winners_test.cpp LINK gridtune_db)
