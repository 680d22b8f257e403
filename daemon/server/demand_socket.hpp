// The datagram socket that applications report to. Only server.cpp includes it, which spares the
// build another pass over Asio.
#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/datagram_protocol.hpp>
#include <sys/stat.h>

#include <array>
#include <cstring>
#include <string>

#include "client/formats/table/demand_report.hpp"
#include "client/system/socket_address.hpp"
#include "daemon/automatic/demand_ledger.hpp"

namespace gridtune {

/// Who may connect is up to the folder's mode, and what they may do to their credentials.
inline FileDescriptor bind_socket(const std::string& path, int type) {
  const SocketAddress address{path};
  FileDescriptor socket{::socket(AF_UNIX, type | SOCK_CLOEXEC, 0)};
  if (::bind(socket.get(), address.get(), SocketAddress::length()) != 0 ||
      ::chmod(path.c_str(), 0666) != 0 ||
      (type == SOCK_STREAM && ::listen(socket.get(), SOMAXCONN) != 0)) {
    throw Error("cannot listen on {}: {}", path, std::strerror(errno));
  }
  return socket;
}

class DemandSocket {
 public:
  DemandSocket(boost::asio::io_context& context, std::string path, DemandLedger& ledger)
      : path_(std::move(path)), ledger_(ledger), socket_(context) {
    // Under the daemon's lock, a socket that is there already is a dead daemon's.
    if (struct stat info{}; ::lstat(path_.c_str(), &info) == 0 && S_ISSOCK(info.st_mode)) {
      ::unlink(path_.c_str());
    }
    socket_.assign({}, bind_socket(path_, SOCK_DGRAM).release());
    await_reports();
  }
  ~DemandSocket() { close(); }

  /// Refuses further reports, and reads the queued ones, whose senders will not repeat them.
  void finish() {
    ::shutdown(socket_.native_handle(), SHUT_RD);
    drain();
    close();
  }

 private:
  /// A batch is more than a usual queue holds, but bounded so that a flood does not starve
  /// requests.
  static constexpr int reports_per_batch = 1024;

  void await_reports() {
    socket_.async_wait(boost::asio::socket_base::wait_read,
                       [this](const boost::system::error_code& error) {
                         if (!error && socket_.is_open()) {
                           await_reports();
                           drain();
                         }
                       });
  }

  void drain() {
    for (int i = 0; i < reports_per_batch; ++i) {
      const ssize_t got =
          ::recv(socket_.native_handle(), buffer_.data(), buffer_.size(), MSG_DONTWAIT);
      if (got <= 0) {
        return;
      }
      ledger_.receive({buffer_.data(), static_cast<std::size_t>(got)});
    }
  }

  void close() {
    if (socket_.is_open()) {
      ::unlink(path_.c_str());
      boost::system::error_code ignored;
      static_cast<void>(socket_.close(ignored));
    }
  }

  std::string path_;
  DemandLedger& ledger_;
  boost::asio::local::datagram_protocol::socket socket_;
  std::array<char, max_demand_report_bytes + 1> buffer_{};  // one more, to detect a longer report
};

}  // namespace gridtune
