#include "daemon/server/service.hpp"

#include <unistd.h>

#include <filesystem>

#include "client/model/add_once.hpp"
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
      inventory_(host_, store_),
      jobs_(host_, store_, publisher_, plugins_, inventory_),
      scheduler_(host_, store_, plugins_, jobs_),
      control_(host_, store_, publisher_),
      demand_(host_, store_, [this] { autotuner_.wake_within({}); }),
      autotuner_(host_, store_, plugins_, jobs_, inventory_, demand_),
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
    inventory_.ask([](const auto&) {});  // The driver may have changed since they were tuned.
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

void Service::plan_files(TuneRequest sweep, const std::vector<OpenFile>& files,
                         Reply<FilesPlan> reply) {
  // Planned within the registering transaction, so that a refusal leaves nothing registered.
  const auto plan = std::make_shared<JobPlan>();
  plugins_.add_all(
      files,
      [this, plan, sweep = std::move(sweep)](const std::vector<PluginInfo>& added) mutable {
        for (const PluginInfo& plugin : added) {
          for (const std::string& kernel : plugin.kernels) {
            add_once(sweep.kernels, kernel);
          }
        }
        *plan = plan_tune(sweep, store_, plugins_);
      },
      [plan, reply = std::move(reply)](const Answer<std::vector<PluginInfo>>& added) {
        JobPlan job = std::move(*plan);  // so that a refusal unpins the copies
        reply(Answer<FilesPlan>::of([&] { return FilesPlan{added.get(), std::move(job)}; }));
      });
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

void Service::dry_run(const DryRunRequest& request, const std::vector<OpenFile>& files,
                      Reply<std::vector<PlannedKernel>> reply) {
  using Kernels = std::vector<PlannedKernel>;
  if (files.empty()) {
    throw UsageError("a survey needs plugins or a recording");
  }
  if (request.replay) {
    background_.run<Kernels>(
        [request, file = files.front()](const Cancellation&) {
          return planned_kernels(plan_replay({file.path(), request.kernels}, file), {}, {});
        },
        std::move(reply));
    return;
  }
  plugins_.inspect(files, [this, request, reply = std::move(reply)](
                              const Answer<std::vector<LoosePlugin>>& loose) {
    reply(Answer<Kernels>::of([&] {
      return planned_kernels(plan_check({.sizes = request.sizes}, loose.get(), store_, plugins_),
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
    inventory_.stop();
    demand_.flush();
    scheduler_.stop();
    background_.cancel();
    jobs_.close();
  });
}

}  // namespace gridtune
