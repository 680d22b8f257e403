// One emulated thread, which runs until it has to wait for others.
#pragma once

#include <cstdint>
#include <vector>

#include "tests/client/ptx/rewrite/emulator.hpp"
#include "tests/client/ptx/rewrite/emulator_program.hpp"

namespace gridtune::test::emulator {

/// What the threads of a block have in common.
struct Surroundings {
  const Program& program;
  AddressSpace& global;
  AddressSpace& shared;
  Activity& activity;
};

class Thread {
 public:
  enum class State : std::uint8_t { ready, at_barrier, waits_for_warp, exited };

  explicit Thread(const Surroundings& surroundings);

  /// Begins the kernel again, with whatever is put into `registers()` and `local()` next.
  void restart();
  std::span<std::uint64_t> registers() { return registers_; }
  AddressSpace& local() { return local_; }

  /// Runs until the thread waits or exits, or has made an access that it may spin on.
  void run();
  [[nodiscard]] State state() const { return state_; }
  /// The step that it ran last, or waits at.
  [[nodiscard]] const Step& step() const { return *step_; }
  void resume() { state_ = State::ready; }

  [[nodiscard]] std::uint64_t read(const Value& value) const;
  void write(const Value& value, std::uint64_t bits);

 private:
  void execute(const Step& step);
  void transfer_control(const Step& step);
  void access_memory(const Step& step);
  void convert_address(const Step& step);
  std::uint8_t* locate(ptx::Space space, std::uint64_t address, std::uint64_t bytes);
  void copy(const std::vector<Copy>& copies);

  Surroundings surroundings_;
  std::vector<std::uint64_t> registers_;
  AddressSpace local_;
  std::vector<std::uint64_t> calls_;  ///< the steps that it has not yet returned to
  std::uint64_t next_ = 0;
  const Step* step_ = nullptr;
  State state_ = State::ready;
};

}  // namespace gridtune::test::emulator
