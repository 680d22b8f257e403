// What a kernel does with each of its arguments and variables, whatever their values are.
#pragma once

#include <map>
#include <span>

#include "client/cli/init/types/kernel_types.hpp"
#include "client/ptx/symbolic/execution.hpp"

namespace gridtune::cli {

struct Use {
  // Of memory.
  bool is_read = false;
  bool is_written = false;
  bool is_unfollowed = false;     ///< by an instruction whose reach is not known
  bool has_unknown_role = false;  ///< nor whether it reads or writes
  bool holds_indices = false;     ///< its contents decide an address
  bool holds_counts = false;      ///< they decide how often a loop runs, or an assertion
  bool holds_counter = false;     ///< the kernel uses what its atomics return
  bool holds_switch = false;      ///< one element decides whether the kernel writes anything
  bool holds_times = false;       ///< readings of a clock, which no two launches share
  std::vector<ptx::Type> accessed_as;

  // Of a number.
  bool steers = false;     ///< it decides which accesses there are, or their addresses
  bool bounds = false;     ///< it does so in a test or as a divisor
  bool is_tested = false;  ///< it chooses among the values that are stored
  bool ends_a_loop = false;
  std::array<bool, 3> divides_index{};  ///< of a thread or a block, along each axis
};

/// A load, a store or an atomic.
struct Access {
  const ptx::Event* event = nullptr;
  ptx::Value address = ptx::zero;
  std::uint32_t bytes = 0;
  std::vector<std::size_t> pointers;  ///< the fields that its address may be an offset from
};

struct KernelUses {
  std::vector<Use> fields;
  std::map<std::string_view, Use> variables;  ///< in global or constant memory
  std::vector<Access> accesses;               ///< traps are among them
  bool has_dynamic_shared = false;
  std::array<bool, 3> reads_axis{};  ///< of the grid
};

/// Marks the fields that have no declared type as pointers or numbers, by their use.
void infer_types(const ptx::Execution& execution, const ptx::Function& kernel,
                 std::span<Field> fields);

KernelUses find_uses(const ptx::Module& module, const ptx::Function& kernel,
                     const ptx::Execution& execution, std::span<const Field> fields);

/// Of a few bits of another value, such as the bin of a histogram. It is small whatever that is.
std::optional<std::int64_t> largest_value(const ptx::Values& values, ptx::Value value);

/// Whether the bytes that an `argument` node reads overlap the field.
bool reads_field(const ptx::Node& argument, const Field& field);

}  // namespace gridtune::cli
