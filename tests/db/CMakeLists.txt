gridtune_test(db_test SOURCES store_test.cpp winners_test.cpp LINK gridtune_db)
