gridtune_module(gridtune_archive SOURCES archive.cpp PUBLIC gridtune_files PRIVATE ZLIB::ZLIB)
