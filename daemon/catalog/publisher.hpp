// Keeps the table that clients read in step with the store.
#pragma once

#include <future>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "client/formats/table/table.hpp"
#include "client/system/locations.hpp"
#include "daemon/host/alarm.hpp"
#include "daemon/host/host.hpp"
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

class Publisher {
 public:
  /// Publishes what the store holds, unless it is the empty stand-in for a damaged one.
  Publisher(Host& host, const Store& store, const Locations& locations);

  /// The kernel's winners may have changed. They are published shortly, along with any others, by
  /// another thread.
  void changed(const std::string& kernel);

  /// `listener` is called for each change, perhaps inside a transaction.
  void on_change(Host::Task listener) { listener_ = std::move(listener); }

  /// Marks every kernel as changed, after a restore. Follow it with `flush`.
  void all_changed();

  /// Publishes any changes now. If it throws, the old table stays and the changes remain due.
  void flush();

  /// Makes `change` to the store and publishes it, or does neither.
  void commit(Store& store, const std::vector<std::string>& kernels,
              const std::function<void()>& change);

  /// A copy of the table, for another thread to update and write while nothing else changes the
  /// store.
  struct Draft {
    std::string path;
    TableContents contents;
  };
  Draft begin_draft();
  /// Call this once the draft has been written, and the store's changes committed.
  void adopt(Draft published);
  /// Call this if the draft has been written, but the store's changes were rolled back.
  void undo_draft();

 private:
  /// Reads the changed kernels from the store first.
  const TableContents& current_contents();
  void begin_writing();
  void end_writing();

  Host& host_;
  const Store& store_;
  std::string path_;
  Host::Task listener_ = [] {};
  TableContents contents_;
  std::set<std::string> changed_;
  bool due_ = false;
  Alarm alarm_{host_, [this] { begin_writing(); }};
  std::future<void> writing_;  // encoding a large table, or a sync, would hold up every request
};

}  // namespace gridtune
