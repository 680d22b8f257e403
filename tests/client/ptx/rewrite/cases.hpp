// The kernels of kernels.cu, their launches, and the rewrites to force on them, for the emulator
// and for a GPU alike. Each kernel is
//
//   extern "C" __global__ void name(const u32* in, u32* out, u32* zeros, u32 n, u32 m)
//
// `in`, `out` and the variables of `data_variables` begin with random words, and `zeros` with
// zeros.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "client/model/keys/rewrite.hpp"

namespace gridtune::test::rewrites {

/// Of each of the three buffers.
inline constexpr std::uint32_t buffer_words = 4096;
inline constexpr std::uint32_t n_parameter = 3;
inline constexpr std::uint32_t m_parameter = 4;
inline constexpr std::uint32_t m_value = 3;
inline constexpr std::array<std::string_view, 2> data_variables{"constant_table", "device_table"};
inline constexpr std::uint32_t data_variable_words = 16;
/// For `Rewrite::real_launch`. It is so small that loops repeat.
inline constexpr std::uint64_t resident = 2;

/// Kinds of rewrite, as bits.
using Kinds = unsigned;
inline constexpr Kinds fold = 1;
inline constexpr Kinds loop = 2;
inline constexpr Kinds pack = 4;
inline constexpr Kinds weave = 8;
inline constexpr Kinds neighbours = 16;
inline constexpr Kinds split = 32;
inline constexpr Kinds all = fold | loop | pack | weave | neighbours | split;
inline constexpr Kinds moving = all & ~fold;
inline constexpr Kinds not_woven = fold | loop | pack | split;
inline constexpr Kinds not_split = all & ~split;
inline constexpr Kinds whole_warps = all & ~neighbours;

struct Problem {
  Launch launch;
  std::uint32_t n = 0;
};

/// No count of blocks along x is even. The dynamic shared memory is a word for each thread, and one
/// more so that it is not a round number.
inline Problem problem(Dim3 grid, Dim3 block, std::uint32_t n = 101) {
  return {{grid, block, static_cast<std::uint32_t>((block.volume() + 1) * sizeof(std::uint32_t))},
          n};
}

/// A kind that is neither offered nor refused may be either, but must be right if it is offered.
struct KernelCase {
  std::string name;
  std::vector<Problem> problems;
  Kinds offered = all;
  Kinds refused = 0;
};

// The shapes of launch that the kernels can take.
inline const std::vector line{problem(5, 32, 141), problem(3, 12, 28)};
inline const std::vector plane{problem({3, 5}, {8, 2})};
inline const std::vector solid{problem(5, 32), problem({3, 3, 2}, {4, 1, 2})};
inline const std::vector odd_shapes{problem(1, 1), problem({1, 5}, {1, 6}),
                                    problem({7, 1, 3}, {6, 1, 2}), problem({3, 3, 2}, {4, 3, 2}),
                                    problem(19, 16)};
inline const std::vector warps{problem(5, 32), problem({1, 3}, {32, 2})};
inline const std::vector within_a_warp{problem(5, 32), problem({3, 3}, {1, 32}),
                                       problem(19, {2, 4}), problem(35, 1)};

inline std::vector<KernelCase> kernels_of_independent_threads() {
  return {
      {"vector_add", line},
      {"saxpy", line},
      {"coordinates", odd_shapes},
      {"no_coordinates", odd_shapes},
      {"only_x_of_many_axes", solid},
      {"literal_block_size", line},
      {"grid_stride", line},
      {"stencil", plane},
      {"coordinates_in_a_call", solid, fold, moving},
      {"plain_call", solid, not_woven},
      {"lane_number", warps, whole_warps, neighbours},

      {"branches", solid},
      {"counter_after_a_divergent_loop", solid},
      {"break_continue_return", solid},
      {"nested_loops", solid},
      {"trip_count_of_the_block", solid},
      {"jump_into_a_loop", solid, 0, all},
      {"many_cases", solid, not_woven},
      {"branch_table", solid, fold},
      {"exit_in_a_branch", solid},
      {"exit_in_a_call", solid, fold, loop | weave | neighbours},
      {"trap_beyond_the_grid", solid},
      {"predicated_write_after_a_branch", solid},
      {"carry_chain", solid, not_woven},

      {"local_array", solid},
      {"pointer_to_local_or_global", solid},
      {"atomics", solid},
      {"tickets", solid},
      {"narrow_loads", line},
      {"narrow_stores", line},
      {"wide_accesses", line},
      {"vector_accesses", line},
      {"shifted_pointers", line},
      {"indices_that_wrap", {problem(9, 32)}},
      {"index_that_wraps_at_32_bits", line},
      {"index_just_below_2_to_the_32", {problem(5, 32, 160)}},
      {"indices_that_saturate", line},
      {"strided_and_reversed", line},
      {"store_then_load", line},
      {"stores_with_holes", line},
      {"last_words_of_the_buffer", line},
      {"pointer_chase", line},
  };
}

/// They share memory, a warp, or the program's variables and functions.
inline std::vector<KernelCase> kernels_that_share() {
  return {
      {"static_shared", solid, not_split, split},
      {"dynamic_shared", solid, not_split, split},
      {"shared_of_odd_sizes", within_a_warp, not_split, split},
      {"pointers_in_shared_memory", within_a_warp, not_split, split},
      {"size_of_dynamic_shared", solid, fold, weave},
      {"tree_reduction", solid, not_split, split},
      {"tiled_product", {problem({3, 3}, {4, 4}, 10)}, not_split, split},
      {"shared_word_ends_the_loop", solid, fold | loop | pack | neighbours, split},
      {"local_word_decides_who_returns", solid, fold | pack, moving & ~pack},
      {"shared_histogram", solid, not_split, split},
      {"shared_without_a_barrier", solid, not_split, split},
      {"generic_pointer_to_shared", solid, not_split, split},
      {"barrier_for_global_memory", solid, not_split, split},
      {"threads_return_before_a_barrier", solid, fold | pack, moving & ~pack},
      {"blocks_return_before_a_barrier", solid, not_split, split},
      {"threads_return_after_the_last_barrier", solid, not_split, split},
      {"barriers_in_a_loop", solid, not_split, split},
      {"barrier_count_of_the_block", solid, fold | loop | pack | neighbours, split},
      {"barrier_count_of_the_row", solid, fold | loop | pack | neighbours, split},
      {"barrier_count_of_four_blocks", {problem(9, 8)}, fold | loop | pack | neighbours, split},
      {"barrier_count_from_memory", solid, fold | loop | pack | neighbours, split},
      {"guarded_barriers", within_a_warp, fold | loop | pack | neighbours, split},
      {"call_decides_who_returns", solid, fold | pack, moving & ~pack},
      {"flag_decides_who_returns", solid, fold, loop | split},
      {"counting_barrier", solid, fold, pack | split | neighbours},
      {"shared_in_a_call", solid, fold, pack | split | weave},

      {"warp_reduction", warps, whole_warps, neighbours},
      {"shuffle_after_returns", warps, fold | pack | split, neighbours},
      {"full_mask_after_returns", warps, fold | pack | split, loop | neighbours},
      {"votes_in_a_loop", warps, fold | pack | split, neighbours},
      {"call_decides_who_shuffles", warps, fold | pack | split, loop | neighbours},
      {"warps_return_before_a_shuffle", warps, whole_warps, neighbours},
      {"shared_within_a_warp", warps, fold | loop | pack | weave, split | neighbours},
      {"barriers_of_a_block_and_of_half_a_warp", {problem(5, 32)}, fold | pack, split | neighbours},

      {"reads_constants", solid},
      {"pointer_to_constant_or_global", solid},
      {"updates_a_variable", solid},
      {"variables_in_a_call", solid, not_woven},
      {"generic_pointers_in_a_call", solid, fold | loop | pack, split},
      {"constants_of_neighbours", line},
      {"initialised_array", solid},
      {"function_pointers", solid, 0, all},
      {"prints", solid, 0, all},

      {"single_pass_scan", solid, 0, all},
      {"spin_lock", solid, 0, all},
      {"waits_in_a_call", solid, 0, all},
      {"waits_within_its_block", solid, 0, all},
      {"last_block_sums", solid, 0, all},
  };
}

/// The emulator does not know how the assembler fuses, so these are not among `kernel_cases`.
inline std::vector<KernelCase> kernels_of_open_rounding() {
  return {{"difference_of_products", line},   {"product_behind_an_argument", line},
          {"product_behind_data", line},      {"product_of_arguments", line},
          {"product_of_the_last_pass", line}, {"sum_of_a_fast_division", line, 0, all},
          {"approximations_of_sizes", line}};
}

inline std::vector<KernelCase> kernel_cases() {
  std::vector<KernelCase> cases = kernels_of_independent_threads();
  std::ranges::move(kernels_that_share(), std::back_inserter(cases));
  return cases;
}

inline std::vector<KernelCase> cases_for_a_gpu() {
  std::vector<KernelCase> cases = kernel_cases();
  std::ranges::move(kernels_of_open_rounding(), std::back_inserter(cases));
  return cases;
}

/// Each kind alone, and then combinations. Some do not fit the launch: see `Rewrite::problem`.
inline std::vector<Rewrite> forced_rewrites(const Problem& asked) {
  const std::vector<FoldedArgument> sizes{{n_parameter, 0, sizeof asked.n, asked.n},
                                          {m_parameter, 0, sizeof m_value, m_value}};
  std::vector<Rewrite> forced{
      {.resident_blocks = 2, .folded = sizes},
      {.loop = 1},
      {.pack = 3},
      {.split = 2},
      {.weave = 2},
      {.weave = 2, .partners = Partners::blocks_along_y},
      {.weave = 2, .partners = Partners::neighbours},
      {.weave = 4, .partners = Partners::neighbours},
      {.weave = 16, .partners = Partners::neighbours, .folded = sizes},
      {.dimensions = 2, .loop = 1, .pack = 2},
      {.loop = 2, .split = 2, .weave = 2, .partners = Partners::neighbours},
      {.loop = 1, .weave = 2, .folded = sizes},
      {.loop = 1, .weave = 4, .partners = Partners::blocks_along_y},
      {.loop = 1, .weave = 4, .partners = Partners::neighbours},
      {.weave = 16},
      {.alternates = true},
      {.dimensions = 3, .loop = 1, .pack = 3, .weave = 2, .alternates = true},
      {.split = 2, .weave = 4, .partners = Partners::neighbours, .alternates = true},
      {.dimensions = 3, .loop = 1, .weave = 8},
      {.pack = 2, .weave = 8},
      {.pack = 2, .weave = 8, .partners = Partners::neighbours},
      {.loop = 1, .pack = 2, .weave = 2, .partners = Partners::blocks_along_y},
      {.pack = 16, .alternates = true},
      {.loop = 1, .pack = 4, .weave = 2, .partners = Partners::neighbours},
  };
  const Dim3 grid = asked.launch.grid;
  for (Rewrite& rewrite : forced) {
    rewrite.block = asked.launch.block;
    rewrite.dimensions = std::max(rewrite.dimensions, grid.z > 1 ? 3U : (grid.y > 1 ? 2U : 1U));
  }
  return forced;
}

inline std::string described(const Rewrite& rewrite) {
  constexpr std::array partners{"blocks along x", "blocks along y", "neighbours"};
  using std::to_string;
  return "block " + to_string(rewrite.block.x) + "x" + to_string(rewrite.block.y) + "x" +
         to_string(rewrite.block.z) + ", loop " + to_string(rewrite.loop) + ", pack " +
         to_string(rewrite.pack) + ", split " + to_string(rewrite.split) + ", weave " +
         to_string(rewrite.weave) + " " + partners.at(static_cast<std::size_t>(rewrite.partners)) +
         (rewrite.alternates ? ", reversed" : "") + (rewrite.folded.empty() ? "" : ", folded");
}

}  // namespace gridtune::test::rewrites
