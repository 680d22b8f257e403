#include "exchange.hpp"

#include <algorithm>
#include <set>

#include "checks.hpp"
#include "lookups.hpp"
#include "recording_file.hpp"
#include "table_entries.hpp"
#include "winners_file.hpp"

namespace gridtune {
namespace {

struct Cargo {
  std::vector<PortableWinner> winners;
  Recording recording;
  std::vector<std::string> notes;
};

std::vector<PortableWinner> gather_winners(const Store& store, const ExportRequest& request) {
  const bool named = !request.kernels.empty();
  const std::vector<std::string> names = named ? request.kernels : store.known_kernels();
  const std::string where = request.device.empty() ? "" : " on \"" + request.device + "\"";
  std::vector<PortableWinner> all;
  for (const std::string& name : std::set(names.begin(), names.end())) {
    std::vector<PortableWinner> winners = store.portable_winners(name);
    std::erase_if(winners, [&request](const PortableWinner& winner) {
      return !request.device.empty() && winner.result.device != request.device;
    });
    if (named && winners.empty()) {
      throw Error("{0} has no winners{1}; run `gridtune tune {0}`",
                  find_kernel(store, name).spec.name, where);
    }
    std::ranges::move(winners, std::back_inserter(all));
  }
  if (all.empty()) {
    throw Error("there are no winners{}; run `gridtune tune`", where);
  }
  return all;
}

Cargo gather(const Store& store, ExportRequest request) {
  if (request.recording_only) {
    return {.recording = gather_recording(store, request)};
  }
  Cargo cargo{gather_winners(store, request)};
  std::set<std::string> kernels;
  std::set<std::string> devices;
  for (std::set<std::string> seen; const PortableWinner& winner : cargo.winners) {
    const std::string& name = winner.spec.name;
    if (const auto version =
            seen.insert(name).second ? store.current_version(name) : std::nullopt) {
      for (const ExhaustiveResult& result : store.exhaustive_results(version->id)) {
        if (const std::string& device = result.target.device.model.name;
            request.device.empty() || request.device == device) {
          kernels.insert(name);
          devices.insert(device);
        }
      }
    }
  }
  if (devices.size() == 1) {
    request.kernels = {kernels.begin(), kernels.end()};
    cargo.recording = gather_recording(store, request);
  } else if (!devices.empty()) {
    cargo.notes.push_back(fmt::format("It holds no recording: choose one of {} with --device.",
                                      name_list({devices.begin(), devices.end()})));
  }
  return cargo;
}

ExportReport write(const OpenFile& file, const Cargo& cargo) {
  ExportReport report{.path = file.path(), .winners = cargo.winners.size(), .notes = cargo.notes};
  std::set<std::string> kernels;
  std::set<std::string> devices;
  for (const PortableWinner& winner : cargo.winners) {
    kernels.insert(winner.spec.name);
    devices.insert(winner.result.device);
  }
  for (const RecordedKernel& kernel : cargo.recording.kernels) {
    kernels.insert(kernel.spec.name);
    devices.insert(kernel.target.device.model.name);
    report.sizes += kernel.sizes.size();
    for (const RecordedSize& size : kernel.sizes) {
      report.measurements += size.measurements.size();
    }
  }
  report.kernels = {kernels.begin(), kernels.end()};
  report.device = name_list({devices.begin(), devices.end()});
  report.bytes = cargo.winners.empty() ? write_recording(file, cargo.recording)
                                       : write_winners(file, cargo.winners, cargo.recording);
  return report;
}

std::uint64_t& count_of(Merge merge, ImportReport& report) {
  switch (merge) {
    case Merge::imported:
      return report.imported;
    case Merge::unchanged:
      return report.unchanged;
    case Merge::superseded:
      return report.superseded;
    default:
      return report.pinned;
  }
}

}  // namespace

void Exchange::export_results(const ExportRequest& request, const OpenFile& file,
                              Reply<ExportReport> reply) {
  errands_.run<ExportReport>(
      [file, cargo = gather(store_, request)](const Cancellation&) { return write(file, cargo); },
      std::move(reply));
}

void Exchange::export_table(const ExportRequest& request, const OpenFile& file,
                            Reply<ExportReport> reply) {
  errands_.run<ExportReport>([file, entries = gather_table(store_, request)](
                                 const Cancellation&) { return write_table(file, entries); },
                             std::move(reply));
}

void Exchange::import_results(const std::vector<OpenFile>& files,
                              std::function<void(const OpenFile&)> vet, Reply<ImportReport> reply) {
  using Winners = std::vector<PortableWinner>;
  errands_.run<Winners>(
      [files, vet = std::move(vet)](const Cancellation&) {
        Winners all;
        for (const OpenFile& file : files) {
          Winners winners = read_winners(file);
          if (std::ranges::any_of(winners,
                                  [](const auto& each) { return !each.modules.empty(); })) {
            vet(file);
          }
          std::ranges::move(winners, std::back_inserter(all));
        }
        return all;
      },
      [this, reply = std::move(reply)](const Answer<Winners>& winners) {
        reply(Answer<ImportReport>::of([&] { return merge(winners.get()); }));
      });
}

ImportReport Exchange::merge(const std::vector<PortableWinner>& winners) {
  std::set<std::string> kernels;
  for (const PortableWinner& winner : winners) {
    kernels.insert(winner.spec.name);
  }
  ImportReport report{{kernels.begin(), kernels.end()}};
  publisher_.commit(store_, report.kernels, [&] {
    for (const PortableWinner& winner : winners) {
      ++count_of(store_.import_winner(winner, host_.unix_time()), report);
    }
  });
  std::set<std::string> other_builds;
  for (const PortableWinner& winner : winners) {
    if (!winner.target.device.model.replayed() && !store_.is_live(winner.spec)) {
      other_builds.insert(winner.spec.name);
    }
  }
  if (!other_builds.empty()) {
    report.notes.push_back(
        fmt::format("Winners of {} are for another build than the one here. They are kept, and "
                    "served once that build is added.",
                    name_list({other_builds.begin(), other_builds.end()})));
  }
  host_.log(LogLevel::info,
            fmt::format("imported {} winners of {}", report.imported, name_list(report.kernels)));
  return report;
}

}  // namespace gridtune
