// Follows one thread of a kernel along all of its paths at once, with its calls inlined.
#pragma once

#include <memory>
#include <string>

#include "client/ptx/symbolic/opcode.hpp"
#include "client/ptx/symbolic/values.hpp"

namespace gridtune::ptx {

/// What `Coordinate::index` counts along x. Special registers are spelt in those terms.
enum class Unit : std::uint8_t {
  thread,               ///< and along y and z too
  warp,                 ///< in blocks of whole warps that have one row
  block_row,            ///< blockIdx.x * blockDim.y + threadIdx.y, with blockDim.x as it is
  thread_within_block,  ///< threadIdx.x, with the grid as it is
  thread_in_1d_launch,  ///< in a launch that has only the x axis
};

/// Something that a thread does besides computing.
struct Event {
  Opcode opcode;  ///< its action is a load, a store, an atomic, a warp operation, a trap or other
  Value condition = one;
  Value address = zero;
  std::uint32_t bytes = 0;
  Terms operands;  ///< all but the address
  Terms results;
  std::string_view name;   ///< the whole opcode
  std::uint32_t loop = 0;  ///< the innermost one; 0 if it is in none
  /// It belongs to the math library's reduction of an angle, which fills its array before use.
  bool is_library_scratch = false;
  Place place;

  [[nodiscard]] bool is(Action action) const { return opcode.action == action; }
};

struct Loop {
  std::uint32_t parent = 0;
  Value entered = one;     ///< the condition of its first pass
  Value continues = zero;  ///< the condition of another, given that
  Value counter = zero;
  std::vector<Value> carried;
  std::size_t first_event = 0;  ///< its events lie together
  std::size_t end_event = 0;
  Place place;
};

/// What stands in the way of a proof, as a sentence about the kernel: "it uses shared memory".
struct Obstacle {
  std::string text;
  Place place;
};

struct Execution {
  std::unique_ptr<Values> values;
  std::vector<Event> events;  ///< in the program's order
  std::vector<Loop> loops;    ///< by the number that `Node::loop` has, so the first is no loop
  std::optional<Obstacle> obstacle;  ///< the first
  bool is_complete = true;           ///< false if some code could not be followed
  std::optional<Place> warp_use;     ///< the first place that relies on which threads form a warp
  bool has_24_bit_grid = false;      ///< blockIdx or gridDim is multiplied in 24 bits

  std::uint64_t local_bytes = 0;  ///< of the variables of all functions that were followed

  /// The one argument, symbol or loaded pointer that an address is an offset from; else `zero`.
  [[nodiscard]] Value base_of(Value address) const;
  /// Whether an event is an access to the thread's own memory.
  [[nodiscard]] bool is_local(const Event& event) const;
  /// That includes an access through a generic pointer that was loaded or chosen at run time.
  [[nodiscard]] bool may_be_local(const Event& event) const;
  /// Whether one of `events` is the load that begins a compare-and-swap loop.
  [[nodiscard]] bool is_first_guess(const Event& event) const;
  [[nodiscard]] bool is_within(std::uint32_t loop, std::uint32_t outer) const;
};

enum class AtObstacle : bool { stop, go_on };

/// Takes time that is linear in the code that the kernel reaches, or else reports an obstacle.
Execution execute(const Module& module, const Function& kernel, Unit unit, AtObstacle at_obstacle);

}  // namespace gridtune::ptx
