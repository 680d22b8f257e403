#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "client/lib/application.hpp"
#include "client/lib/demand_counter.hpp"

namespace gridtune::client {

/// Decides when a handle's counts go to a daemon, and sends them without ever waiting. Apart from
/// `counter`, `mark_urgent` and `is_urgent`, it is for one caller at a time.
class DemandReporter {
 public:
  /// `application` has a device. The first of `sockets` that is trusted and takes a report gets it.
  DemandReporter(const Application& application, std::vector<std::string> sockets);

  DemandCounter& counter() { return counter_; }
  /// Makes the next report due at once.
  void mark_urgent() { urgent_ = true; }
  [[nodiscard]] bool is_urgent() const { return urgent_; }

  /// Sends if a report is due. `reason` is that of the present answers.
  void report(std::int64_t now_ns, const std::string& reason);

 private:
  [[nodiscard]] bool send(const std::vector<DemandCount>& counts, const std::string& reason) const;

  DemandCounter counter_;
  const DemandReport heading_;
  const std::vector<std::string> sockets_;
  std::atomic<bool> urgent_{false};
  pid_t owner_;
  std::int64_t next_report_ns_ = 0;
  std::int64_t back_off_ns_ = 0;  // zero unless no daemon took the last report
};

}  // namespace gridtune::client
