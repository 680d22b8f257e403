add_subdirectory(render)
add_subdirectory(report)

add_executable(gridtune_cli
  command_line.cpp connection.cpp control_commands.cpp daemon_client.cpp daemon_commands.cpp
  daemon_start.cpp doctor.cpp exchange_commands.cpp fleet_command.cpp gpu_choice.cpp
  init_command.cpp job_commands.cpp main.cpp older_backup.cpp output.cpp paths.cpp peer_export.cpp
  plugin_commands.cpp plugin_paths.cpp record_command.cpp recorded_program.cpp
  result_commands.cpp slurm.cpp
  sweep_arguments.cpp terminal.cpp)
set_target_properties(gridtune_cli PROPERTIES OUTPUT_NAME gridtune)
target_link_libraries(gridtune_cli
  PRIVATE gridtune_report gridtune_files gridtune_db gridtune::gridtune_static CLI11::CLI11)
set_property(SOURCE paths.cpp APPEND PROPERTY
  COMPILE_DEFINITIONS GRIDTUNE_SOURCE_HEADERS="${PROJECT_SOURCE_DIR}/client/include")
