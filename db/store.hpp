// Everything that the daemon remembers. docs/internals/formats.md describes the schema.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "client/formats/table/table.hpp"
#include "client/model/failed_choice.hpp"
#include "client/protocol/daemon_messages.hpp"
#include "db/database_file.hpp"

namespace gridtune {

using RowId = std::int64_t;

/// The current version of a registered kernel.
struct KernelVersion {
  RowId id = 0;
  KernelSpec spec;
  std::string plugin;
  std::string copy;  ///< the name of the daemon's copy of the plugin's file
};

struct ExhaustiveResult {
  RowId id = 0;
  Size size;
  CacheMode cache = CacheMode::warm;
  DeviceModel device;
};

using JobRequest =
    std::variant<TuneRequest, ReplayRequest, CheckRequest, AdviseRequest, CallRequest>;

struct UnfinishedJob {
  JobInfo info;
  JobRequest request;
  std::int64_t resumes = 0;
};

/// One row of a kernel's history. Each sweep that keeps a winner adds one too.
struct StoredWinner {
  RowId id = 0;
  RowId version = 0;
  RowId device = 0;
  WinnerPeriod period;
};

/// One version of a kernel on one device, which winners in an export share.
struct GroupHead {
  KernelSpec spec;
  Target target;
};

/// A served winner as another machine gets it.
struct PortableWinner {
  UnixTime decided = 0;  ///< when it became the winner, on the machine that chose it
  Result result;
  std::vector<Measurement> measurements;
};

struct StoredSchedule {
  ScheduleInfo info;
  std::int64_t next_run_ms = 0;  ///< since 1970
};

/// All launches that applications have reported for one kernel and device name.
struct LaunchTotal {
  std::string kernel;
  std::string device;
  std::uint64_t launches = 0;
  std::uint64_t default_launches = 0;
};

/// Names the winner that stands for one size, whether it is served or suspended.
struct WinnerKey {
  RowId version = 0;
  DeviceModel device;
  Size size;
};

struct StoreCounts {
  std::uint64_t plugins = 0, kernels = 0, winners = 0, schedules = 0;
};

/// For one thread at a time. Each call that writes is one transaction, and changes nothing if it
/// throws.
class Store {
 public:
  static constexpr int kept_jobs = 300;
  static constexpr int kept_demand = 4096;
  static constexpr int kept_demand_per_kernel = 256;
  static constexpr int kept_launch_totals = 4 * kept_demand;

  /// `was_in_use` is as for `open_database`.
  explicit Store(const std::string& path, bool was_in_use = false);

  /// Not empty if a damaged database was set aside when this one was opened.
  [[nodiscard]] const std::string& notice() const { return notice_; }
  /// No kernel was ever registered or replayed.
  [[nodiscard]] bool is_new() const;
  /// Any that are served, and not replayed.
  [[nodiscard]] bool has_measured_winners() const;
  [[nodiscard]] StoreCounts counts() const;
  /// The same database, for another thread. None if the two could not work side by side.
  [[nodiscard]] std::optional<Store> open_another() const;
  /// Takes the `counts` of such a store, after changes that this one has not seen.
  void adopt_counts(const StoreCounts& counts);
  /// The calls that `reads` makes see no change that another store commits meanwhile.
  /// Many small reads are also faster so, as they take the lock once.
  void in_snapshot(const std::function<void()>& reads) const;
  /// Joins the calls that `changes` makes into one transaction.
  void atomically(const std::function<void()>& changes);
  /// Takes on all that the database at `path` holds, which must have this one's schema.
  void replace_with(const std::string& path);

  /// Replaces the plugin of that name. Throws if another plugin has one of the kernels' names.
  /// Winners that were verified by other criteria than their kernel's new ones are suspended.
  void put_plugin(const PluginInfo& plugin, const std::string& copy,
                  const std::vector<KernelSpec>& kernels);
  void remove_plugin(const std::string& name);
  [[nodiscard]] std::vector<PluginInfo> plugins() const;
  [[nodiscard]] std::vector<std::string> plugin_copies() const;
  /// The names of those whose kernels still have the hashes of format 1.
  [[nodiscard]] std::vector<std::string> outdated_plugins() const;
  [[nodiscard]] std::vector<std::string> registered_kernels() const;
  [[nodiscard]] std::optional<KernelVersion> current_version(const std::string& kernel) const;
  /// The stored version with this name, contract and code, current or not.
  [[nodiscard]] std::optional<RowId> find_version(const KernelSpec& spec) const;
  /// Finds or adds the version that a recording holds, without making it current.
  RowId recorded_version(const KernelSpec& spec);

  /// Finds or adds the version of a capture or a call. Like an import's, its winners need no
  /// plugin.
  RowId version_without_plugin(KernelSpec spec, UnixTime now);

  void put_module(const std::string& hash, const std::string& cubin);
  [[nodiscard]] std::string module(const std::string& hash) const;

  /// From now on, winners of this model that were tuned under another driver are stale.
  void note_driver(const Device& device);
  RowId begin_sweep(std::optional<RowId> job, RowId version, const Target& target, CacheMode cache,
                    UnixTime now);
  /// Serves the result, and returns true, unless its size is pinned and it is no pin itself. That
  /// retires the winner of the same size; for a pin, the pins in its range; and on a replay
  /// device, all that earlier replays left unpinned. It was verified by `criteria`, or if that is
  /// empty, by its kernel's.
  bool add_result(RowId sweep, const Result& result, const std::vector<Measurement>& measurements,
                  UnixTime now, const std::string& criteria = {});
  void add_failure(RowId sweep, const Failure& failure,
                   const std::vector<Measurement>& measurements, UnixTime now);
  /// Rewrites the detail, such as the counters, of the sweep's result for the same size.
  void amend_result(RowId sweep, const Result& result);
  /// Takes them from every result of this version of a kernel, and from later ones while its
  /// criteria last, so that no rollback, sweep or import brings one back.
  void ban_rewrites(RowId version);
  [[nodiscard]] bool has_wrong_rewrite(RowId version) const;

  /// The registered kernels, and those that have other served winners, by name. -1 is no limit.
  [[nodiscard]] std::vector<std::string> known_kernels(const std::string& after = "",
                                                       int limit = -1) const;
  [[nodiscard]] bool is_known(const std::string& name) const;
  /// With its served winners: real devices first, and then the last tuned first.
  [[nodiscard]] std::optional<KernelInfo> kernel(const std::string& name) const;
  /// With only its served winners of exactly this size. Its `suspended` is not counted.
  [[nodiscard]] std::optional<KernelInfo> kernel_at(const std::string& name,
                                                    const Size& size) const;
  /// Its served winners in the same order, without their cubins. Far faster than `kernel`.
  [[nodiscard]] std::vector<TableSection> table_sections(const std::string& name) const;
  /// The contract hash, in hex, of the kernel's registered version.
  [[nodiscard]] std::optional<std::string> registered_contract(const std::string& name) const;
  /// Of the next `limit` of the known kernels.
  [[nodiscard]] Summary summary(const std::string& after, int limit) const;
  /// On the model named `device`, or if that is empty, on all.
  [[nodiscard]] std::uint64_t suspended_count(const std::string& kernel,
                                              const std::string& device = "") const;
  /// The standing winners of one version on real devices, even if it is no longer current. The
  /// incumbents were verified by `criteria`, and the others were not.
  [[nodiscard]] std::vector<Served> incumbents(RowId version, const std::string& criteria) const;
  [[nodiscard]] std::vector<Served> unverified(RowId version, const std::string& criteria) const;
  /// Ends a winner for good: it has failed verification.
  void retire_winner(const WinnerKey& winner, UnixTime now);
  /// Remembers what has failed `criteria`, whether or not it was a winner, and suspends it wherever
  /// it is served under them, on any model.
  void add_failed_choices(RowId version, const std::string& criteria,
                          const std::vector<FailedChoice>& choices);
  void remove_failed_choices(RowId version, const std::string& criteria,
                             const std::vector<FailedChoice>& choices);
  /// With no `criteria`, those that have failed the version's own.
  [[nodiscard]] std::vector<FailedChoice> failed_choices(
      RowId version, const std::optional<std::string>& criteria = {}) const;
  /// Keeps a winner from being served until `confirm_winner`.
  void suspend_winner(const WinnerKey& winner);
  /// Serves a winner that has passed verification by `criteria`, if those are its kernel's.
  void confirm_winner(const WinnerKey& winner, const std::string& criteria);
  [[nodiscard]] std::vector<Size> finished_sizes(
      RowId job, RowId version, const std::optional<DeviceModel>& model = {}) const;
  /// The registered ones with a served winner that is stale or disturbed, and not pinned.
  [[nodiscard]] std::vector<std::string> kernels_to_tune_again() const;
  /// Of every version of the kernel, oldest first.
  [[nodiscard]] std::vector<StoredWinner> winner_history(const std::string& kernel) const;
  /// The same, for the last `sizes` at which a first winner has ended or been overruled.
  [[nodiscard]] std::vector<StoredWinner> changed_history(const std::string& kernel,
                                                          const std::string& device,
                                                          std::uint32_t sizes) const;
  /// Serves a winner's result from now on, in the place of whatever stands for its size.
  void serve_again(RowId winner, Cause cause, UnixTime now);
  void forget_winner(RowId winner, UnixTime now);
  /// The id of the result behind a served winner, or 0.
  [[nodiscard]] RowId served_result(const std::string& kernel, const DeviceModel& device,
                                    const Size& size) const;
  /// The latest for each real device, cache mode and size, unless it was pruned; the newest first.
  [[nodiscard]] std::vector<ExhaustiveResult> exhaustive_results(RowId version) const;
  [[nodiscard]] Target target_of(RowId result) const;
  [[nodiscard]] std::vector<Measurement> measurements(RowId result) const;
  /// Looks at the next few results above the id `after`, and deletes the measurements of those that
  /// finished before `cutoff`, unless they are served or an export would take them. Returns the
  /// last id that it looked at; none once there are no more.
  std::optional<RowId> prune_measurements(RowId after, UnixTime cutoff);

  /// Gives the served winners one at a time, by device and size, whatever the order in which they
  /// came. `begin` is called before the first of each run for one kernel and device. An empty
  /// `device` stands for all.
  void each_portable_winner(const std::string& kernel, const std::string& device,
                            const std::function<void(const GroupHead&)>& begin,
                            const std::function<void(const PortableWinner&)>& use) const;

  /// Also forgets all but the last `kept_jobs` of those that have ended; their results stay.
  RowId add_job(const JobInfo& job, const JobRequest& request);
  void update_job(const JobInfo& job);
  void count_resume(RowId job);
  [[nodiscard]] std::optional<JobInfo> job(RowId id) const;
  /// Newest first.
  [[nodiscard]] std::vector<JobInfo> jobs() const;
  /// Oldest first.
  [[nodiscard]] std::vector<UnfinishedJob> unfinished_jobs() const;

  RowId add_schedule(const ScheduleInfo& schedule, std::int64_t next_run_ms);
  void set_next_run(RowId schedule, std::int64_t next_run_ms);
  void remove_schedule(RowId id);
  [[nodiscard]] std::vector<StoredSchedule> schedules() const;
  [[nodiscard]] std::uint64_t schedule_count() const;

  [[nodiscard]] std::optional<bool> is_switched_on(const std::string& name) const;
  void set_switch(const std::string& name, bool on);

  /// Adds to the counts of the same kernel, contract, device and size range. Beyond the limits,
  /// the rows that were heard of longest ago go.
  void add_demand(const std::vector<Demand>& heard);
  /// By kernel, device and size.
  [[nodiscard]] std::vector<Demand> demand() const;
  [[nodiscard]] std::vector<LaunchTotal> launch_totals() const;

 private:
  friend class WinnerImport;

  explicit Store(OpenDatabase opened);

  RowId device_id(const DeviceModel& model);
  /// Gives the hashes of `spec` to the version that format 1 stored for the same build, if any.
  void upgrade_version(const KernelSpec& spec);
  /// For a spec of format 1, that of the same build under this release's hashes, if it is known.
  [[nodiscard]] KernelSpec upgraded_spec(const KernelSpec& spec) const;
  [[nodiscard]] Result without_banned_rewrites(RowId sweep, Result result) const;
  RowId insert_result(RowId sweep, const Result& found,
                      const std::vector<Measurement>& measurements, UnixTime finished);

  sqlite::Connection db_;
  std::string notice_;
  // Counting reads every winner, and anyone may ask for the status at any rate.
  mutable StoreCounts counts_;
  mutable std::optional<std::int64_t> counted_at_;
};

}  // namespace gridtune
