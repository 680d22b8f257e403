#include "tests/client/ptx/rewrite/emulator_thread.hpp"

#include <cstring>

#include "client/model/error.hpp"
#include "tests/client/ptx/rewrite/emulator_arithmetic.hpp"

namespace gridtune::test::emulator {
namespace {

/// Some ten times what the longest launch of the tests takes.
constexpr std::uint64_t max_steps = 5'000'000;

/// Where shared and local memory lie among generic addresses.
constexpr std::uint64_t shared_window = std::uint64_t{1} << 60U;
constexpr std::uint64_t local_window = std::uint64_t{2} << 60U;

}  // namespace

Thread::Thread(const Surroundings& surroundings)
    : surroundings_(surroundings),
      registers_(surroundings.program.registers),
      local_(surroundings.program.local) {}

void Thread::restart() {
  calls_.clear();
  next_ = 0;
  state_ = State::ready;
}

std::uint64_t Thread::read(const Value& value) const {
  return ((registers_[value.slot] + value.constant) & value.mask) ^ (value.is_negated ? 1U : 0U);
}

void Thread::write(const Value& value, std::uint64_t bits) {
  if (value.slot < special::sink) {
    throw Error("the destination is not a register");
  }
  registers_[value.slot] = bits;
}

void Thread::run() {
  const Step* const steps = surroundings_.program.steps.data();
  try {
    do {
      step_ = &steps[next_++];
      if (++surroundings_.activity.steps > max_steps) {
        throw Error("the launch does not end");
      }
      if (read(step_->guard) != 0) {
        execute(*step_);
      }
    } while (state_ == State::ready && !step_->may_spin);
  } catch (const Error& error) {
    throw Error("{} in line {}: {}", step_->opcode, step_->line, error.what());
  }
}

void Thread::execute(const Step& step) {
  const Value* const operands = step.operands.data();
  const std::size_t count = step.operands.size();
  if (step.operation <= Operation::cvt) {
    const Sources sources{read(operands[1]), count > 2 ? read(operands[2]) : 0,
                          count > 3 ? read(operands[3]) : 0, count > 4 ? read(operands[4]) : 0};
    write(operands[0], compute(step, sources, registers_[special::carry]));
    return;
  }
  const ptx::Type part{ptx::Type::Kind::bits,
                       static_cast<std::uint16_t>(step.type.bits / step.elements)};
  switch (step.operation) {
    case Operation::setp: {
      const std::uint64_t holds =
          compare(step.mode, step.type, read(operands[1]), read(operands[2])) ? 1 : 0;
      const Mode mode = count > 3 ? step.combination : Mode::bit_and;
      const Sources other{count > 3 ? read(operands[3]) : 1};
      write(operands[0], combine(mode, part, holds, other));
      write(step.second_result, combine(mode, part, holds ^ 1U, other));
      break;
    }
    case Operation::pack: {
      std::uint64_t whole = 0;
      for (std::uint32_t i = 0; i < step.elements; ++i) {
        whole |= extended(read(operands[i + 1]), part) << (i * part.bits);
      }
      write(operands[0], whole);
      break;
    }
    case Operation::unpack: {
      const std::uint64_t whole = read(operands[step.elements]);
      for (std::uint32_t i = 0; i < step.elements; ++i) {
        write(operands[i], extended(whole >> (i * part.bits), part));
      }
      break;
    }
    case Operation::cvta:
      convert_address(step);
      break;
    case Operation::load:
    case Operation::store:
    case Operation::atomic:
    case Operation::reduce:
      access_memory(step);
      break;
    case Operation::fence:  // All accesses are in one order here.
      break;
    default:
      transfer_control(step);
  }
}

void Thread::transfer_control(const Step& step) {
  switch (step.operation) {
    case Operation::branch:
      next_ = step.operands[0].constant;
      break;
    case Operation::branch_indexed:
      next_ = step.operands.at(read(step.operands[0]) + 1).constant;
      break;
    case Operation::call:
      copy(step.arguments);
      calls_.push_back(next_ - 1);
      next_ = step.operands[0].constant;
      break;
    case Operation::print: {
      std::uint64_t format = 0;
      std::memcpy(&format, local_.at(read(step.operands[0]), sizeof format), sizeof format);
      while (const std::uint8_t letter = *locate(ptx::Space::generic, format++, 1)) {
        surroundings_.activity.printed += static_cast<char>(letter);
      }
      break;
    }
    case Operation::ret:
      if (calls_.empty()) {
        state_ = State::exited;
        break;
      }
      copy(surroundings_.program.steps[calls_.back()].results);
      next_ = calls_.back() + 1;
      calls_.pop_back();
      break;
    case Operation::exit:
      state_ = State::exited;
      break;
    case Operation::barrier:
      state_ = State::at_barrier;
      break;
    case Operation::warp_barrier:
    case Operation::shuffle:
    case Operation::vote:
      state_ = State::waits_for_warp;
      break;
    default:
      throw Error("the kernel traps");
  }
}

void Thread::access_memory(const Step& step) {
  const Value* const operands = step.operands.data();
  const std::uint64_t length = step.type.bits / 8;
  const bool has_result = step.operation == Operation::load || step.operation == Operation::atomic;
  const Value* const address = has_result ? operands + step.elements : operands;
  std::uint8_t* bytes = locate(step.space, read(*address), length * step.elements);
  if (step.space == ptx::Space::global && step.elements > 1) {
    ++(has_result ? surroundings_.activity.vector_loads : surroundings_.activity.vector_stores);
  }
  for (std::uint32_t i = 0; i < step.elements; ++i, bytes += length) {
    std::uint64_t old = 0;
    std::memcpy(&old, bytes, length);
    if (step.operation != Operation::load) {
      const std::uint64_t given = read(address[i + 1]);
      const std::uint64_t stored =
          step.operation == Operation::store
              ? given
              : combine(step.mode, step.type, old, {given, read(step.operands.back())});
      std::memcpy(bytes, &stored, length);
    }
    if (has_result) {
      write(operands[i], extended(old, step.type));
    }
  }
}

void Thread::convert_address(const Step& step) {
  std::uint64_t address = read(step.operands[1]);
  if (step.space == ptx::Space::constant) {
    address = step.mode == Mode::to ? constant_address(address) : global_address(address);
  } else if (step.space != ptx::Space::global) {
    const std::uint64_t window = step.space == ptx::Space::shared ? shared_window : local_window;
    address = step.mode == Mode::to ? address - window : address + window;
  }
  write(step.operands[0], address);
}

std::uint8_t* Thread::locate(ptx::Space space, std::uint64_t address, std::uint64_t bytes) {
  switch (space) {
    case ptx::Space::generic:
      if (address >= local_window) {
        return local_.at(address - local_window, bytes, bytes);
      }
      return address >= shared_window
                 ? surroundings_.shared.at(address - shared_window, bytes, bytes)
                 : surroundings_.global.at(address, bytes, bytes);
    case ptx::Space::global:
      return surroundings_.global.at(address, bytes, bytes);
    case ptx::Space::constant:
      return surroundings_.global.at(global_address(address), bytes, bytes);
    case ptx::Space::shared:
      return surroundings_.shared.at(address, bytes, bytes);
    default:
      return local_.at(address, bytes, bytes);
  }
}

void Thread::copy(const std::vector<Copy>& copies) {
  for (const Copy& each : copies) {
    std::memcpy(local_.at(each.to, each.bytes), local_.at(each.from, each.bytes), each.bytes);
  }
}

}  // namespace gridtune::test::emulator
