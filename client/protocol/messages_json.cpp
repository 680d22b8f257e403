#include "client/protocol/daemon_messages.hpp"
#include "client/protocol/json_fields.hpp"
#include "client/protocol/worker_messages.hpp"

namespace gridtune {

GRIDTUNE_JSON_ENUM(WorkerCommand, "inspect", "probe", "open", "prepare", "screen", "burst",
                   "verify", "count", "disturbance", "gpus", "load", "compile", "cubin", "release",
                   "rewrites");
GRIDTUNE_JSON_ENUM(WorkerErrorKind, "failed", "no-gpu", "out-of-memory", "fault", "fault-outside",
                   "unlucky");
GRIDTUNE_JSON_STRUCT(WorkerRequest, protocol, command, plugin, kernel, problem, launches, bursts,
                     warm_ups, rounds, parameters, cache, architecture, capture_input);
GRIDTUNE_JSON_STRUCT(Compiled, cubin, ptx);
GRIDTUNE_JSON_STRUCT(Probe, device, cupti_problem);
GRIDTUNE_JSON_STRUCT(GpuLoad, utilisation, throttled, free_bytes, problem);
GRIDTUNE_JSON_STRUCT(WorkerError, kind, message);

GRIDTUNE_JSON_ENUM(JobState, "queued", "running", "done", "failed", "cancelled");
GRIDTUNE_JSON_STRUCT(PathArgument, path);
GRIDTUNE_JSON_STRUCT(NameArgument, name);
GRIDTUNE_JSON_STRUCT(IdArgument, id);
GRIDTUNE_JSON_STRUCT(GpuChoice, gpu);
GRIDTUNE_JSON_STRUCT(PluginInfo, name, path, kernels, added, copy, suspended, notes);
GRIDTUNE_JSON_STRUCT(TuneRequest, kernels, sizes, options, budget_ms, gpus, detach, on_demand);
GRIDTUNE_JSON_STRUCT(AddToTuneRequest, plugins, sweep);
GRIDTUNE_JSON_STRUCT(ReplayRequest, path, kernels, options, reopenable);
GRIDTUNE_JSON_STRUCT(CheckRequest, kernels, plugins, sizes, gpu, edited);
GRIDTUNE_JSON_STRUCT(CaptureToTune, path, program_ns, least_saving_ns, budget_ms, rewrite_budget_ms,
                     is_worth_rewriting);
GRIDTUNE_JSON_STRUCT(AdviseRequest, captures, gpu, unproved, rewrites);
GRIDTUNE_JSON_STRUCT(CallRequest, path, gpu, options);
GRIDTUNE_JSON_STRUCT(Parameter, name, values);
GRIDTUNE_JSON_STRUCT(ProposalRequest, parameters, allowed, measured, count);
GRIDTUNE_JSON_STRUCT(Progress, job, fraction, message);
GRIDTUNE_JSON_STRUCT(JobInfo, id, state, title, schedule, created, fraction, seconds, error,
                     waiting);
GRIDTUNE_JSON_STRUCT(JobReport, job, device, recorded_on, replayed, results, failures, notes,
                     checks, advice);
GRIDTUNE_JSON_STRUCT(TuneFilesReport, added, report);
GRIDTUNE_JSON_STRUCT(Status, version, pid, started, socket, database, table, log, plugins, kernels,
                     winners, schedules, workers, jobs, automatic);
GRIDTUNE_JSON_STRUCT(Served, target, contract, fingerprint, winners, updated);
GRIDTUNE_JSON_STRUCT(KernelInfo, spec, plugin, devices, suspended);
GRIDTUNE_JSON_STRUCT(ListRequest, after);
GRIDTUNE_JSON_STRUCT(ShowRequest, kernel, device, size, alone, with_ptx);
GRIDTUNE_JSON_STRUCT(Shown, spec, served, result, measurements, ptx);
GRIDTUNE_JSON_STRUCT(ScheduleInfo, id, request, every_ms, cron, next_run, last_job);
GRIDTUNE_JSON_STRUCT(ExportRequest, path, kernels, device, recording_only);
GRIDTUNE_JSON_STRUCT(ExportReport, path, device, kernels, winners, sizes, measurements, bytes,
                     notes);
GRIDTUNE_JSON_STRUCT(ImportRequest, paths);
GRIDTUNE_JSON_STRUCT(ImportReport, kernels, imported, unchanged, superseded, pinned, notes);
GRIDTUNE_JSON_STRUCT(DryRunRequest, files, kernels, sizes, replay);
GRIDTUNE_JSON_STRUCT(PlannedKernel, name, file, most_parts);
GRIDTUNE_JSON_STRUCT(Switch, on);
GRIDTUNE_JSON_STRUCT(BackupLoss, winners, copies, everything);
GRIDTUNE_JSON_STRUCT(BackupReport, path, plugins, kernels, winners, bytes, previous, lacking);
GRIDTUNE_JSON_STRUCT(Mistake, example, launches);
GRIDTUNE_JSON_STRUCT(AllowedChanges, block_with_threads_kept, block_with_grid_kept, capped_grid);
GRIDTUNE_JSON_STRUCT(Gain, launch, policy, contract, time_ns, present_time_ns, bit_identical);
GRIDTUNE_JSON_STRUCT(Advice, kernel, present, obstacle, inputs, other_calls, unfit_calls, proved,
                     reason, freedoms, gain, rewritten, stored_as, disturbed);

GRIDTUNE_JSON_ENUM(Cause, "tuned", "pinned", "unpinned", "rolled-back", "imported");
GRIDTUNE_JSON_STRUCT(Selection, kernel, device, size, changed_sizes);
GRIDTUNE_JSON_STRUCT(WinnerPeriod, cause, since, until, failed, code_hash, current_code, result,
                     suspended);
GRIDTUNE_JSON_STRUCT(Changes, served, withdrawn, notes);

#define GRIDTUNE_CHECK_FIELDS(action) \
  NLOHMANN_JSON_EXPAND(               \
      NLOHMANN_JSON_PASTE(action, kernel, sizes, launches, inexact, mistakes, notes))

void to_json(Json& json, const CheckResult& value) {
  GRIDTUNE_CHECK_FIELDS(GRIDTUNE_WRITE_FIELD)
  json["passed"] = value.passed();
}

void from_json(const Json& json, CheckResult& value){GRIDTUNE_CHECK_FIELDS(GRIDTUNE_READ_FIELD)}

GRIDTUNE_JSON_ENUM(DemandState, "tuned", "untuned", "not-registered", "differs");
GRIDTUNE_JSON_STRUCT(Demand, kernel, contract_hash, device, range, size, launches, default_launches,
                     last_seen, state, mismatch);

GRIDTUNE_JSON_STRUCT(SummaryRow, kernel, plugin, contract, device, recorded_on, winners, stale,
                     disturbed, suspended, range, best_speed_up);
GRIDTUNE_JSON_STRUCT(Summary, contracts, rows);

}  // namespace gridtune
