#include "service.hpp"

#include <unistd.h>

#include <filesystem>

#include "checks.hpp"
#include "lookups.hpp"
#include "recording_file.hpp"
#include "table_entries.hpp"

namespace gridtune {
namespace {

ExportReport write_export(const std::string& path, const Recording& recording) {
  ExportReport report{path, recording.kernels.front().target.device.model.name};
  for (const RecordedKernel& kernel : recording.kernels) {
    report.kernels.push_back(kernel.spec.name);
    report.sizes += kernel.sizes.size();
    for (const RecordedSize& size : kernel.sizes) {
      report.measurements += size.measurements.size();
    }
  }
  report.bytes = write_recording(path, recording);
  return report;
}

void refuse_own_file(const std::string& path, const Locations& locations) {
  for (const std::string& own : {locations.database(), locations.database() + "-wal",
                                 locations.table(), locations.lock(), locations.settings}) {
    if (std::error_code missing; std::filesystem::equivalent(path, own, missing)) {
      throw Error("cannot write {}: it is one of the daemon's own files", path);
    }
  }
}

}  // namespace

Service::Service(Host& host, const Locations& locations)
    : host_(host),
      locations_(locations),
      started_(host.unix_time()),
      store_(locations.database()),
      publisher_(host, store_, locations),
      errands_(host),
      plugins_(host, store_, publisher_, errands_, locations),
      jobs_(host, store_, publisher_, plugins_),
      scheduler_(host, store_, plugins_, jobs_),
      demand_(host, store_) {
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

JobInfo Service::tune(const TuneRequest& request, JobWatcher watcher) {
  return jobs_.submit(plan_tune(request, store_, plugins_), std::move(watcher));
}

void Service::replay(const ReplayRequest& request, JobWatcher watcher, Reply<JobInfo> queued) {
  check_absolute(request.path);
  errands_.run<Recording>(
      [path = request.path](const Cancellation&) { return read_recording(path); },
      [this, request, watcher = std::move(watcher),
       queued = std::move(queued)](const Answer<Recording>& recording) {
        queued(Answer<JobInfo>::of(
            [&] { return jobs_.submit(plan_replay(request, recording.share()), watcher); }));
      });
}

void Service::export_recording(const ExportRequest& request, Reply<ExportReport> reply) {
  check_absolute(request.path);
  refuse_own_file(request.path, locations_);
  errands_.run<ExportReport>([path = request.path, recording = gather_recording(store_, request)](
                                 const Cancellation&) { return write_export(path, recording); },
                             std::move(reply));
}

void Service::export_table(const ExportRequest& request, Reply<ExportReport> reply) {
  check_absolute(request.path);
  refuse_own_file(request.path, locations_);
  errands_.run<ExportReport>([path = request.path, entries = gather_table(store_, request)](
                                 const Cancellation&) { return write_table(path, entries); },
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
