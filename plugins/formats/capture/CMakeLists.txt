gridtune_module(gridtune_capture
  SOURCES call_sample.cpp capture.cpp segments.cpp survey_log.cpp trace_schedule.cpp
  PUBLIC gridtune_archive gridtune::plugin
  PRIVATE gridtune_messages)
