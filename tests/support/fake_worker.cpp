// Stands in for gridtune-worker where there is no GPU. Its times are a formula of the launch.
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <random>

#include "client/model/keys/hash.hpp"
#include "client/protocol/json_fields.hpp"
#include "client/protocol/worker_messages.hpp"
#include "daemon/worker/kernels/capture_spec.hpp"
#include "tests/support/fake_manifest.hpp"
#include "tests/support/fake_plugin.hpp"
#include "tests/support/process.hpp"

namespace gridtune::test {
namespace {

void send_line(std::string line) {
  line += '\n';
  if (::send(worker_socket_fd, line.data(), line.size(), MSG_NOSIGNAL) < 0) {
    std::_Exit(0);
  }
}

/// Like the real worker, it exits when the daemon goes, whatever it is doing.
void block_until(const std::function<bool()>& released) {
  constexpr int look_again_ms = 10;
  while (!released()) {
    if (pollfd closed{worker_socket_fd, POLLRDHUP, 0}; ::poll(&closed, 1, look_again_ms) > 0) {
      std::_Exit(0);
    }
  }
}

/// Returns false for a wrong output.
bool behave(const FakeKernel& kernel, Moment now) {
  switch (now == kernel.mischief_at ? kernel.mischief : Mischief::none) {
    case Mischief::crash:
      std::raise(SIGKILL);  // a signal that leaves no core file
      break;
    case Mischief::fault:
      send_line(dump({{"error", WorkerError{WorkerErrorKind::fault, "an illegal address"}}}));
      std::_Exit(1);
    case Mischief::garbage:
      send_line("\x01 {\"result\": [not JSON");
      [[fallthrough]];
    case Mischief::hang:
      block_until([] { return false; });
      break;
    case Mischief::print:
      std::puts("{\"result\": \"printed by a plugin\"}");
      std::fflush(stdout);
      break;
    case Mischief::wrong_output:
      return false;
    case Mischief::none:
      break;
  }
  return true;
}

Device visible_device() {
  Device device = fake_device();
  if (const char* uuid = std::getenv("FAKE_GPU")) {
    device.uuid = uuid;
  }
  if (device.uuid.empty()) {
    throw WorkerError{WorkerErrorKind::no_gpu, "the driver shows no GPU"};
  }
  return device;
}

std::uint64_t items(const Size& size) { return size.x * size.y * size.z; }

/// A capture's kernel is proved as the real worker proves it.
std::optional<KernelSpec> spec_if_capture(const std::string& plugin) {
  const std::string bytes = read_file(plugin);
  if (plugin_kind(bytes) != PluginKind::capture) {
    return std::nullopt;
  }
  const Archive archive{bytes};
  return worker::capture_spec(read_capture(archive));
}

std::vector<FakeKernel> load(const std::string& plugin) {
  if (const auto spec = spec_if_capture(plugin)) {
    return {{.name = spec->name, .contract = spec->contract}};
  }
  const Json json = Json::parse(read_file(plugin), nullptr, false);
  if (!json.is_array()) {
    throw Error("it is not a gridtune plugin");
  }
  return json.get<std::vector<FakeKernel>>();
}

std::vector<KernelSpec> inspect(const std::string& plugin) {
  if (const auto spec = spec_if_capture(plugin)) {
    return {*spec};
  }
  std::vector<KernelSpec> specs;
  for (const FakeKernel& kernel : load(plugin)) {
    behave(kernel, Moment::inspect);
    specs.push_back({.name = kernel.name,
                     .contract = kernel.contract,
                     .code_hash = fmt::format("{:016x}", hash_bytes(dump(kernel))),
                     .range = {kernel.sizes.front(), kernel.sizes.back()},
                     .sizes = kernel.sizes});
  }
  return specs;
}

Target open(const FakeKernel& kernel) {
  behave(kernel, Moment::open);
  Target target{.device = visible_device(), .function = {.symbol = kernel.name, .registers = 24}};
  for (std::uint32_t warps = 1; warps * warp_size <= max_block_threads; ++warps) {
    target.resident_blocks.push_back(std::min(32U, 64 / warps));
  }
  return target;
}

void enter(const FakeKernel& kernel, const Size& size) {
  if (items(size) > kernel.most_elements) {
    throw WorkerError{WorkerErrorKind::out_of_memory, "its buffers do not fit in free memory"};
  }
  if (!kernel.gate.empty() && items(size) >= kernel.gate_elements) {
    std::ofstream{kernel.gate + ".reached"}.flush();
    block_until([&] { return std::filesystem::exists(kernel.gate); });
  }
}

/// Returns whether the output is right.
bool run(const FakeKernel& kernel, const Size& size, const Launch& launch) {
  if (launch.block.volume() != kernel.mischief_threads) {
    return behave(kernel, Moment::other_launches);
  }
  return behave(kernel, Moment::launch) &&
         (items(size) < 1 << 20 || behave(kernel, Moment::large_size)) &&
         (items(size) % 2 == 0 || behave(kernel, Moment::odd_size));
}

double true_time(const FakeKernel& kernel, const Size& size, const Launch& launch) {
  const auto doublings = [](std::uint64_t a, double b) {
    return std::abs(std::log2(static_cast<double>(a) / b));
  };
  double slowness = kernel.slowness;
  if (kernel.best_threads != 0) {
    slowness += 0.5 * doublings(launch.block.volume(), kernel.best_threads);
    slowness += kernel.contract.dimensions > 1 ? 0.2 * doublings(launch.block.x, warp_size) : 0;
    const double best_blocks = fake_best_blocks_per_sm * fake_device().model.sm_count;
    slowness += may_cap_grid(kernel.contract) ? 0.25 * doublings(launch.blocks(), best_blocks) : 0;
  }
  return slowness * (2000 + (0.01 * static_cast<double>(items(size))));
}

Timing time(const FakeKernel& kernel, const WorkerRequest& request, const Launch& launch) {
  static std::minstd_rand random;
  std::uniform_real_distribution noise{0.999, 1.001};
  run(kernel, request.problem.size, launch);
  Timing timing;
  for (std::uint32_t round = 0; round < request.rounds; ++round) {
    timing.samples.push_back(true_time(kernel, request.problem.size, launch) * noise(random));
  }
  return timing;
}

Verdict verify(const FakeKernel& kernel, const Size& size, const Launch& launch) {
  if (run(kernel, size, launch)) {
    return {};
  }
  return {.flaw = Flaw::wrong_value,
          .bit_identical = false,
          .buffer = "y",
          .count = 1,
          .length = items(size),
          .reference_span = items(size),
          .expected = "1",
          .actual = "2"};
}

Json answer(const WorkerRequest& request) {
  const bool is_manifest =
      !request.plugin.empty() && plugin_kind(read_file(request.plugin)) == PluginKind::manifest;
  if (request.command == WorkerCommand::inspect) {
    return is_manifest ? std::vector{FakeVariant{request}.spec()} : inspect(request.plugin);
  }
  if (request.command == WorkerCommand::compile || request.command == WorkerCommand::cubin) {
    return FakeVariant{request}.compile();
  }
  if (request.command == WorkerCommand::probe || request.command == WorkerCommand::release) {
    return Probe{visible_device()};
  }
  if (request.command == WorkerCommand::gpus) {
    return std::vector{visible_device()};
  }
  if (request.command == WorkerCommand::load) {
    return GpuLoad{.utilisation = 0};
  }
  if (request.command == WorkerCommand::rewrites) {
    return RewriteOffer{"it has no PTX"};
  }
  if (request.command == WorkerCommand::disturbance) {
    return Disturbance::none;
  }
  const std::vector<FakeKernel> kernels =
      is_manifest ? std::vector{FakeVariant{request}.kernel()} : load(request.plugin);
  const auto kernel = std::ranges::find(kernels, request.kernel, &FakeKernel::name);
  if (kernel == kernels.end()) {
    throw Error("the plugin has no kernel \"{}\"", request.kernel);
  }
  if (request.command == WorkerCommand::open) {
    Target target = open(*kernel);
    if (const auto spec = spec_if_capture(request.plugin)) {
      target.function.symbol = spec->capture.symbol;
    }
    target.variant =
        is_manifest ? std::optional{FakeVariant{request}.variant(target.function)} : std::nullopt;
    return target;
  }
  const Problem& problem = request.problem;
  enter(*kernel, problem.size);
  if (request.command == WorkerCommand::prepare) {
    return Prepared{verify(*kernel, problem.size, problem.baseline),
                    true_time(*kernel, problem.size, problem.baseline), 8 * items(problem.size),
                    12 * items(problem.size)};
  }
  Json answers = Json::array();
  for (const Burst& burst : request.bursts) {
    answers.push_back(time(*kernel, request, burst.launch));
  }
  for (const Launch& launch : request.launches) {
    if (request.command == WorkerCommand::screen) {
      answers.push_back(time(*kernel, request, launch));
    } else if (request.command == WorkerCommand::verify) {
      answers.push_back(verify(*kernel, problem.size, launch));
    } else {
      answers.push_back(Counters{launch == problem.baseline ? 30.0 : 90.0, 20, 75, 10});
    }
  }
  return answers;
}

Json reply_to(const std::string& line) {
  try {
    return {{"result", answer(Json::parse(line).get<WorkerRequest>())}};
  } catch (const WorkerError& error) {
    return {{"error", error}};
  } catch (const std::exception& error) {
    return {{"error", WorkerError{WorkerErrorKind::failed, error.what()}}};
  }
}

void serve() {
  std::string received;
  std::array<char, 65536> chunk{};
  for (ssize_t length = 0; (length = ::read(worker_socket_fd, chunk.data(), chunk.size())) > 0;) {
    received.append(chunk.data(), static_cast<std::size_t>(length));
    for (std::size_t end = 0; (end = received.find('\n')) != std::string::npos;) {
      send_line(dump(reply_to(received.substr(0, end))));
      received.erase(0, end + 1);
    }
  }
}

}  // namespace
}  // namespace gridtune::test

int main() {
  try {
    gridtune::test::serve();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
