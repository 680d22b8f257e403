// Keeps the table that clients read in step with the store.
#pragma once

#include <map>
#include <set>
#include <string>

#include "host.hpp"
#include "locations.hpp"
#include "store.hpp"
#include "table.hpp"

namespace gridtune {

class Publisher {
 public:
  /// Publishes what the store holds, unless it is the empty stand-in for a damaged one.
  Publisher(Host& host, const Store& store, const Locations& locations);

  /// The kernel's winners may have changed. They are published shortly, along with any others.
  void changed(const std::string& kernel);

  /// For a store that was replaced. Follow it with `flush`.
  void all_changed();

  /// Publishes any changes now. If it throws, the old table stays and the changes remain due.
  void flush();

 private:
  void flush_or_log();

  Host& host_;
  const Store& store_;
  std::string path_;
  std::map<std::string, TableEntry> entries_;  // so that only changed kernels are read again
  std::set<std::string> changed_;
  bool due_ = false;
  bool timer_set_ = false;
};

}  // namespace gridtune
