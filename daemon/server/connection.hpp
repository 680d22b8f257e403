// One client of the daemon: lines in, lines out, one request at a time.
#pragma once

#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/steady_timer.hpp>

#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "client/system/file_descriptor.hpp"
#include "daemon/server/commands.hpp"

namespace gridtune {

class Connection;

/// The state that the connections of one server share.
struct Clients {
  Service& service;
  AccessRules rules;
  /// How long a client may take to send a whole request, or to read a whole reply.
  std::chrono::milliseconds timeout;
  std::set<std::shared_ptr<Connection>> open;
  /// The sockets of the clients that asked the daemon to stop, and wait for end-of-file.
  std::vector<FileDescriptor> stoppers;
};

class Connection final : public Caller, public std::enable_shared_from_this<Connection> {
 public:
  using Socket = boost::asio::local::stream_protocol::socket;

  Connection(Socket socket, Clients& clients);

  /// Joins `Clients::open`, or turns the client away if that is full.
  void start();
  /// Takes no more requests, and closes once its output is sent.
  void finish();

  [[nodiscard]] const Peer& peer() const override { return peer_; }
  std::vector<FileDescriptor> take_files() override { return std::exchange(files_, {}); }
  void send_progress(const std::string& line) override;
  void send_reply(const std::string& line) override;
  void if_abandoned(std::function<void()> abandoned) override;
  void stop_daemon() override;

 private:
  void read();
  /// As `recv`, but keeps the descriptors that a trusted client sends.
  ssize_t receive(std::span<char> bytes);
  void take(std::string_view bytes);
  void serve_next();
  void refuse(const std::exception& reason);
  void write();
  void drop_slow_readers();
  void await_client();
  void abandon();
  void close();

  Socket socket_;
  boost::asio::steady_timer timer_;
  Clients& clients_;
  Peer peer_;
  std::vector<FileDescriptor> files_;
  std::string input_;
  std::string output_;
  std::size_t sent_ = 0;  // how much of `output_` is sent
  std::function<void()> abandoned_;
  bool serving_ = false;  // a request awaits its reply
  bool blocked_ = false;  // the socket takes no more output for now
  bool ended_ = false;    // no more input comes
};

}  // namespace gridtune
