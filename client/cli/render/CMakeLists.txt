# Values in, text out: nothing here touches a terminal, a socket or a file.
gridtune_module(gridtune_render
  SOURCES
    advice_text.cpp check_text.cpp counters_text.cpp csv.cpp demand_text.cpp fleet_scripts.cpp heat_map.cpp
    history_text.cpp kernel_traits.cpp listings.cpp manifest_draft.cpp peer_formats.cpp phrases.cpp
    progress_line.cpp results_text.cpp show_text.cpp summary_text.cpp
    surface.cpp survey.cpp text_table.cpp
  PUBLIC gridtune_capture gridtune_manifest gridtune_messages)
