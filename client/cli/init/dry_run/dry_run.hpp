// Runs a launch on the CPU with no data: each thread computes only its addresses. An access that
// depends on data is taken to happen.
#pragma once

#include "client/cli/init/dry_run/evaluator.hpp"
#include "client/cli/init/dry_run/indices.hpp"

namespace gridtune::cli {

/// What a launch touches of one buffer.
struct Footprint {
  std::int64_t end = 0;           ///< in bytes, of the last element
  std::int64_t stored_bytes = 0;  ///< by stores that happen whatever the data is
  bool is_unbounded = false;      ///< an address depends on data
  bool starts_early = false;
  /// Some blocks were not run, and they may reach further: the buffer's end lies neither at the
  /// grid's ends nor where its work ends, or no block that was run touches it.
  bool is_end_in_doubt = false;
};

struct Footprints {
  std::vector<Footprint> fields;
  std::int64_t dynamic_shared_bytes = 0;
  /// These two leave atomics out. The sum is of the addresses, hashed, in any order.
  bool touches_a_buffer = false;
  std::uint64_t checksum = 0;
  bool faults = false;          ///< an access is misaligned, or a thread traps
  bool traps = false;           ///< whatever the data is
  bool overruns_array = false;  ///< one of a fixed size, in shared, local or constant memory
  bool has_ends = false;        ///< the blocks that reach furthest along each axis were run
  bool has_all_blocks = false;
};

/// Those in shared and local memory.
enum class OwnArrays : bool { ignored, checked };

class DryRun {
 public:
  DryRun(const ptx::Module& module, const ptx::Execution& execution, const KernelUses& uses,
         std::span<const Field> fields);

  /// `arguments` has a number for each field; a pointer is 0 if it is null. For a buffer of
  /// indices, each is one less than its number, and any other pointer has none. The
  /// blocks at the grid's ends are run within `most_steps`, and others while few steps are spent.
  Footprints run(std::span<const Number> arguments, const Launch& launch, std::int64_t most_steps,
                 OwnArrays own_arrays = OwnArrays::ignored);
  /// Runs every block, if `most_steps` are enough for that.
  Footprints run_all(std::span<const Number> arguments, const Launch& launch,
                     std::int64_t most_steps);
  Footprints run_block(std::span<const Number> arguments, const Launch& launch, Dim3 block,
                       std::int64_t most_steps);
  /// Threads are counted through the whole grid, with x changing fastest.
  Footprints run_thread(std::span<const Number> arguments, const Launch& launch,
                        std::uint64_t thread);

  [[nodiscard]] const Indices& indices() const { return indices_; }
  /// All runs together take a bounded time. After that, they see nothing.
  [[nodiscard]] bool is_spent() const { return steps_for_all_ <= 0; }

 private:
  struct Region {
    std::vector<const Access*> accesses;
    std::vector<std::uint32_t> loops;
    std::vector<ptx::Value> registers;
  };

  /// The greatest offset into each buffer, for each block that has been run.
  using Reaches = std::map<std::array<std::uint32_t, 3>, std::vector<std::int64_t>>;

  void find_needed_loops();
  void start(std::span<const Number> arguments, const Launch& launch, std::int64_t most_steps);
  bool visit_furthest_blocks(unsigned axis, Reaches& reaches);
  void visit_other_blocks(const Reaches& done);
  bool visit_block(Dim3 block);
  void visit_thread(std::uint64_t thread);
  void visit_region(std::uint32_t loop, bool is_certain);
  void visit_loop(std::uint32_t loop, bool is_certain);
  void visit_access(const Access& access, bool is_certain);
  Number leaf(ptx::Value value);
  Number argument(const ptx::Node& node) const;
  Number address_of(ptx::Value symbol);

  const ptx::Module& module_;
  const ptx::Execution& execution_;
  ptx::Values& values_;
  const KernelUses& uses_;
  std::span<const Field> fields_;
  Indices indices_;
  std::vector<Region> regions_;  // by loop
  Evaluator evaluate_;
  std::vector<Number> registers_;   // by value
  std::vector<ptx::Value> arrays_;  // in the order of their addresses
  std::span<const Number> arguments_;
  Launch launch_;
  OwnArrays own_arrays_ = OwnArrays::ignored;
  Dim3 block_;
  Dim3 thread_;
  std::vector<std::int64_t> reach_of_block_;
  std::int64_t steps_left_ = 0;
  std::int64_t steps_for_all_;
  Footprints found_;
};

}  // namespace gridtune::cli
