// A nightly backup must not destroy the last good one after the daemon has lost its data.
#pragma once

#include <functional>
#include <string>

#include "client/protocol/backup_messages.hpp"
#include "client/system/files/output_file.hpp"

namespace gridtune::cli {

using CompareBackups = std::function<BackupLoss(const OpenFile& older, const OpenFile& newer)>;

/// Call this before the finished `backup` is committed. It throws if an empty backup would replace
/// one that is not empty. If anything else would be lost, it moves the older backup aside and
/// returns its new name; otherwise it returns an empty string.
std::string protect_older_backup(const OutputFile& backup, const CompareBackups& compare);

}  // namespace gridtune::cli
