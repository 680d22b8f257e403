# These two take values and give text. They touch no terminal, socket or file.
gridtune_module(client/cli/text USES client/formats/capture client/ptx/proof)
gridtune_module(client/cli/html USES client/cli/text)

gridtune_module(client/cli/compile USES client/cuda client/cuda/nvcc client/formats/manifest)
gridtune_module(client/cli/init/types USES client/formats/manifest LINK gridtune_dw)
gridtune_module(client/cli/init/host USES client/cli/init/types client/ptx/symbolic)
gridtune_module(client/cli/init/dry_run USES client/cli/init/types client/ptx/symbolic)
gridtune_module(client/cli/init/plan
  USES client/cli/init/dry_run client/cli/init/host client/ptx/proof)
gridtune_module(client/cli/init USES client/cli/compile client/cli/init/plan client/cli/text)
gridtune_module(client/cli/fleet USES client/cli/text)
gridtune_module(client/cli/commands
  USES client/cli/compile client/cli/fleet client/cli/html client/cli/init client/formats/cron
    client/formats/table client/ptx/binaries client/system/connection
  LINK gridtune::gridtune_static)
target_compile_definitions(gridtune_client_cli_commands PRIVATE
  GRIDTUNE_SOURCE_HEADERS="${PROJECT_SOURCE_DIR}/client/include")
gridtune_module(client/cli USES client/cli/commands LINK CLI11::CLI11)

add_executable(gridtune_cli main.cpp)
set_target_properties(gridtune_cli PROPERTIES OUTPUT_NAME gridtune)
target_link_libraries(gridtune_cli PRIVATE gridtune_client_cli)
