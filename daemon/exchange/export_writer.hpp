// Writes an export from the store, one winner and one recorded size at a time.
#pragma once

#include <string>
#include <vector>

#include "client/system/files/whole_file.hpp"
#include "daemon/host/cancellation.hpp"
#include "db/store.hpp"

namespace gridtune {

/// Writes the served winners, and a recording: the exhaustive results of current kernel versions on
/// one real device, the latest for each size, in the cache mode that each kernel was last swept in.
ExportReport write_export(const Store& store, const ExportRequest& request, const OpenFile& file,
                          const Cancellation& cancellation);

/// Writes a table to ship with an application that runs without a daemon: the winners on real
/// devices. Throws if there are none, or none for a named kernel.
ExportReport write_table(const Store& store, const ExportRequest& request, const OpenFile& file,
                         const Cancellation& /*cancellation*/);

/// Words such as "not served until `gridtune check dot` has verified them".
std::string until_checked(const std::vector<std::string>& kernels);

/// Returns "1 winner" or "3 winners".
std::string winners_words(std::uint64_t count);

}  // namespace gridtune
