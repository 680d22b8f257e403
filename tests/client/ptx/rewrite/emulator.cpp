#include "tests/client/ptx/rewrite/emulator.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <random>

#include "client/model/error.hpp"
#include "tests/client/ptx/rewrite/emulator_thread.hpp"

namespace gridtune::test::emulator {
namespace {

using State = Thread::State;

/// The lane that a shuffle reads, or nothing if that is out of its range.
std::optional<std::uint32_t> source_lane(const Thread& thread, std::uint32_t own_lane) {
  const Step& step = thread.step();
  const auto field = [&](unsigned operand, unsigned shift) {
    return static_cast<int>((thread.read(step.operands[operand]) >> shift) % warp_size);
  };
  const int lane = static_cast<int>(own_lane);
  const int given = field(2, 0);
  const int segment = field(3, 8);
  const int limit = (lane & segment) | (field(3, 0) & ~segment);
  if (step.mode == Mode::up) {
    return lane - given >= limit ? std::optional{lane - given} : std::nullopt;
  }
  const int source = step.mode == Mode::down   ? lane + given
                     : step.mode == Mode::bfly ? lane ^ given
                                               : (lane & segment) | (given & ~segment);
  return source <= limit ? std::optional{source} : std::nullopt;
}

/// The result of a vote, or of a barrier that reduces a predicate. `ballot` is only a warp's.
std::uint64_t outcome(Mode mode, std::uint64_t ayes, std::uint64_t voters, std::uint64_t ballot) {
  if (mode == Mode::ballot || mode == Mode::popc) {
    return mode == Mode::ballot ? ballot : ayes;
  }
  return (mode == Mode::any || mode == Mode::bit_or ? ayes > 0 : ayes == voters) ? 1 : 0;
}

class BlockRunner {
 public:
  BlockRunner(const Program& program, const Call& call, AddressSpace& global, Activity& activity)
      : program_(program),
        call_(call),
        random_(call.seed + 1),
        shared_(program.shared),
        threads_(call.launch.block.volume(), Thread{{program, global, shared_, activity}}),
        order_(threads_.size()) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  void run(Dim3 block_index) {
    fill_with_garbage(shared_.contents().data(), shared_.contents().size());
    for (std::uint32_t rank = 0; rank < threads_.size(); ++rank) {
      start(rank, block_index);
    }
    std::shuffle(order_.begin(), order_.end(), random_);
    while (run_ready_threads() || release_warps() || release_barrier()) {
    }
  }

 private:
  void fill_with_garbage(void* to, std::size_t bytes) {
    constexpr std::size_t most_bytes = 1 << 16;
    static const std::vector<std::uint64_t> garbage = [] {
      std::vector<std::uint64_t> words(2 * most_bytes / sizeof(std::uint64_t));
      std::ranges::generate(words, std::mt19937_64{});
      return words;
    }();
    for (std::size_t done = 0; done < bytes; done += most_bytes) {
      std::memcpy(static_cast<char*>(to) + done,
                  reinterpret_cast<const char*>(garbage.data()) + (random_() % most_bytes),
                  std::min(bytes - done, most_bytes));
    }
  }

  void start(std::uint32_t rank, Dim3 block_index) {
    Thread& thread = threads_[rank];
    thread.restart();
    std::uint64_t* const registers = thread.registers().data();
    fill_with_garbage(registers, program_.registers * sizeof(std::uint64_t));
    const std::span<std::uint8_t> local = thread.local().contents();
    fill_with_garbage(local.data(), local.size());
    for (std::size_t i = 0; i < call_.arguments.size(); ++i) {
      const std::string& bytes = call_.arguments[i];
      std::memcpy(thread.local().at(program_.parameters[i], bytes.size()), bytes.data(),
                  bytes.size());
    }
    const Launch& launch = call_.launch;
    for (std::uint32_t axis = 0, rest = rank; axis < 3; rest /= launch.block[axis++]) {
      registers[special::tid + axis] = rest % launch.block[axis];
      registers[special::ntid + axis] = launch.block[axis];
      registers[special::ctaid + axis] = block_index[axis];
      registers[special::nctaid + axis] = launch.grid[axis];
    }
    registers[special::laneid] = rank % warp_size;
    registers[special::dynamic_smem_size] = launch.shared_bytes;
    registers[special::zero] = 0;
  }

  /// This and the next two return whether any thread got further.
  bool run_ready_threads() {
    bool has_run = false;
    for (const std::uint32_t rank : order_) {
      if (threads_[rank].state() == State::ready) {
        threads_[rank].run();
        has_run = true;
      }
    }
    return has_run;
  }

  bool release_warps() {
    bool has_released = false;
    for (std::size_t first = 0; first < threads_.size(); first += warp_size) {
      const std::span<Thread> warp{&threads_[first],
                                   std::min<std::size_t>(warp_size, threads_.size() - first)};
      for (std::uint32_t lane = 0; lane < warp.size(); ++lane) {
        if (warp[lane].state() == State::waits_for_warp && release_lanes(warp, lane)) {
          has_released = true;
        }
      }
    }
    return has_released;
  }

  bool release_barrier() {
    std::vector<Thread*> waiting;
    std::uint64_t ayes = 0;
    for (Thread& thread : threads_) {
      if (thread.state() == State::exited) {
        continue;
      }
      const Step& step = thread.step();
      if (thread.state() == State::waits_for_warp) {
        throw Error("{} in line {} waits for a lane that never arrives", step.opcode, step.line);
      }
      waiting.push_back(&thread);
      if (&step != &waiting[0]->step()) {
        throw Error("threads wait at different barriers, in lines {} and {}", step.line,
                    waiting[0]->step().line);
      }
      if (step.operands.size() != (step.mode == Mode::none ? 1U : 3U)) {
        throw Error("the emulator lacks barriers for a part of a block");
      }
      ayes += thread.read(step.operands.back());
    }
    for (Thread* thread : waiting) {
      if (const Step& step = thread->step(); step.mode != Mode::none) {
        thread->write(step.operands[0], outcome(step.mode, ayes, waiting.size(), 0));
      }
      thread->resume();
    }
    if (!waiting.empty()) {
      std::shuffle(order_.begin(), order_.end(), random_);
    }
    return !waiting.empty();
  }

  /// Completes the instruction that `leader` waits at, if each living lane of its mask has come to
  /// one with the same opcode and mask.
  bool release_lanes(std::span<Thread> warp, std::uint32_t leader) {
    const auto mask_of = [](const Thread& thread) {
      return static_cast<std::uint32_t>(thread.read(thread.step().operands.back()));
    };
    const Step& step = warp[leader].step();
    const std::uint32_t mask = mask_of(warp[leader]);
    if (((mask >> leader) & 1U) == 0) {
      throw Error("a lane runs {} in line {}, but is not in its mask", step.opcode, step.line);
    }
    std::vector<std::uint32_t> lanes;
    for (std::uint32_t lane = 0; lane < warp.size(); ++lane) {
      const Thread& thread = warp[lane];
      if (((mask >> lane) & 1U) == 0 || thread.state() == State::exited) {
        continue;
      }
      if (thread.state() != State::waits_for_warp || thread.step().opcode != step.opcode ||
          mask_of(thread) != mask) {
        return false;
      }
      lanes.push_back(lane);
    }
    if (step.operation != Operation::warp_barrier) {
      exchange(warp, lanes);
    }
    for (const std::uint32_t lane : lanes) {
      warp[lane].resume();
    }
    return true;
  }

  void exchange(std::span<Thread> warp, const std::vector<std::uint32_t>& lanes) {
    std::vector<std::uint64_t> given(warp_size);
    fill_with_garbage(given.data(), warp_size * sizeof(std::uint64_t));
    std::uint32_t ballot = 0;
    for (const std::uint32_t lane : lanes) {
      given[lane] = warp[lane].read(warp[lane].step().operands[1]);
      ballot |= (given[lane] & 1U) << lane;
    }
    for (const std::uint32_t lane : lanes) {
      Thread& thread = warp[lane];
      const Step& step = thread.step();
      if (step.operation == Operation::vote) {
        thread.write(step.operands[0],
                     outcome(step.mode, std::popcount(ballot), lanes.size(), ballot));
      } else {
        const std::optional<std::uint32_t> source = source_lane(thread, lane);
        thread.write(step.operands[0], given[source.value_or(lane)]);
        thread.write(step.second_result, source ? 1 : 0);
      }
    }
  }

  const Program& program_;
  const Call& call_;
  std::minstd_rand random_;
  AddressSpace shared_;
  std::vector<Thread> threads_;
  std::vector<std::uint32_t> order_;
};

void check_call(const ptx::Function& kernel, const Call& call) {
  if (!std::ranges::equal(kernel.parameters(), call.arguments, {}, &ptx::Variable::bytes,
                          &std::string::size)) {
    throw Error("the arguments do not fit the kernel's parameters");
  }
  const Dim3 block = call.launch.block;
  if (block != kernel.required_block.value_or(block) ||
      block.volume() > kernel.largest_block.value_or(max_block_threads).volume()) {
    throw Error("the block is outside the kernel's launch bounds");
  }
}

}  // namespace

Activity run(const ptx::Module& module, const ptx::Function& kernel, const Symbols& symbols,
             const Call& call, AddressSpace& global) {
  check_call(kernel, call);
  const Program program = decode(module, kernel, symbols, call.launch.shared_bytes);
  Activity activity;
  BlockRunner runner{program, call, global, activity};
  const Dim3 grid = call.launch.grid;
  for (std::uint32_t block = 0; block < grid.volume(); ++block) {
    runner.run({block % grid.x, block / grid.x % grid.y, block / grid.x / grid.y});
  }
  return activity;
}

}  // namespace gridtune::test::emulator
