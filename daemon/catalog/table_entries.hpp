// Makes the entries of a table from the store's winners.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "client/formats/table/table.hpp"
#include "db/store.hpp"

namespace gridtune {

/// The entries of the published table, kept so that only changed kernels are read again. A copy
/// shares the entries themselves, and may go to another thread.
class TableContents {
 public:
  void read(const Store& store, const std::string& kernel);
  void write(const std::string& path) const;

 private:
  std::map<std::string, std::shared_ptr<const TableEntry>> entries_;
};

/// Makes an entry with the cubins that the sections' variants name. A cubin is named by its hash,
/// so one that the `earlier` entry has is not read from the store again.
TableEntry table_entry(const Store& store, const std::string& kernel,
                       std::vector<TableSection> sections, const TableEntry& earlier = {});

}  // namespace gridtune
