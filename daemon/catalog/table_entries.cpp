#include "daemon/catalog/table_entries.hpp"

#include "client/system/files/whole_file.hpp"

namespace gridtune {

TableEntry table_entry(const Store& store, const std::string& kernel,
                       std::vector<TableSection> sections, const TableEntry& earlier) {
  TableEntry entry{kernel, std::move(sections)};
  for (const TableSection& section : entry.sections) {
    for (const TableVariant& variant : section.variants) {
      if (std::string& cubin = entry.cubins[variant.module]; cubin.empty()) {
        const auto known = earlier.cubins.find(variant.module);
        cubin = known != earlier.cubins.end() && !known->second.empty()
                    ? known->second
                    : store.module(variant.module);
      }
    }
  }
  return entry;
}

void TableContents::read(const Store& store, const std::string& kernel) {
  if (std::vector<TableSection> sections = store.table_sections(kernel); sections.empty()) {
    entries_.erase(kernel);
  } else {
    const TableEntry none;
    const auto earlier = entries_.find(kernel);
    entries_[kernel] = std::make_shared<const TableEntry>(table_entry(
        store, kernel, std::move(sections), earlier != entries_.end() ? *earlier->second : none));
  }
}

void TableContents::write(const std::string& path) const {
  std::vector<TableEntry> entries;
  entries.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) {
    entries.push_back(*entry);
  }
  replace_file(path, encode_table(entries));
}

}  // namespace gridtune
