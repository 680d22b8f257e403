// gridtune-worker: the only process that runs plugin code and CUDA.

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "client/protocol/json_fields.hpp"
#include "client/system/file_descriptor.hpp"
#include "daemon/worker/channel.hpp"
#include "daemon/worker/session.hpp"

namespace gridtune::worker {
namespace {

/// What a plugin or a kernel prints must never fill a pipe, or break one.
void discard_standard_output() {
  FileDescriptor sink{::open("/dev/null", O_WRONLY)};
  if (sink.get() == STDOUT_FILENO) {
    static_cast<void>(sink.release());
  } else if (sink) {
    ::dup2(sink.get(), STDOUT_FILENO);
  }
}

WorkerRequest parse_request(const std::string& line) {
  try {
    const Json json = Json::parse(line);
    // The version is checked first, since another version's requests may not parse.
    std::uint32_t protocol = worker_protocol_version;
    read_field(json, "protocol", protocol);
    if (protocol != worker_protocol_version) {
      throw Error("the daemon speaks worker protocol {} and its worker {}; restart the daemon",
                  protocol, worker_protocol_version);
    }
    return json.get<WorkerRequest>();
  } catch (const Json::exception& error) {
    throw Error("the worker got a malformed request: {}", error.what());
  }
}

Reply answer(Session& session, const std::string& line) {
  try {
    return session.answer(parse_request(line));
  } catch (const RequestFailure& failure) {
    return WorkerError{failure.kind(), failure.what()};
  } catch (const std::bad_alloc&) {
    return WorkerError{WorkerErrorKind::out_of_memory, "the host has too little free memory"};
  } catch (const std::exception& error) {
    return WorkerError{WorkerErrorKind::failed, error.what()};
  }
}

/// Ends the process with no destructors: they would tear down CUDA slowly, or hang after a fault.
[[noreturn]] void serve(Channel& channel) {
  Session session;
  while (const auto line = channel.receive()) {
    const Reply reply = answer(session, *line);
    const auto* error = std::get_if<WorkerError>(&reply);
    Json json;
    std::visit([&](const auto& value) { json[error != nullptr ? "error" : "result"] = value; },
               reply);
    if (!channel.send(dump(json))) {
      break;
    }
    if (error != nullptr &&
        (error->kind == WorkerErrorKind::fault || error->kind == WorkerErrorKind::fault_outside)) {
      ::_exit(EXIT_FAILURE);
    }
  }
  ::_exit(EXIT_SUCCESS);
}

}  // namespace
}  // namespace gridtune::worker

int main(int argc, char** argv) try {
  using namespace gridtune::worker;
  if (argc == 2 && std::string_view{argv[1]} == "--version") {
    std::puts("gridtune-worker " GRIDTUNE_VERSION);
    return EXIT_SUCCESS;
  }
  auto channel = argc == 1 ? Channel::adopt(gridtune::worker_socket_fd) : std::nullopt;
  if (!channel) {
    std::fputs("gridtune-worker is started by gridtuned, not by hand; try `gridtune tune`\n",
               stderr);
    return 2;
  }
  discard_standard_output();
  channel->exit_on_hangup();
  serve(*channel);
} catch (const std::exception& error) {
  std::fprintf(stderr, "gridtune-worker: %s\n", error.what());
  return EXIT_FAILURE;
}
