gridtune_module(gridtune_service
  SOURCES
    backups.cpp checks.cpp control.cpp demand_ledger.cpp gpu_lock.cpp gzip.cpp job.cpp job_plan.cpp
    job_queue.cpp job_runner.cpp lane.cpp lookups.cpp plugin_registry.cpp publisher.cpp
    recording_file.cpp scheduler.cpp service.cpp table_entries.cpp
  PUBLIC gridtune_db gridtune_files gridtune_tuning Threads::Threads
  PRIVATE ZLIB::ZLIB)
