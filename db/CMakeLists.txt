gridtune_module(gridtune_db
  SOURCES
    backup_file.cpp column_text.cpp database_file.cpp schema.cpp sqlite.cpp store.cpp
    descriptor_vfs.cpp
    store_demand.cpp store_export.cpp store_jobs.cpp store_kernels.cpp store_overview.cpp
    store_sweeps.cpp store_winners.cpp winner_import.cpp
  PUBLIC gridtune_messages
  PRIVATE gridtune_system SQLite3::SQLite3)
