// From the store's winners to a table: the published one, or a frozen one to ship.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "store.hpp"
#include "table.hpp"
#include "whole_file.hpp"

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

/// The winners on real devices. Throws if there are none, or none for a kernel that is named.
ExportReport write_table(const Store& store, const ExportRequest& request, const OpenFile& file);

}  // namespace gridtune
