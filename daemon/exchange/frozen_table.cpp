#include "daemon/exchange/frozen_table.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "daemon/catalog/table_entries.hpp"
#include "daemon/catalog/validation.hpp"
#include "daemon/exchange/export_scope.hpp"

namespace gridtune {

ExportReport write_table(const Store& store, const ExportRequest& request, const OpenFile& file) {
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

}  // namespace gridtune
