// `gridtune export --table`: a table to ship with an application that runs without a daemon.
#pragma once

#include "client/system/files/whole_file.hpp"
#include "db/store.hpp"

namespace gridtune {

/// Writes the winners on real devices. Throws if there are none, or none for a named kernel.
ExportReport write_table(const Store& store, const ExportRequest& request, const OpenFile& file);

}  // namespace gridtune
