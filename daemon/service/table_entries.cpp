#include "table_entries.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "add_once.hpp"
#include "checks.hpp"
#include "lookups.hpp"
#include "text.hpp"

namespace gridtune {

namespace {

std::uint32_t add_variant(const Variant& variant, TableSection& section) {
  TableVariant row{variant.contract, {}, variant.module, variant.function, variant.arguments};
  for (const auto& [name, value] : variant.parameters) {
    row.parameters.emplace_back(name, to_text(value));
  }
  add_once(section.variants, row);
  return static_cast<std::uint32_t>(std::ranges::find(section.variants, row) -
                                    section.variants.begin());
}

TableSection section_of(const KernelSpec& spec, const Served& served) {
  TableSection section{served.target.device.model, contract_hash(served.contract),
                       served.fingerprint, served.target.function};
  if (served.target.variant && !section.device.replayed()) {
    section.code_hash = spec.code_hash;
    add_variant(*served.target.variant, section);
  }
  for (const Result& winner : served.winners) {
    section.winners.push_back({winner.size, winner.range, winner.policy, winner.pinned,
                               winner.variant ? add_variant(*winner.variant, section) : 0});
  }
  return section;
}

}  // namespace

TableEntry table_entry(const KernelInfo& kernel, const Store& store) {
  TableEntry entry{kernel.spec.name};
  for (const Served& served : kernel.devices) {
    for (const TableVariant& variant :
         entry.sections.emplace_back(section_of(kernel.spec, served)).variants) {
      entry.cubins[variant.module] = store.module(variant.module);
    }
  }
  return entry;
}

std::vector<TableEntry> gather_table(const Store& store, const ExportRequest& request) {
  const bool named = !request.kernels.empty();
  const std::vector<std::string> names = named ? request.kernels : store.known_kernels();
  const std::string where = request.device.empty() ? "a GPU" : "\"" + request.device + "\"";
  std::vector<TableEntry> entries;
  for (const std::string& name : std::set(names.begin(), names.end())) {
    KernelInfo kernel = find_kernel(store, name);
    std::erase_if(kernel.devices, [&request](const Served& served) {
      const DeviceModel& model = served.target.device.model;
      return request.device.empty() ? model.replayed() : model.name != request.device;
    });
    TableEntry entry = table_entry(kernel, store);
    // So that equal winners give equal bytes, whichever came first.
    std::ranges::sort(entry.sections, {}, [](const TableSection& section) {
      return std::tie(section.device.name, section.device.sm_count, section.contract_hash);
    });
    if (!entry.sections.empty()) {
      entries.push_back(std::move(entry));
    } else if (named) {
      throw Error("{0} has no winners on {1}; run `gridtune tune {0}`", name, where);
    }
  }
  if (entries.empty()) {
    throw Error("there are no winners on {}; run `gridtune tune`", where);
  }
  return entries;
}

ExportReport write_table(const OpenFile& file, const std::vector<TableEntry>& entries) {
  const std::string bytes = encode_table(entries);
  file.write(bytes);
  ExportReport report{.path = file.path(), .bytes = bytes.size()};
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

}  // namespace gridtune
