#include "publisher.hpp"

#include <filesystem>

#include "table_entries.hpp"
#include "whole_file.hpp"

namespace gridtune {
namespace {

/// Sizes can finish milliseconds apart, each table costs a sync, and clients look every 50 ms.
constexpr std::chrono::milliseconds gathering_time{20};

void write_entries(const std::string& path,
                   const std::vector<std::shared_ptr<const TableEntry>>& shared) {
  std::vector<TableEntry> entries;
  entries.reserve(shared.size());
  for (const auto& entry : shared) {
    entries.push_back(*entry);
  }
  replace_file(path, encode_table(entries));
}

}  // namespace

Publisher::Publisher(Host& host, const Store& store, const Locations& locations)
    : host_(host), store_(store), path_(locations.table()) {
  remove_partial_files(path_);
  all_changed();
  const bool awaits_restore = store_.is_new() && has_set_aside_database(locations.database());
  due_ = !awaits_restore || !std::filesystem::exists(path_);
  try {
    flush();
  } catch (const std::exception& error) {
    host_.log(LogLevel::error, error.what());
  }
}

void Publisher::changed(const std::string& kernel) {
  changed_.insert(kernel);
  due_ = true;
  set_timer();
  listener_();
}

void Publisher::all_changed() {
  const std::vector<std::string> kernels = store_.known_kernels();
  changed_ = {kernels.begin(), kernels.end()};
  entries_.clear();
  due_ = true;
  listener_();
}

void Publisher::flush() {
  end_writing();
  if (due_) {
    write_entries(path_, current_entries());
    due_ = false;
  }
}

/// Publishes before the commit, so that a table that cannot be written undoes the change.
void Publisher::commit(Store& store, const std::vector<std::string>& kernels,
                       const std::function<void()>& change) {
  bool made = false;
  const auto mark = [&] {
    for (const std::string& kernel : kernels) {
      changed(kernel);
    }
  };
  try {
    store.atomically([&] {
      change();
      made = true;
      mark();
      flush();
    });
  } catch (const std::exception&) {
    if (made) {
      mark();  // What was rolled back has been read.
    }
    throw;
  }
}

Publisher::Entries Publisher::current_entries() {
  for (const std::string& name : changed_) {
    if (const auto kernel = store_.kernel(name); kernel && !kernel->devices.empty()) {
      entries_[name] = std::make_shared<const TableEntry>(table_entry(*kernel, store_));
    } else {
      entries_.erase(name);
    }
  }
  changed_.clear();
  Entries entries;
  entries.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) {
    entries.push_back(entry);
  }
  return entries;
}

void Publisher::set_timer() {
  if (!std::exchange(timer_set_, true)) {
    host_.post_after(gathering_time, [this] {
      timer_set_ = false;
      begin_writing();
    });
  }
}

void Publisher::begin_writing() {
  if (writing_.valid() && writing_.wait_for(std::chrono::seconds{0}) != std::future_status::ready) {
    set_timer();
    return;
  }
  end_writing();
  if (due_) {
    writing_ =
        std::async(std::launch::async, [&host = host_, path = path_, entries = current_entries()] {
          try {
            write_entries(path, entries);
          } catch (const std::exception& error) {
            host.log(LogLevel::error, error.what());
            throw;
          }
        });
    due_ = false;
  }
}

void Publisher::end_writing() {
  try {
    if (writing_.valid()) {
      writing_.get();
    }
  } catch (const std::exception&) {
    due_ = true;
  }
}

}  // namespace gridtune
