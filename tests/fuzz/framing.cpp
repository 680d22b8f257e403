// The daemon's socket: bytes, cut up in any way, through framing and requests to their replies.
#include <boost/asio/io_context.hpp>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "client/protocol/json_fields.hpp"
#include "daemon/server/connection.hpp"
#include "daemon/server/service.hpp"
#include "tests/daemon/fake_host.hpp"
#include "tests/fuzz/fuzzer.hpp"
#include "tests/support/scratch_folder.hpp"

namespace gridtune::fuzz {
namespace {

/// It has no kernels and is sent no files, so no input leaves anything behind for the next.
class Daemon {
 public:
  /// All that the daemon says until it hangs up.
  std::string converse(std::string_view bytes, std::size_t piece) {
    std::array<int, 2> ends{};
    require(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0, "sockets");
    const FileDescriptor ours{ends[0]};
    std::make_shared<Connection>(
        Connection::Socket{loop_, Connection::Socket::protocol_type{}, ends[1]}, clients_)
        ->start();
    std::string said;
    while (!clients_.open.empty()) {
      const ssize_t sent =
          ::send(ours.get(), bytes.data(), std::min(piece, bytes.size()), MSG_NOSIGNAL);
      bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
      if (bytes.empty()) {
        ::shutdown(ours.get(), SHUT_WR);
      }
      loop_.restart();
      loop_.poll();
      host_.run_posted();
      std::array<char, 4096> buffer{};
      for (ssize_t got = 0; (got = ::read(ours.get(), buffer.data(), buffer.size())) > 0;) {
        said.append(buffer.data(), static_cast<std::size_t>(got));
      }
    }
    clients_.stoppers.clear();
    return said;
  }

 private:
  boost::asio::io_context loop_;
  ScratchFolder folder_;
  FakeHost host_;
  Service service_{host_, Locations{folder_.path()}};
  Clients clients_{service_, {}, std::chrono::hours{1}};
};

/// The first byte says how many of the others are sent at a time.
void run(std::string_view input) {
  static Daemon daemon;
  const std::size_t piece = 1 + static_cast<unsigned char>(input.front());
  const std::string_view requests = input.substr(1);
  const std::string said = daemon.converse(requests, piece);
  require(std::ranges::count(said, '\n') == std::ranges::count(requests, '\n'),
          "each whole line gets one reply");
  for (std::size_t start = 0; start < said.size();) {
    const std::size_t end = said.find('\n', start);
    const Json reply = Json::parse(said.substr(start, end - start), nullptr, false);
    require(reply.contains("result") != reply.contains("error"), "a reply is a result or an error");
    start = end + 1;
  }
}

}  // namespace
}  // namespace gridtune::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size > 0) {
    gridtune::fuzz::run(gridtune::fuzz::text_of(data, size));
  }
  return 0;
}
