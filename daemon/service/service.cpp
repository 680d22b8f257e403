#include "service.hpp"

#include <unistd.h>

#include <filesystem>

#include "checks.hpp"
#include "lookups.hpp"
#include "recording_file.hpp"
#include "table_entries.hpp"

namespace gridtune {
namespace {

ExportReport write_export(const OpenFile& file, const Recording& recording) {
  ExportReport report{file.path(), recording.kernels.front().target.device.model.name};
  for (const RecordedKernel& kernel : recording.kernels) {
    report.kernels.push_back(kernel.spec.name);
    report.sizes += kernel.sizes.size();
    for (const RecordedSize& size : kernel.sizes) {
      report.measurements += size.measurements.size();
    }
  }
  report.bytes = write_recording(file, recording);
  return report;
}

}  // namespace

Service::Service(Host& host, const Locations& locations,
                 std::optional<std::chrono::milliseconds> keep_measurements)
    : host_(host),
      locations_(locations),
      started_(host.unix_time()),
      store_(locations.database(), std::filesystem::exists(locations.table())),
      publisher_(host, store_, locations),
      errands_(host),
      plugins_(host, store_, publisher_, errands_, locations),
      jobs_(host, store_, publisher_, plugins_),
      scheduler_(host, store_, plugins_, jobs_),
      control_(host, store_, publisher_),
      demand_(host, store_),
      backups_(host, store_, publisher_, errands_, plugins_, jobs_, scheduler_, locations),
      retention_(host, store_, keep_measurements) {
  if (!store_.notice().empty()) {
    host_.log(LogLevel::error, store_.notice());
  }
  jobs_.resume();
  scheduler_.start();
}

Status Service::status() const {
  const StoreCounts counts = store_.counts();
  return {.version = GRIDTUNE_VERSION,
          .pid = ::getpid(),
          .started = started_,
          .socket = locations_.socket,
          .database = locations_.database(),
          .table = locations_.table(),
          .log = locations_.log(),
          .plugins = counts.plugins,
          .kernels = counts.kernels,
          .winners = counts.winners,
          .schedules = counts.schedules,
          .workers = host_.worker_pids(),
          .jobs = jobs_.active()};
}

void Service::probe(const std::string& gpu, Reply<Probe> reply) {
  check_gpu_name(gpu);
  errands_.run_in_worker<Probe>(
      gpu,
      [](Worker& worker, const Cancellation& cancellation) { return worker.probe(cancellation); },
      std::move(reply));
}

void Service::add_to_tune(const TuneRequest& sweep, const std::vector<OpenFile>& files,
                          Reply<std::vector<PluginInfo>> reply) {
  const auto could_run = [this, sweep](const std::vector<PluginInfo>& added) {
    TuneRequest whole = sweep;
    for (const PluginInfo& plugin : added) {
      whole.kernels.insert(whole.kernels.end(), plugin.kernels.begin(), plugin.kernels.end());
    }
    plan_tune(whole, store_, plugins_);
  };
  plugins_.add_all(files, could_run, std::move(reply));
}

JobInfo Service::tune(const TuneRequest& request, JobWatcher watcher) {
  return jobs_.submit(plan_tune(request, store_, plugins_), std::move(watcher));
}

void Service::replay(const ReplayRequest& request, const OpenFile& file, JobWatcher watcher,
                     Reply<JobInfo> queued) {
  errands_.run<Recording>([file](const Cancellation&) { return read_recording(file); },
                          [this, request, watcher = std::move(watcher),
                           queued = std::move(queued)](const Answer<Recording>& recording) {
                            queued(Answer<JobInfo>::of([&] {
                              return jobs_.submit(plan_replay(request, recording.share()), watcher);
                            }));
                          });
}

void Service::check(const CheckRequest& request, const std::vector<OpenFile>& files,
                    JobWatcher watcher, Reply<JobInfo> queued) {
  plugins_.inspect(files, [this, request, watcher = std::move(watcher), queued = std::move(queued)](
                              const Answer<std::vector<LoosePlugin>>& loose) {
    queued(Answer<JobInfo>::of(
        [&] { return jobs_.submit(plan_check(request, loose.get(), store_, plugins_), watcher); }));
  });
}

void Service::export_recording(const ExportRequest& request, const OpenFile& file,
                               Reply<ExportReport> reply) {
  errands_.run<ExportReport>([file, recording = gather_recording(store_, request)](
                                 const Cancellation&) { return write_export(file, recording); },
                             std::move(reply));
}

void Service::export_table(const ExportRequest& request, const OpenFile& file,
                           Reply<ExportReport> reply) {
  errands_.run<ExportReport>([file, entries = gather_table(store_, request)](
                                 const Cancellation&) { return write_table(file, entries); },
                             std::move(reply));
}

void Service::report_lost_database() {
  if (!std::exchange(notice_reported_, true) && !store_.notice().empty()) {
    throw Error("{}", store_.notice());
  }
}

void Service::stop() {
  demand_.flush();
  scheduler_.stop();
  errands_.cancel();
  jobs_.close();
}

}  // namespace gridtune
