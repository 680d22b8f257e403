#include "client/lib/demand_reporter.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "client/system/planted_files.hpp"
#include "client/system/socket_address.hpp"

namespace gridtune::client {
namespace {

// Counts only rank what to tune, so they can be reported seldom.
constexpr std::int64_t report_interval_ns = 10'000'000'000;
constexpr std::int64_t first_back_off_ns = 100'000'000;

}  // namespace

DemandReporter::DemandReporter(const Application& application, std::vector<std::string> sockets)
    : heading_{application.kernel, contract_hash(application.contract), *application.device},
      sockets_(std::move(sockets)),
      owner_(::getpid()) {}

void DemandReporter::report(std::int64_t now_ns, const std::string& reason) {
  if (const pid_t self = ::getpid(); std::exchange(owner_, self) != self) {
    counter_.forget_inherited(self);
    back_off_ns_ = 0;
  }
  const bool on_time = now_ns >= next_report_ns_;
  if (!urgent_.exchange(false) && !on_time) {
    return;
  }
  if (counter_.report([&](const auto& counts) { return send(counts, reason); })) {
    back_off_ns_ = 0;
    next_report_ns_ = now_ns + report_interval_ns;
  } else if (on_time || back_off_ns_ == 0) {  // A burst of misses does not lengthen the wait.
    back_off_ns_ = std::clamp(2 * back_off_ns_, first_back_off_ns, report_interval_ns);
    next_report_ns_ = now_ns + back_off_ns_;
  }
}

bool DemandReporter::send(const std::vector<DemandCount>& counts, const std::string& reason) const {
  DemandReport report = heading_;
  report.counts = counts;
  if (reason.starts_with(mismatch_prefix)) {
    report.mismatch = reason.substr(mismatch_prefix.size(), max_demand_name_bytes);
  }
  const std::string datagram = encode_demand(report);
  // No descriptor is kept: the application may close it, or hand it down to a child.
  const FileDescriptor socket{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  return socket && std::ranges::any_of(sockets_, [&](const std::string& path) {
           return is_trusted(path) &&
                  ::sendto(socket.get(), datagram.data(), datagram.size(),
                           MSG_DONTWAIT | MSG_NOSIGNAL, SocketAddress{path}.get(),
                           SocketAddress::length()) >= 0;
         });
}

}  // namespace gridtune::client
