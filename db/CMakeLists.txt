gridtune_module(db USES client/formats/table client/protocol client/system LINK SQLite3::SQLite3)
