#include "daemon/exchange/export_writer.hpp"

#include <algorithm>
#include <tuple>

#include "daemon/catalog/lookups.hpp"
#include "daemon/catalog/publisher.hpp"
#include "daemon/catalog/validation.hpp"
#include "daemon/exchange/recording_file.hpp"
#include "daemon/exchange/winners_file.hpp"

namespace gridtune {
namespace {

using Names = std::set<std::string>;

std::string listed(const Names& names) { return name_list({names.begin(), names.end()}); }

/// Chooses the kernels that an export of winners covers, and words the errors and notes for those
/// that have none.
class ExportScope {
 public:
  /// `any_device` follows "no winners" in an error if the request names no device. Throws if a
  /// named kernel is unknown.
  ExportScope(const Store& store, const ExportRequest& request, const char* any_device)
      : store_(store),
        request_(request),
        where_(request.device.empty() ? any_device : " on \"" + request.device + "\"") {
    for (const std::string& name : request.kernels) {
      require_known(store, name);
    }
    const std::vector<std::string> names =
        request.kernels.empty() ? store.known_kernels() : request.kernels;
    kernels_ = {names.begin(), names.end()};
  }

  [[nodiscard]] const std::set<std::string>& kernels() const { return kernels_; }
  /// Call this for each of the kernels. Throws if one that the request names has no winners.
  void note(const std::string& kernel, bool has_winners) {
    const std::uint64_t suspended = store_.suspended_count(kernel, request_.device);
    if (!has_winners && !request_.kernels.empty()) {
      throw suspended != 0
          ? all_suspended(kernel)
          : Error("{0} has no winners{1}; run `gridtune tune {0}`", kernel, where_);
    }
    has_winners_ = has_winners_ || has_winners;
    if (suspended != 0) {
      suspended_ += suspended;
      suspended_kernels_.push_back(kernel);
    }
  }

  /// Throws if no kernel had winners. Returns the export's notes.
  [[nodiscard]] std::vector<std::string> finish() const {
    if (!has_winners_) {
      throw suspended_ != 0 ? Error("all winners{} are suspended: they are {}", where_,
                                    until_checked(suspended_kernels_))
                            : Error("there are no winners{}; run `gridtune tune`", where_);
    }
    if (suspended_ == 0) {
      return {};
    }
    return {fmt::format("It leaves out {} of {}: suspended winners are {}.",
                        winners_words(suspended_), name_list(suspended_kernels_),
                        until_checked(suspended_kernels_))};
  }

 private:
  const Store& store_;
  const ExportRequest& request_;
  std::string where_;
  std::set<std::string> kernels_;
  bool has_winners_ = false;
  std::uint64_t suspended_ = 0;
  std::vector<std::string> suspended_kernels_;
};

class ExportWriter {
 public:
  ExportWriter(const Store& store, const ExportRequest& request, const OpenFile& file,
               const Cancellation& cancellation)
      : store_(store),
        request_(request),
        cancellation_(cancellation),
        document_(file),
        report_{.path = file.path()} {}

  ExportReport write() {
    request_.recording_only ? write_only_recording() : write_all();
    if (report_.measurements > max_replayed_measurements) {
      report_.notes.push_back(fmt::format(
          "`gridtune replay` takes at most {} measurements; to replay, export fewer kernels.",
          max_replayed_measurements));
    }
    report_.kernels = {kernels_.begin(), kernels_.end()};
    report_.device = listed(devices_);
    report_.bytes = document_.finish();
    return std::move(report_);
  }

 private:
  /// The kernels that have exhaustive results, and the devices that those are from.
  struct Recordable {
    Names kernels;
    Names devices;
  };

  void write_all() {
    write_winners();
    const Recordable found = find_recordable(kernels_);
    if (found.devices.size() == 1) {
      write_recording(found.kernels);
    } else if (!found.devices.empty()) {
      report_.notes.push_back(fmt::format("It holds no recording: choose one of {} with --device.",
                                          listed(found.devices)));
    }
  }

  void write_winners() {
    ExportScope scope{store_, request_, ""};
    WinnersWriter writer{document_};
    for (const std::string& name : scope.kernels()) {
      const auto begin = [&](const GroupHead& head) {
        writer.begin(head);
        kernels_.insert(name);
        devices_.insert(head.target.device.model.name);
      };
      store_.each_portable_winner(name, request_.device, begin, [&](const PortableWinner& winner) {
        cancellation_.throw_if_requested();
        writer.add(winner);
        ++report_.winners;
      });
      scope.note(name, kernels_.contains(name));
    }
    report_.notes = scope.finish();
    writer.finish(store_);
  }

  void write_only_recording() {
    const std::vector<std::string>& named = request_.kernels;
    const std::vector<std::string> names = named.empty() ? store_.registered_kernels() : named;
    const std::string where = request_.device.empty() ? "a GPU" : "\"" + request_.device + "\"";
    const Recordable found = find_recordable({names.begin(), names.end()});
    for (const std::string& name : named) {
      require_known(store_, name);
      if (!found.kernels.contains(name)) {
        throw Error("{0} has no exhaustive results from {1}; run `gridtune tune {0} --exhaustive`",
                    name, where);
      }
    }
    if (found.kernels.empty()) {
      throw Error("there are no exhaustive results from {}; run `gridtune tune --exhaustive`",
                  where);
    }
    if (found.devices.size() > 1) {
      throw Error("there are exhaustive results from {}; choose one with --device",
                  listed(found.devices));
    }
    write_recording(found.kernels);
  }

  [[nodiscard]] std::vector<ExhaustiveResult> results_of(RowId version) const {
    std::vector<ExhaustiveResult> results = store_.exhaustive_results(version);
    std::erase_if(results, [this](const ExhaustiveResult& result) {
      return !request_.device.empty() && result.device.name != request_.device;
    });
    return results;
  }

  [[nodiscard]] Recordable find_recordable(const Names& names) const {
    Recordable found;
    for (const std::string& name : names) {
      if (const auto version = store_.current_version(name)) {
        for (const ExhaustiveResult& result : results_of(version->id)) {
          found.kernels.insert(name);
          found.devices.insert(result.device.name);
        }
      }
    }
    return found;
  }

  void write_recording(const Names& names) {
    for (const std::string& name : names) {
      const KernelVersion version = store_.current_version(name).value();
      std::vector<ExhaustiveResult> results = results_of(version.id);
      const ExhaustiveResult newest = results.front();
      std::erase_if(results, [&newest](const ExhaustiveResult& result) {
        return result.cache != newest.cache || result.device != newest.device;
      });
      std::ranges::sort(results, {}, [](const ExhaustiveResult& each) {
        return std::tie(each.size.x, each.size.y, each.size.z);
      });
      begin_recorded_kernel(document_, {version.spec, store_.target_of(newest.id), newest.cache});
      for (const ExhaustiveResult& result : results) {
        cancellation_.throw_if_requested();
        const RecordedSize recorded{result.size, store_.measurements(result.id)};
        add_recorded_size(document_, recorded);
        ++report_.sizes;
        report_.measurements += recorded.measurements.size();
      }
      kernels_.insert(name);
      devices_.insert(newest.device.name);
    }
  }

  const Store& store_;
  const ExportRequest& request_;
  const Cancellation& cancellation_;
  DocumentWriter document_;
  ExportReport report_;
  Names kernels_;
  Names devices_;
};

}  // namespace

ExportReport write_export(const Store& store, const ExportRequest& request, const OpenFile& file,
                          const Cancellation& cancellation) {
  return ExportWriter{store, request, file, cancellation}.write();
}

ExportReport write_table(const Store& store, const ExportRequest& request, const OpenFile& file,
                         const Cancellation& /*cancellation*/) {
  ExportScope scope{store, request, " on a GPU"};
  std::vector<TableEntry> entries;
  for (const std::string& name : scope.kernels()) {
    std::vector<TableSection> sections = store.table_sections(name);
    std::erase_if(sections, [&request](const TableSection& section) {
      return request.device.empty() ? section.device.replayed()
                                    : section.device.name != request.device;
    });
    // Sections are sorted so that equal winners give equal bytes, whichever came first.
    std::ranges::sort(sections, {}, [](const TableSection& section) {
      return std::tie(section.device.name, section.device.sm_count, section.contract_hash);
    });
    scope.note(name, !sections.empty());
    if (!sections.empty()) {
      entries.push_back(table_entry(store, name, std::move(sections)));
    }
  }
  ExportReport report{.path = file.path(), .notes = scope.finish()};
  const std::string bytes = encode_table(entries);
  file.write(bytes);
  report.bytes = bytes.size();
  std::set<std::string> devices;
  for (const TableEntry& entry : entries) {
    report.kernels.push_back(entry.kernel);
    for (const TableSection& section : entry.sections) {
      devices.insert(section.device.name);
      report.winners += section.winners.size();
    }
  }
  report.device = name_list({devices.begin(), devices.end()});
  return report;
}

std::string until_checked(const std::vector<std::string>& kernels) {
  return fmt::format("not served until `gridtune check {}` has verified them",
                     kernels.size() == 1 ? kernels.front() : "KERNEL");
}

std::string winners_words(std::uint64_t count) {
  return fmt::format("{} winner{}", count, count == 1 ? "" : "s");
}

}  // namespace gridtune
