gridtune_module(gridtune_server
  SOURCES
    access.cpp child_process.cpp commands.cpp connection.cpp log.cpp metrics_server.cpp
    own_files.cpp process_worker.cpp server.cpp settings.cpp
  PUBLIC gridtune_service
  PRIVATE Boost::headers gridtune_spdlog gridtune_toml)

add_executable(gridtuned main.cpp)
target_link_libraries(gridtuned PRIVATE gridtune_server CLI11::CLI11)
