#include "connection.hpp"

#include <boost/asio/post.hpp>

#include <array>

#include "error.hpp"

namespace gridtune {
namespace {

using ErrorCode = boost::system::error_code;

constexpr std::size_t max_request_bytes = 1 << 20;
/// Requests above `chunk_bytes` are rare, so all connections share one allowance for them.
constexpr std::size_t max_total_input_bytes = 16 << 20;
constexpr std::size_t chunk_bytes = 16 << 10;
/// Progress is dropped past this, and no request is served while a reply is unsent.
constexpr std::size_t max_unsent_progress_bytes = 16 << 10;

/// Below the usual limit of 1024 descriptors. Other users cannot take the last places.
constexpr std::size_t max_connections = 768;
constexpr std::size_t owner_connections = 64;

/// For a client to send a whole request, or to read a whole reply.
constexpr std::chrono::seconds patience{60};

bool is_owner_or_root(int socket) {
  ucred peer{};
  socklen_t length = sizeof peer;
  return ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
         (peer.uid == 0 || peer.uid == ::geteuid());
}

}  // namespace

Connection::Connection(Socket socket, Clients& clients)
    : socket_(std::move(socket)),
      patience_(socket_.get_executor()),
      clients_(clients),
      trusted_(is_owner_or_root(socket_.native_handle())) {}

void Connection::start() {
  ErrorCode ignored;
  static_cast<void>(socket_.non_blocking(true, ignored));
  if (clients_.open.size() >= max_connections - (trusted_ ? 0 : owner_connections)) {
    refuse(Error("the daemon has too many connections ({}); try again", clients_.open.size()));
    return;
  }
  clients_.open.insert(shared_from_this());
  await_client();
  read();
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
  ErrorCode error;
  std::array<char, chunk_bytes> chunk;
  const std::size_t got = socket_.read_some(boost::asio::buffer(chunk), error);
  const auto again = [self = shared_from_this()](const ErrorCode& /*read finds it*/ = {}) {
    if (!self->ended_) {
      self->read();
    }
  };
  if (error == boost::asio::error::would_block) {
    socket_.async_wait(Socket::wait_read, again);
  } else if (error) {
    ended_ = true;
    abandon();
    serve_next();
  } else {
    take({chunk.data(), got});
    boost::asio::post(socket_.get_executor(), again);
  }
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
    patience_.cancel();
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
    // Posted, since the service may be in the middle of the call that sent this.
    boost::asio::post(socket_.get_executor(), [self = shared_from_this()] { self->serve_next(); });
  }
}

void Connection::await_client() {
  if (socket_.is_open()) {
    patience_.expires_after(patience);
    patience_.async_wait([self = shared_from_this()](const ErrorCode& cancelled) {
      if (!cancelled && !self->serving_) {
        self->refuse(Error("the connection was silent for {} s", patience.count()));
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
  patience_.cancel();
  clients_.open.erase(self);
}

}  // namespace gridtune
