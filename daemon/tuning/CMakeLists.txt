gridtune_module(gridtune_tuning
  SOURCES
    advisor.cpp awkward_sizes.cpp capture_bench.cpp contract_check.cpp coverage.cpp diagnosis.cpp
    family_check.cpp family_sweep.cpp inference.cpp ladder.cpp pinning.cpp race.cpp recording.cpp
    runner.cpp screening.cpp space.cpp statistics.cpp surrogate.cpp sweep.cpp trials.cpp
    variant_field.cpp variant_trial.cpp watched_bench.cpp winner_check.cpp
  PUBLIC gridtune_parameters)

# The GPU waits while the model thinks, and its loops vectorise only with these.
set_source_files_properties(surrogate.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno")
