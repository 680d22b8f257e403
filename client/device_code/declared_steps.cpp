#include "client/device_code/declared_steps.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <set>
#include <span>

#include <gridtune/plan.hpp>

#include "client/device_code/digest.hpp"
#include "client/system/process/process.hpp"

namespace gridtune {
namespace {

/// What the child process leaves in memory that it shares with the worker.
struct Findings {
  struct Step {
    std::uint32_t phase;
    const void* function;

    bool operator==(const Step&) const = default;
  };

  std::array<Step, 256> steps{};
  std::size_t step_count = 0;
  std::uint64_t buffers = 0;
  Digest step_values;
  bool has_large_value = false;
  bool complete = false;
  LaunchInArguments passed{true, true};
};

/// Records what `declare` asks for. It runs in the child, which exits at any invalid request.
class RecordingHost {
 public:
  /// `main_values`, unless it is null, gets the constants and the main step's arguments.
  explicit RecordingHost(Findings& findings, Digest* main_values = nullptr)
      : findings_(findings), main_values_(main_values) {}

  void declare(const gridtune_plugin_kernel& kernel, const Size& size, const Launch& launch) {
    const gridtune_host host{sizeof(gridtune_host), this, &on_buffer, &on_constant, &on_step};
    const gridtune_launch plain = launch.to_c();
    if (kernel.declare(kernel.self, &size, &plain, &host) == nullptr) {
      answered_ = true;
    }
  }

  void finish() {
    findings_.buffers = Digest{}.add_all(buffers_).value();
    findings_.complete = answered_;
  }

 private:
  template <class Struct>
  static const Struct& whole(const Struct* declared) {
    if (declared == nullptr || declared->struct_size < sizeof(Struct)) {
      ::_exit(EXIT_FAILURE);
    }
    return *declared;
  }

  static std::uint64_t on_buffer(void* self, const gridtune_buffer* declared) noexcept {
    const gridtune_buffer& buffer = whole(declared);
    static_cast<RecordingHost*>(self)->buffers_.insert(
        Digest{}.add(buffer.id, buffer.role, buffer.type).value());
    // A fake address: the same in every run, and further from the next than any buffer is long.
    return (std::uint64_t{buffer.id} + 1) << 40;
  }

  static void on_constant(void* self, const void* /*symbol*/, const void* bytes,
                          std::uint64_t size) noexcept {
    static_cast<RecordingHost*>(self)->note_value(bytes, size);
    static_cast<RecordingHost*>(self)->note_main_value(bytes, size);
  }

  static void on_step(void* self, const gridtune_step* step) noexcept {
    static_cast<RecordingHost*>(self)->note_step(whole(step));
  }

  void note_value(const void* bytes, std::uint64_t size) {
    if (size > sizeof(std::uint64_t)) {
      findings_.has_large_value = true;
    } else {
      findings_.step_values.add(std::string_view{static_cast<const char*>(bytes), size});
    }
  }

  void note_main_value(const void* bytes, std::uint64_t size) {
    if (main_values_ != nullptr) {
      main_values_->add(std::string_view{static_cast<const char*>(bytes), size});
    }
  }

  void note_step(const gridtune_step& step) {
    if (step.phase == GRIDTUNE_PHASE_MAIN && main_values_ != nullptr) {
      for (std::uint32_t i = 0; i < step.argument_count; ++i) {
        note_main_value(step.arguments[i], step.argument_sizes[i]);
      }
    }
    const Findings::Step noted{step.phase, step.function};
    const auto known = std::span{findings_.steps}.first(findings_.step_count);
    const auto found = std::ranges::find(known, noted);
    if (found == known.end()) {
      if (known.size() == findings_.steps.size()) {
        ::_exit(EXIT_FAILURE);
      }
      findings_.steps[findings_.step_count++] = noted;
    }
    if (step.phase == GRIDTUNE_PHASE_REFERENCE || step.phase == GRIDTUNE_PHASE_FINISH) {
      const auto& [grid, block, shared_bytes] = step.launch;
      findings_.step_values.add(found - known.begin(), grid.x, grid.y, grid.z, block.x, block.y,
                                block.z, shared_bytes);
      for (std::uint32_t i = 0; i < step.argument_count; ++i) {
        note_value(step.arguments[i], step.argument_sizes[i]);
      }
    }
  }

  Findings& findings_;
  Digest* main_values_;
  std::set<std::uint64_t> buffers_;
  bool answered_ = false;
};

/// The size that the contract allows at this fraction of the range, on a logarithmic scale.
Size size_within(const KernelSpec& spec, double fraction) {
  Size size;
  for (unsigned i = 0; i < 3; ++i) {
    const gridtune_axis& axis = spec.contract.axes[i];
    const std::uint64_t step = axis.size_multiple;
    const std::uint64_t low = (std::max(spec.range.min[i], axis.min_size) + step - 1) / step;
    const std::uint64_t high = std::min(spec.range.max[i], axis.max_size) / step;
    const double between = std::pow(low, 1 - fraction) * std::pow(high, fraction);
    size[i] = step * std::clamp(static_cast<std::uint64_t>(std::llround(between)), low, high);
  }
  return size;
}

/// Several sizes are sampled, since a step may exist only at large ones, and those may be refused.
std::vector<Size> sample_sizes(const KernelSpec& spec) {
  constexpr std::size_t samples = 5;
  std::vector<Size> sizes;
  for (std::size_t i = 0; i < samples; ++i) {
    const Size size = spec.sizes.empty() ? size_within(spec, static_cast<double>(i) / (samples - 1))
                                         : spec.sizes[i * (spec.sizes.size() - 1) / (samples - 1)];
    if (sizes.empty() || sizes.back() != size) {
      sizes.push_back(size);
    }
  }
  return sizes;
}

/// These limits refuse no launch and are fixed, so that every machine gets the same hash.
constexpr Limits sample_limits{.sm_count = 128, .max_shared_bytes = 1 << 20};

void declare_samples(const gridtune_plugin_kernel& kernel, const KernelSpec& spec,
                     Findings& findings) {
  RecordingHost host{findings};
  const auto declare = [&](const Policy& policy, const Size& size) {
    Launch launch;
    if (Plan{spec.contract, policy, sample_limits}.launch(size, launch) == Refusal::none &&
        !launch.empty()) {
      host.declare(kernel, size, launch);
    }
  };
  Policy policy = default_policy(spec.contract, max_block_threads).value_or(Policy{});
  const std::vector<Size> sizes = sample_sizes(spec);
  for (const Size& size : sizes) {
    declare(policy, size);
  }
  if (lists_blocks(spec.contract)) {
    // Each listed block may have a finishing kernel of its own.
    for (const Dim3 block : candidate_blocks(spec.contract, max_block_threads)) {
      policy.block = block;
      declare(policy, sizes[sizes.size() / 2]);
    }
  }
  host.finish();
}

void compare_launches(const gridtune_plugin_kernel& kernel, const KernelSpec& spec,
                      Findings& findings) {
  const std::optional<Policy> policy = default_policy(spec.contract, max_block_threads);
  const Size size = sample_sizes(spec).back();
  Launch usual;
  if (!policy || Plan{spec.contract, *policy, sample_limits}.launch(size, usual) != Refusal::none) {
    return;
  }
  const auto values_at = [&](Dim3 grid, Dim3 block) {
    Digest values;
    RecordingHost host{findings, &values};
    host.declare(kernel, size, {grid, block, usual.shared_bytes});
    host.finish();
    return findings.complete ? std::optional{values.value()} : std::nullopt;
  };
  const auto expected = values_at(usual.grid, usual.block);
  const auto differs = [&](Dim3 grid, Dim3 block) {
    return !expected || values_at(grid, block) != expected;
  };
  Dim3 other_grid = usual.grid;
  for (unsigned axis = 0; axis < spec.contract.dimensions; ++axis) {
    other_grid[axis] = other_grid[axis] > 1 ? other_grid[axis] / 2 : 2;
  }
  const std::vector<Dim3> blocks = candidate_blocks(spec.contract, max_block_threads);
  findings.passed = {differs(other_grid, usual.block), std::ranges::any_of(blocks, [&](Dim3 block) {
                       return differs(usual.grid, block);
                     })};
}

/// Makes this child end by itself or with the worker, leave no core file, and see no GPU.
void confine_child(std::chrono::seconds time_left) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::prctl(PR_SET_DUMPABLE, 0);
  ::setenv("CUDA_VISIBLE_DEVICES", "", 1);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGALRM, SIG_DFL);
  ::alarm(static_cast<unsigned>(time_left.count()));
}

Findings find_in_child(decltype(declare_samples) find, const gridtune_plugin_kernel& kernel,
                       const KernelSpec& spec, std::chrono::steady_clock::time_point deadline) {
  const auto time_left =
      std::chrono::ceil<std::chrono::seconds>(deadline - std::chrono::steady_clock::now());
  if (time_left.count() <= 0) {
    return {};
  }
  void* const memory =
      ::mmap(nullptr, sizeof(Findings), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    throw std::bad_alloc();
  }
  const auto unmap = [](Findings* mapped) { ::munmap(mapped, sizeof(Findings)); };
  const std::unique_ptr<Findings, decltype(unmap)> findings{new (memory) Findings};
  wait_for_process(fork_process("to inspect the plugin", [&] {
    confine_child(time_left);
    find(kernel, spec, *findings);
  }));
  return *findings;
}

Functions functions_of(const Findings& findings, gridtune_phase phase) {
  Functions functions;
  for (const Findings::Step& step : std::span{findings.steps}.first(findings.step_count)) {
    if (step.phase == phase) {
      functions.push_back(step.function);
    }
  }
  return functions;
}

}  // namespace

std::optional<DeclaredSteps> declared_steps(const gridtune_plugin_kernel& kernel,
                                            const KernelSpec& spec,
                                            std::chrono::steady_clock::time_point deadline) {
  const Findings findings = find_in_child(declare_samples, kernel, spec, deadline);
  if (!findings.complete) {
    return std::nullopt;
  }
  DeclaredSteps steps{.finish = functions_of(findings, GRIDTUNE_PHASE_FINISH),
                      .setup = functions_of(findings, GRIDTUNE_PHASE_SETUP),
                      .reference = functions_of(findings, GRIDTUNE_PHASE_REFERENCE),
                      .buffers = findings.buffers};
  const std::uint64_t values = findings.step_values.value();
  if ((!steps.reference.empty() || !steps.finish.empty()) && !findings.has_large_value &&
      find_in_child(declare_samples, kernel, spec, deadline).step_values.value() == values) {
    steps.step_values = values;
  }
  return steps;
}

LaunchInArguments launch_in_arguments(const gridtune_plugin_kernel& kernel, const KernelSpec& spec,
                                      std::chrono::steady_clock::time_point deadline) {
  return find_in_child(compare_launches, kernel, spec, deadline).passed;
}

}  // namespace gridtune
