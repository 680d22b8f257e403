// The launch counts that applications report. They are gathered in memory and stored in batches.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "client/protocol/daemon_messages.hpp"
#include "daemon/host/alarm.hpp"
#include "daemon/host/host.hpp"
#include "db/store.hpp"

namespace gridtune {

class DemandLedger {
 public:
  /// Calls `missed` once it has stored launches that were served the default.
  DemandLedger(Host& host, Store& store, Host::Task missed)
      : host_(host), store_(store), missed_(std::move(missed)) {}

  /// Any user may have sent the report. One that is malformed, or past the store's limits, is
  /// dropped.
  void receive(std::string_view datagram);

  /// Stores the pending counts. A failure is logged, and they wait for the next flush.
  void flush();

  [[nodiscard]] std::vector<Demand> list();
  /// Like `list`, but leaves out the pending counts, so that it writes nothing.
  [[nodiscard]] std::vector<Demand> list_stored() const;

 private:
  /// The device's name, and then the contract's hash, the device's numbers and the least size.
  using Key = std::tuple<std::string, std::array<std::uint64_t, 7>>;

  /// Returns null if there is no room for another row.
  Demand* pending_row(const std::string& kernel, const Key& key);

  Host& host_;
  Store& store_;
  Host::Task missed_;
  std::map<std::string, std::map<Key, Demand>> pending_;  // by kernel
  std::size_t pending_rows_ = 0;
  Alarm alarm_{host_, [this] { flush(); }};
};

}  // namespace gridtune
