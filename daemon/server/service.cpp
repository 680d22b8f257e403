#include "daemon/server/service.hpp"

#include <unistd.h>

#include <filesystem>

#include "daemon/catalog/plugin_files.hpp"
#include "daemon/catalog/validation.hpp"

namespace gridtune {
namespace {

/// A sweep changes what is served many times a second.
constexpr std::chrono::seconds settling_time{1};

bool has_served(const Locations& locations) {
  return std::filesystem::exists(locations.table()) || has_plugin_copies(locations.plugins());
}

}  // namespace

Service::Service(Host& host, const Locations& locations, const ServiceSettings& settings)
    : gate_(host, [this] { status_at_closing_ = status(); }),
      memory_(host),
      locations_(locations),
      started_(host.unix_time()),
      store_(locations.database(), has_served(locations)),
      publisher_(host_, store_, locations),
      background_(host_),
      plugins_(host_, store_, publisher_, background_, locations),
      roster_(host_, store_),
      jobs_(host_, store_, publisher_, plugins_, roster_),
      scheduler_(host_, store_, plugins_, jobs_),
      control_(host_, store_, publisher_),
      demand_(host_, store_, [this] { autotuner_.wake_within({}); }),
      autotuner_(host_, store_, plugins_, jobs_, roster_, demand_),
      exchange_(gate_, store_, publisher_),
      backups_(host_, store_, publisher_, background_, plugins_, jobs_, scheduler_, locations),
      retention_(host_, store_),
      watch_(host_, store_, plugins_) {
  if (!store_.notice().empty()) {
    host_.log(LogLevel::error, store_.notice());
  }
  publisher_.on_change([this] { autotuner_.wake_within(settling_time); });
  configure(settings);
  if (store_.has_measured_winners()) {
    roster_.ask([](const auto&) {});  // The driver may have changed since they were tuned.
  }
  jobs_.resume();
  scheduler_.start();
}

void Service::configure(const ServiceSettings& settings) {
  gate_.run(StoreAccess::writes, [this, settings] {
    retention_.keep_for(settings.keep_measurements);
    autotuner_.configure(settings.machine_wide, settings.auto_memory);
    watch_.configure(settings.plugin_folders, settings.vet_plugin);
  });
}

Status Service::status() const {
  if (!gate_.allows(StoreAccess::reads)) {
    return status_at_closing_;
  }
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
          .jobs = jobs_.active(),
          .automatic = autotuner_.is_on()};
}

void Service::probe(const std::string& gpu, Reply<Probe> reply) {
  check_gpu_name(gpu);
  background_.run_in_worker<Probe>(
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
  background_.run<JobPlan>(
      [request, file](const Cancellation&) { return plan_replay(request, file); },
      [this, watcher = std::move(watcher),
       queued = std::move(queued)](const Answer<JobPlan>& plan) {
        queued(Answer<JobInfo>::of([&] { return jobs_.submit(plan.get(), watcher); }));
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

void Service::survey(const SurveyRequest& request, const std::vector<OpenFile>& files,
                     Reply<std::vector<SurveyedKernel>> reply) {
  using Kernels = std::vector<SurveyedKernel>;
  if (files.empty()) {
    throw UsageError("a survey needs plugins or a recording");
  }
  if (request.replay) {
    background_.run<Kernels>(
        [request, file = files.front()](const Cancellation&) {
          return surveyed(plan_replay({file.path(), request.kernels}, file), {}, {});
        },
        std::move(reply));
    return;
  }
  plugins_.inspect(files, [this, request, reply = std::move(reply)](
                              const Answer<std::vector<LoosePlugin>>& loose) {
    reply(Answer<Kernels>::of([&] {
      return surveyed(plan_check({.sizes = request.sizes}, loose.get(), store_, plugins_),
                      loose.get(), request.kernels);
    }));
  });
}

void Service::report_lost_database() {
  if (!std::exchange(notice_reported_, true) && !store_.notice().empty()) {
    throw Error("{}", store_.notice());
  }
}

bool Service::has_duties() const {
  return store_.schedule_count() != 0 || autotuner_.is_on() || watch_.is_watching();
}

void Service::stop() {
  exchange_.cancel();
  gate_.run(StoreAccess::writes, [this] {
    autotuner_.stop();
    watch_.stop();
    roster_.stop();
    demand_.flush();
    scheduler_.stop();
    background_.cancel();
    jobs_.close();
  });
}

}  // namespace gridtune
