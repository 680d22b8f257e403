// The messages between the CLI and the daemon. docs/internals/protocol.md describes them.
//
//   request   {"protocol": 1, "command": NAME, "arguments": {...}}
//   progress  {"progress": Progress}            any number, for a job that is waited for
//   reply     {"result": ...} or {"error": TEXT, "usage": BOOL}
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/model/advice.hpp"
#include "client/model/check_result.hpp"
#include "client/model/parameter_space.hpp"
#include "client/protocol/model_json.hpp"

namespace gridtune {

inline constexpr std::uint32_t protocol_version = 1;

/// The caller opens each file that a request names, and sends the descriptors along with it.
inline constexpr std::size_t max_request_files = 128;

/// Seconds since 1970, UTC.
using UnixTime = std::int64_t;

struct PathArgument {
  std::string path;  ///< absolute
};

struct NameArgument {
  std::string name;
};

struct IdArgument {
  std::int64_t id = 0;
};

struct GpuChoice {
  std::string gpu;  ///< a UUID; empty for the daemon's first GPU
};

struct PluginInfo {
  std::string name;  ///< the file's name without its ending, numbered if another plugin has that
  std::string path;  ///< where it was added from
  std::vector<std::string> kernels;
  UnixTime added = 0;
  std::string copy;             ///< the name of the daemon's copy, which is a hash of its content
  std::uint64_t suspended = 0;  ///< its kernels' winners that wait to be verified again
  std::vector<std::string> notes;  ///< only as it is added: its kernels' `contradictions`
};

inline constexpr std::string_view all_gpus = "all";

struct TuneRequest {
  std::vector<std::string> kernels;  ///< empty: every registered one
  /// Each kernel takes those with its own number of axes. Empty: what its plugin declares.
  std::vector<TypedSize> sizes;
  SweepOptions options;
  std::optional<std::int64_t> budget_ms;
  /// UUIDs, or `all_gpus`. Empty: the daemon's first GPU, and for a schedule all.
  std::vector<std::string> gpus;
  bool detach = false;  ///< reply as soon as the job is queued
  /// Set where the daemon has queued the job by itself, for its GPUs of this model.
  std::optional<DeviceModel> on_demand;
};

/// Adds plugins, unless `sweep` could not run with their kernels among its own.
struct AddToTuneRequest {
  std::vector<std::string> plugins;  ///< absolute paths
  TuneRequest sweep;
};

struct ReplayRequest {
  std::string path;                  ///< absolute
  std::vector<std::string> kernels;  ///< empty: all in the recording
  SweepOptions options;
  bool reopenable = false;  ///< set by the daemon: it may open `path` itself to resume the job
};

struct CheckRequest {
  std::vector<std::string> kernels;  ///< registered ones
  std::vector<std::string> plugins;  ///< absolute paths; all their kernels, without registering any
  std::vector<TypedSize> sizes;      ///< as in `TuneRequest`
  std::string gpu;                   ///< as in `GpuChoice`
  /// Absolute paths of registered plugins whose files have changed. `kernels` are taken from these.
  std::vector<std::string> edited;
};

struct CaptureToTune {
  std::string path;                    ///< an absolute one
  double program_ns = 0;               ///< what one such launch took in the program; 0 if unknown
  double least_saving_ns = 0;          ///< in one launch; the program would not notice less
  std::int64_t budget_ms = 0;          ///< for its search; 0 for no limit
  std::int64_t rewrite_budget_ms = 0;  ///< the same, for its rewrites
  bool is_worth_rewriting = true;
};

struct AdviseRequest {
  std::vector<CaptureToTune> captures;
  std::string gpu;        ///< as in `GpuChoice`
  bool unproved = false;  ///< search by experiment, and not by proof
  bool rewrites = true;
};

struct CallRequest {
  std::string path;  ///< an absolute one, at which a worker can read the call
  std::string gpu;   ///< a UUID
  SweepOptions options;
};

/// Asks which configurations of a large space to measure next.
struct ProposalRequest {
  std::vector<Parameter> parameters;
  /// A '1' for each configuration that may be proposed, and a '0' for any other. The last
  /// parameter's value changes fastest.
  std::string allowed;
  std::vector<Measurement> measured;
  std::uint32_t count = 1;
};

enum class JobState : std::uint8_t { queued, running, done, failed, cancelled };

struct Progress {
  std::int64_t job = 0;
  double fraction = 0;  ///< of the whole job; it never falls
  std::string message;  ///< "dot at 2^22", "queued behind job 3"
};

struct JobInfo {
  std::int64_t id = 0;
  JobState state = JobState::queued;
  std::string title;  ///< "tune dot, gelu"
  std::optional<std::int64_t> schedule;
  UnixTime created = 0;
  double fraction = 0;
  double seconds = 0;   ///< spent running
  std::string error;    ///< why it failed
  std::string waiting;  ///< why an automatic job does not run now
};

/// A sweep has failed if it has an error, a failure that is not deferred, or no result at all. A
/// check has failed unless every kernel passed.
struct JobReport {
  JobInfo job;
  std::string device;       ///< the model's name, or several
  std::string recorded_on;  ///< replays only
  bool replayed = false;
  std::vector<Result> results;  ///< by kernel, then by size
  std::vector<Failure> failures;
  std::vector<std::string> notes;
  std::vector<CheckResult> checks;        ///< checks only
  std::vector<Advice> advice;             ///< `advise` only
  std::vector<Measurement> measurements;  ///< `tune_call` only, which sends them beside the report
};

/// The reply to `tune_files`, which takes an `AddToTuneRequest` and also runs its sweep.
struct TuneFilesReport {
  std::vector<PluginInfo> added;
  JobReport report;
};

struct Status {
  std::string version;
  std::int64_t pid = 0;
  UnixTime started = 0;
  std::string socket, database, table, log;
  std::uint64_t plugins = 0, kernels = 0, winners = 0, schedules = 0;
  std::vector<std::int64_t> workers;  ///< process ids
  std::vector<JobInfo> jobs;          ///< queued or running
  bool automatic = false;             ///< whether it tunes on demand
};

struct Switch {
  bool on = false;
};

/// What is served for a kernel on one device model.
struct Served {
  Target target;
  Contract contract;  ///< a recording's may differ from the registered kernel's
  std::string fingerprint;
  std::vector<Result> winners;  ///< by size
  UnixTime updated = 0;
};

struct KernelInfo {
  KernelSpec spec;
  std::string plugin;  ///< empty for a kernel that is known from a recording alone
  std::vector<Served> devices;
  std::uint64_t suspended = 0;  ///< winners that are not served until they are verified again
};

/// The kernels come a page at a time, by name. An empty page is the last.
struct ListRequest {
  std::string after;  ///< the last name of the page before
};

struct ShowRequest {
  std::string kernel;
  std::string device;        ///< a model's name; empty: the last tuned, a real one first
  std::optional<Size> size;  ///< the tuned size nearest to it is shown; none: the largest
  bool alone = false;        ///< `size` is a tuned one, and the reply leaves out the other winners
  bool with_ptx = false;
};

struct Shown {
  KernelSpec spec;
  Served served;
  Result result;
  std::vector<Measurement> measurements;
  std::string ptx;  ///< of the result's fastest rewrite, if it has one and that was asked for
};

struct ScheduleInfo {
  std::int64_t id = 0;
  TuneRequest request;
  std::int64_t every_ms = 0;  ///< 0 if it has a cron expression instead
  std::string cron;
  UnixTime next_run = 0;
  std::optional<JobInfo> last_job;
};

struct ExportRequest {
  std::string path;                  ///< absolute
  std::vector<std::string> kernels;  ///< empty: all that have anything to export
  std::string device;                ///< a model's name; empty: all, but a recording holds one
  bool recording_only = false;
};

struct ExportReport {
  std::string path;
  std::string device;
  std::vector<std::string> kernels;
  std::uint64_t winners = 0;
  std::uint64_t sizes = 0, measurements = 0;  ///< of the recording
  std::uint64_t bytes = 0;
  std::vector<std::string> notes;
};

struct ImportRequest {
  std::vector<std::string> paths;  ///< absolute
};

/// Each winner of the files counts once.
struct ImportReport {
  std::vector<std::string> kernels;
  std::uint64_t imported = 0;
  std::uint64_t unchanged = 0;   ///< it was here already
  std::uint64_t superseded = 0;  ///< what is here is newer, or its policy has failed here
  std::uint64_t pinned = 0;      ///< a pin here stays in its place
  std::vector<std::string> notes;
};

/// For the command `survey`: asks what a sweep would consist of, and changes nothing.
struct DryRunRequest {
  std::vector<std::string> files;    ///< absolute paths of plugins, or of one recording
  std::vector<std::string> kernels;  ///< of those in the files; empty: all
  std::vector<TypedSize> sizes;
  bool replay = false;
};

struct PlannedKernel {
  std::string name;
  std::uint32_t file = 0;        ///< an index into the request's
  std::uint32_t most_parts = 1;  ///< that its sizes are worth splitting into
};

/// What a backup holds, whether it was written or restored.
struct BackupReport {
  std::string path;
  std::uint64_t plugins = 0, kernels = 0, winners = 0, bytes = 0;
  std::string previous;              ///< after a restore, a backup of what it replaced
  std::vector<std::string> lacking;  ///< plugins whose files are gone or damaged
};

/// What would be lost if a newer backup took the place of an older one.
struct BackupLoss {
  std::uint64_t winners = 0;  ///< winners that the newer one's database has never had
  std::uint64_t copies = 0;   ///< copies of plugins that the newer one needs and lacks
  bool everything = false;    ///< the newer one has no winners, or no kernels, unlike the older
};

/// Some of one kernel's winners.
struct Selection {
  std::string kernel;
  std::string device;             ///< a model's name; empty: all
  std::optional<TypedSize> size;  ///< the winner that serves it; none: all
  /// For `history`: only this many sizes, the last at which a first winner has ended or changed.
  std::optional<std::uint32_t> changed_sizes;
};

/// How a policy came to be served.
enum class Cause : std::uint8_t { tuned, pinned, unpinned, rolled_back, imported };

/// The time for which one policy was the winner of one size.
struct WinnerPeriod {
  Cause cause = Cause::tuned;
  UnixTime since = 0;
  std::optional<UnixTime> until;  ///< none: it still is
  bool failed = false;            ///< it ended because the policy failed verification
  std::string code_hash;
  bool current_code = true;  ///< if not, the kernel has changed since, and nothing of it is served
  Result result;             ///< the last that confirmed it
  bool suspended = false;    ///< it is not served until it is verified again
};

/// What a command has changed.
struct Changes {
  std::vector<Result> served;     ///< winners as they are now
  std::vector<Result> withdrawn;  ///< with nothing in their place
  std::vector<std::string> notes;
};

/// What the example size would be served now.
enum class DemandState : std::uint8_t { tuned, untuned, not_registered, differs };

/// What applications ask of one kernel and contract, on one device model, in one range of sizes.
struct Demand {
  std::string kernel;
  std::string contract_hash;  ///< in hex
  DeviceModel device;
  SizeRange range;
  Size size;  ///< an example: one that was served the default, if any was
  std::uint64_t launches = 0;
  std::uint64_t default_launches = 0;  ///< those of `launches` that were served the default
  UnixTime last_seen = 0;
  DemandState state = DemandState::untuned;
  std::string mismatch;  ///< how it differs from the tuned kernel
};

/// One kernel's served winners on one device model. A kernel that has none gets one row too.
struct SummaryRow {
  std::string kernel;
  std::string plugin;
  std::uint32_t contract = 0;  ///< an index into its page's
  std::string device;
  std::string recorded_on;
  std::uint64_t winners = 0, stale = 0, disturbed = 0;
  std::uint64_t suspended = 0;  ///< all of the kernel's, in its first row
  SizeRange range;              ///< the box round the winners' ranges
  std::optional<double> best_speed_up;
};

/// One page of the figures of `gridtune list`, as for a `ListRequest`.
struct Summary {
  std::vector<Contract> contracts;
  std::vector<SummaryRow> rows;
};

GRIDTUNE_DECLARE_JSON(PathArgument);
GRIDTUNE_DECLARE_JSON(NameArgument);
GRIDTUNE_DECLARE_JSON(IdArgument);
GRIDTUNE_DECLARE_JSON(GpuChoice);
GRIDTUNE_DECLARE_JSON(PluginInfo);
GRIDTUNE_DECLARE_JSON(TuneRequest);
GRIDTUNE_DECLARE_JSON(AddToTuneRequest);
GRIDTUNE_DECLARE_JSON(ReplayRequest);
GRIDTUNE_DECLARE_JSON(CheckRequest);
GRIDTUNE_DECLARE_JSON(CaptureToTune);
GRIDTUNE_DECLARE_JSON(AdviseRequest);
GRIDTUNE_DECLARE_JSON(CallRequest);
GRIDTUNE_DECLARE_JSON(Parameter);
GRIDTUNE_DECLARE_JSON(ProposalRequest);
GRIDTUNE_DECLARE_JSON(Mistake);
GRIDTUNE_DECLARE_JSON(CheckResult);
GRIDTUNE_DECLARE_JSON(AllowedChanges);
GRIDTUNE_DECLARE_JSON(Gain);
GRIDTUNE_DECLARE_JSON(Advice);
GRIDTUNE_DECLARE_JSON(JobState);
GRIDTUNE_DECLARE_JSON(Progress);
GRIDTUNE_DECLARE_JSON(JobInfo);
GRIDTUNE_DECLARE_JSON(JobReport);
GRIDTUNE_DECLARE_JSON(TuneFilesReport);
GRIDTUNE_DECLARE_JSON(Status);
GRIDTUNE_DECLARE_JSON(Served);
GRIDTUNE_DECLARE_JSON(KernelInfo);
GRIDTUNE_DECLARE_JSON(ListRequest);
GRIDTUNE_DECLARE_JSON(ShowRequest);
GRIDTUNE_DECLARE_JSON(Shown);
GRIDTUNE_DECLARE_JSON(ScheduleInfo);
GRIDTUNE_DECLARE_JSON(ExportRequest);
GRIDTUNE_DECLARE_JSON(ExportReport);
GRIDTUNE_DECLARE_JSON(ImportRequest);
GRIDTUNE_DECLARE_JSON(ImportReport);
GRIDTUNE_DECLARE_JSON(DryRunRequest);
GRIDTUNE_DECLARE_JSON(PlannedKernel);
GRIDTUNE_DECLARE_JSON(Switch);
GRIDTUNE_DECLARE_JSON(BackupReport);
GRIDTUNE_DECLARE_JSON(BackupLoss);
GRIDTUNE_DECLARE_JSON(Selection);
GRIDTUNE_DECLARE_JSON(Cause);
GRIDTUNE_DECLARE_JSON(WinnerPeriod);
GRIDTUNE_DECLARE_JSON(Changes);
GRIDTUNE_DECLARE_JSON(DemandState);
GRIDTUNE_DECLARE_JSON(Demand);
GRIDTUNE_DECLARE_JSON(SummaryRow);
GRIDTUNE_DECLARE_JSON(Summary);

}  // namespace gridtune
