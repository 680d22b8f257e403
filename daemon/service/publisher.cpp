#include "publisher.hpp"

#include <filesystem>

#include "table_entries.hpp"
#include "whole_file.hpp"

namespace gridtune {
namespace {

/// Sizes can finish milliseconds apart, each table costs a sync, and clients look every 50 ms.
constexpr std::chrono::milliseconds gathering_time{20};

}  // namespace

Publisher::Publisher(Host& host, const Store& store, const Locations& locations)
    : host_(host), store_(store), path_(locations.table()) {
  remove_partial_files(path_);
  all_changed();
  const bool awaits_restore = store_.is_new() && has_set_aside_database(locations.database());
  due_ = !awaits_restore || !std::filesystem::exists(path_);
  flush_or_log();
}

void Publisher::changed(const std::string& kernel) {
  changed_.insert(kernel);
  due_ = true;
  if (!std::exchange(timer_set_, true)) {
    host_.post_after(gathering_time, [this] {
      timer_set_ = false;
      flush_or_log();
    });
  }
}

void Publisher::all_changed() {
  const std::vector<std::string> kernels = store_.known_kernels();
  changed_ = {kernels.begin(), kernels.end()};
  entries_.clear();
  due_ = true;
}

void Publisher::flush() {
  if (!due_) {
    return;
  }
  for (const std::string& name : changed_) {
    if (const auto kernel = store_.kernel(name); kernel && !kernel->devices.empty()) {
      entries_[name] = table_entry(*kernel);
    } else {
      entries_.erase(name);
    }
  }
  changed_.clear();
  std::vector<TableEntry> entries;
  entries.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) {
    entries.push_back(entry);
  }
  replace_file(path_, encode_table(entries));
  due_ = false;
}

void Publisher::flush_or_log() {
  try {
    flush();
  } catch (const std::exception& error) {
    host_.log(LogLevel::error, error.what());
  }
}

}  // namespace gridtune
