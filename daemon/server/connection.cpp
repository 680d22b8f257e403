#include "daemon/server/connection.hpp"

#include <boost/asio/post.hpp>

#include <algorithm>
#include <array>
#include <cstring>

#include "client/model/error.hpp"
#include "client/model/text.hpp"
#include "client/protocol/daemon_messages.hpp"
#include "client/system/process/descriptors.hpp"
#include "daemon/server/service.hpp"

namespace gridtune {
namespace {

using ErrorCode = boost::system::error_code;

constexpr std::size_t max_request_bytes = 1 << 20;
/// Requests above `chunk_bytes` are rare, so all connections share one allowance for them.
constexpr std::size_t max_total_input_bytes = 16 << 20;
constexpr std::size_t chunk_bytes = 16 << 10;
/// Progress is dropped past this, and no request is served while a reply is unsent.
constexpr std::size_t max_unsent_progress_bytes = 16 << 10;

/// The limit on the replies that clients are slow to read, summed over all connections.
constexpr std::size_t max_total_output_bytes = 32 << 20;

/// Connections stay below the usual limit of 1024 descriptors. The reserved ones are for trusted
/// users, and no other user can take all the rest.
constexpr std::size_t max_connections = 768;
constexpr std::size_t reserved_connections = 64;
constexpr std::size_t max_connections_per_user = 512;

}  // namespace

Connection::Connection(Socket socket, Clients& clients)
    : socket_(std::move(socket)),
      timer_(socket_.get_executor()),
      clients_(clients),
      peer_(identify_peer(socket_.native_handle(), clients.rules)) {}

void Connection::start() {
  ErrorCode ignored;
  static_cast<void>(socket_.non_blocking(true, ignored));
  const std::size_t users_own = std::ranges::count_if(
      clients_.open, [this](const auto& other) { return other->peer_.uid == peer_.uid; });
  if (clients_.open.size() >= max_connections - (peer_.trusted ? 0 : reserved_connections)) {
    refuse(Error("the daemon has too many connections ({}); try again", clients_.open.size()));
  } else if (!peer_.trusted && users_own >= max_connections_per_user) {
    refuse(Error("you have too many connections to the daemon ({}); close some", users_own));
  } else {
    clients_.open.insert(shared_from_this());
    await_client();
    read();
  }
}

void Connection::finish() {
  ended_ = true;
  input_.clear();
  serve_next();
}

void Connection::send_progress(const std::string& line) {
  if (output_.size() < max_unsent_progress_bytes) {
    output_.append(line).push_back('\n');
    write();
  }
}

void Connection::send_reply(const std::string& line) {
  serving_ = false;
  abandoned_ = {};
  output_.append(line).push_back('\n');
  await_client();
  write();
  if (blocked_) {
    drop_slow_readers();
  }
}

void Connection::if_abandoned(std::function<void()> abandoned) {
  abandoned_ = std::move(abandoned);
  if (ended_) {
    abandon();
  }
}

void Connection::stop_daemon() {
  clients_.stoppers.emplace_back(::fcntl(socket_.native_handle(), F_DUPFD_CLOEXEC, 0));
}

/// Reading goes on while a request is served, since that is how a client is seen to go.
void Connection::read() {
  std::array<char, chunk_bytes> chunk;
  const ssize_t got = receive(chunk);
  const bool would_block = got < 0 && errno == EAGAIN;
  const auto again = [self = shared_from_this()](const ErrorCode& /*read finds it*/ = {}) {
    if (!self->ended_) {
      self->read();
    }
  };
  if (would_block) {
    socket_.async_wait(Socket::wait_read, again);
  } else if (got <= 0) {
    ended_ = true;
    abandon();
    serve_next();
  } else {
    take({chunk.data(), static_cast<std::size_t>(got)});
    boost::asio::post(socket_.get_executor(), again);
  }
}

ssize_t Connection::receive(std::span<char> bytes) {
  iovec data{bytes.data(), bytes.size()};
  // One more than the limit, so that too many are seen to be. The kernel drops what does not fit.
  alignas(cmsghdr) std::array<char, CMSG_SPACE((max_request_files + 1) * sizeof(int))> control;
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = peer_.trusted ? control.data() : nullptr,
                 .msg_controllen = peer_.trusted ? control.size() : 0};
  const ssize_t got = ::recvmsg(socket_.native_handle(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (got > 0) {
    std::ranges::move(descriptors_in(message), std::back_inserter(files_));
  }
  return got;
}

void Connection::take(std::string_view bytes) {
  input_ += bytes;
  std::size_t total = 0;
  if (input_.size() > chunk_bytes) {
    for (const auto& connection : clients_.open) {
      total += connection->input_.size();
    }
  }
  if (input_.size() > max_request_bytes) {
    refuse(Error("the request is too large: the limit is {} MiB", max_request_bytes >> 20));
  } else if (files_.size() > max_request_files) {
    refuse(Error("a request takes at most {} files", max_request_files));
  } else if (total > max_total_input_bytes) {
    refuse(Error("the daemon has too many large requests in hand; try again"));
  } else {
    serve_next();
  }
}

void Connection::serve_next() {
  if (serving_ || !output_.empty() || !socket_.is_open()) {
    return;
  }
  if (const std::size_t end = input_.find('\n'); end != std::string::npos) {
    const std::string line = input_.substr(0, end);
    input_.erase(0, end + 1);
    if (input_.empty()) {
      input_.shrink_to_fit();
    }
    serving_ = true;
    timer_.cancel();
    run_command(clients_.service, line, shared_from_this());
  } else if (ended_) {
    close();
  }
}

void Connection::refuse(const std::exception& reason) {
  output_.append(error_line(reason)).push_back('\n');
  write();
  close();
}

void Connection::write() {
  ErrorCode error;
  while (!blocked_ && !error && sent_ < output_.size()) {
    sent_ += socket_.write_some(boost::asio::buffer(output_) + sent_, error);
  }
  if (error == boost::asio::error::would_block) {
    blocked_ = true;
    socket_.async_wait(Socket::wait_write, [self = shared_from_this()](const ErrorCode&) {
      self->blocked_ = false;
      self->write();
    });
  } else if (error) {
    close();
  } else if (!blocked_) {
    std::string().swap(output_);
    sent_ = 0;
    clients_.service.memory().trim_soon();
    // Posted, since the service may be in the middle of the call that sent this.
    boost::asio::post(socket_.get_executor(), [self = shared_from_this()] { self->serve_next(); });
  }
}

/// The clients that have waited longest go first. They get no error, since half a reply is sent.
void Connection::drop_slow_readers() {
  std::vector<std::shared_ptr<Connection>> slow;
  std::size_t total = 0;
  for (const auto& other : clients_.open) {
    if (other->blocked_ && other.get() != this) {
      slow.push_back(other);
      total += other->output_.size();
    }
  }
  std::ranges::sort(slow, {}, [](const auto& other) { return other->timer_.expiry(); });
  for (auto oldest = slow.begin(); total > max_total_output_bytes; ++oldest) {
    total -= (*oldest)->output_.size();
    (*oldest)->close();
  }
}

void Connection::await_client() {
  if (socket_.is_open()) {
    timer_.expires_after(clients_.timeout);
    timer_.async_wait([self = shared_from_this()](const ErrorCode& cancelled) {
      if (!cancelled && !self->serving_) {
        self->refuse(
            Error("no whole request came within {}", duration_text(self->clients_.timeout)));
      }
    });
  }
}

void Connection::abandon() {
  if (abandoned_) {
    boost::asio::post(socket_.get_executor(), std::exchange(abandoned_, {}));
  }
}

void Connection::close() {
  const auto self = shared_from_this();
  ended_ = true;
  abandon();
  ErrorCode ignored;
  static_cast<void>(socket_.close(ignored));
  timer_.cancel();
  clients_.open.erase(self);
}

}  // namespace gridtune
