gridtune_module(gridtune_service
  SOURCES
    autotuner.cpp backups.cpp checks.cpp compiled_family.cpp control.cpp demand_ledger.cpp exchange.cpp
    export_document.cpp export_scope.cpp export_writer.cpp folder_watch.cpp gpu_lock.cpp gpu_roster.cpp gzip.cpp job.cpp job_plan.cpp
    job_queue.cpp job_runner.cpp json_stream.cpp lane.cpp lookups.cpp memory_trimmer.cpp metrics.cpp
    peer_file.cpp peer_replay.cpp plugin_files.cpp
    plugin_registry.cpp publisher.cpp recording_file.cpp scheduler.cpp service.cpp table_entries.cpp
    store_gate.cpp track.cpp wants.cpp winners_file.cpp work_list.cpp
  PUBLIC gridtune_db gridtune_manifest gridtune_tuning Threads::Threads
  PRIVATE ZLIB::ZLIB)
