// Writes an export from the store, one winner and one recorded size at a time.
#pragma once

#include "client/system/files/whole_file.hpp"
#include "daemon/host/cancellation.hpp"
#include "db/store.hpp"

namespace gridtune {

/// Writes the served winners, and a recording: the exhaustive results of current kernel versions on
/// one real device, the latest for each size, in the cache mode that each kernel was last swept in.
ExportReport write_export(const Store& store, const ExportRequest& request, const OpenFile& file,
                          const Cancellation& cancellation);

}  // namespace gridtune
