#include "daemon/catalog/publisher.hpp"

#include <filesystem>

#include "client/system/files/whole_file.hpp"

namespace gridtune {
namespace {

/// Sizes can finish milliseconds apart, each table costs a sync, and clients look every 50 ms.
constexpr std::chrono::milliseconds publishing_delay{20};

}  // namespace

TableEntry table_entry(const Store& store, const std::string& kernel,
                       std::vector<TableSection> sections, const TableEntry& earlier) {
  TableEntry entry{kernel, std::move(sections)};
  const auto add_cubin = [&](const std::string& hash) {
    if (hash.empty()) {
      return;
    }
    if (std::string& cubin = entry.cubins[hash]; cubin.empty()) {
      const auto known = earlier.cubins.find(hash);
      cubin = known != earlier.cubins.end() && !known->second.empty() ? known->second
                                                                      : store.module(hash);
    }
  };
  for (const TableSection& section : entry.sections) {
    std::ranges::for_each(section.variants, add_cubin, &TableVariant::module);
    for (const TableWinner& winner : section.winners) {
      std::ranges::for_each(winner.rewritten, add_cubin, &RewrittenWinner::module);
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

Publisher::Publisher(Host& host, const Store& store, const Locations& locations)
    : host_(host), store_(store), path_(locations.table()) {
  remove_partial_files(path_);
  all_changed();
  const bool awaits_restore = store_.is_new() && has_lost_database(locations.database());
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
  alarm_.expire_within(publishing_delay);
  listener_();
}

void Publisher::all_changed() {
  const std::vector<std::string> kernels = store_.known_kernels();
  changed_ = {kernels.begin(), kernels.end()};
  contents_ = {};
  due_ = true;
  listener_();
}

void Publisher::flush() {
  end_writing();
  if (due_) {
    current_contents().write(path_);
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
      mark();  // The cached table holds rolled-back rows, so read these kernels again.
    }
    throw;
  }
}

Publisher::Draft Publisher::begin_draft() {
  end_writing();
  return {path_, current_contents()};
}

void Publisher::adopt(Draft published) {
  contents_ = std::move(published.contents);
  due_ = false;
  listener_();
}

void Publisher::undo_draft() {
  due_ = true;
  alarm_.expire_within(publishing_delay);
}

const TableContents& Publisher::current_contents() {
  store_.in_snapshot([this] {
    for (const std::string& name : changed_) {
      contents_.read(store_, name);
    }
  });
  changed_.clear();
  return contents_;
}

void Publisher::begin_writing() {
  if (writing_.valid() && writing_.wait_for(std::chrono::seconds{0}) != std::future_status::ready) {
    alarm_.expire_within(publishing_delay);
    return;
  }
  end_writing();
  if (due_) {
    writing_ = std::async(std::launch::async,
                          [&host = host_, path = path_, contents = current_contents()] {
                            try {
                              contents.write(path);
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
