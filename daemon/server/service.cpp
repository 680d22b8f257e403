#include "daemon/server/service.hpp"

#include <unistd.h>

#include <filesystem>

#include "daemon/catalog/plugin_files.hpp"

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
  remove_partial_files(locations_.calls());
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
