// From the store's winners to a table: the published one, or a frozen one to ship.
#pragma once

#include <string>
#include <vector>

#include "store.hpp"
#include "table.hpp"
#include "whole_file.hpp"

namespace gridtune {

TableEntry table_entry(const KernelInfo& kernel, const Store& store);

/// The winners on real devices. Throws if there are none, or none for a kernel that is named.
std::vector<TableEntry> gather_table(const Store& store, const ExportRequest& request);

ExportReport write_table(const OpenFile& file, const std::vector<TableEntry>& entries);

}  // namespace gridtune
