// What applications report: gathered in memory, stored in batches, and judged when it is listed.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "client/protocol/demand_messages.hpp"
#include "daemon/host/host.hpp"
#include "db/store.hpp"

namespace gridtune {

class DemandLedger {
 public:
  /// Calls `missed` once it has stored launches that were served the default.
  DemandLedger(Host& host, Store& store, Host::Task missed)
      : host_(host), store_(store), missed_(std::move(missed)) {}

  /// Anyone may have sent it. What is malformed, or past the store's limits, is dropped.
  void hear(std::string_view datagram);

  /// Stores what was heard. A failure is logged, and the counts wait for the next flush.
  void flush();

  [[nodiscard]] std::vector<Demand> list();
  /// Without what was heard since the last flush; it writes nothing.
  [[nodiscard]] std::vector<Demand> list_stored() const;

 private:
  /// The device's name, and then the contract's hash, the device's numbers and the least size.
  using Key = std::tuple<std::string, std::array<std::uint64_t, 7>>;

  /// Null if there is no room for another.
  Demand* pending_row(const std::string& kernel, const Key& key);

  Host& host_;
  Store& store_;
  Host::Task missed_;
  std::map<std::string, std::map<Key, Demand>> pending_;  // by kernel
  std::size_t pending_rows_ = 0;
  bool timer_set_ = false;
};

}  // namespace gridtune
