// A rewrite of a kernel, and the launch that it needs. docs/rewrites.md is the manual.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gridtune/geometry.hpp>

namespace gridtune {

/// Of up to eight bytes. A copy of a constant length needs no call.
inline std::uint64_t value_at(const char* bytes, std::size_t length) {
  if (std::uint32_t value = 0; length == sizeof value) [[likely]] {
    std::memcpy(&value, bytes, sizeof value);
    return value;
  }
  std::uint64_t value = 0;
  length == sizeof value ? std::memcpy(&value, bytes, sizeof value)
                         : std::memcpy(&value, bytes, length);
  return value;
}

/// Up to eight bytes of one parameter, which the rewritten code takes to have this value.
struct FoldedArgument {
  std::uint32_t parameter = 0;
  std::uint32_t offset = 0;
  std::uint32_t length = 0;
  std::uint64_t value = 0;
  bool is_real = false;  ///< it is declared as a float or a double

  /// `argument` is the whole parameter.
  [[nodiscard]] std::uint64_t value_in(const void* argument) const {
    return value_at(static_cast<const char*>(argument) + offset, length);
  }
  [[nodiscard]] bool lies_within(std::size_t parameter_bytes) const {
    return std::size_t{offset} + length <= parameter_bytes;
  }
  /// For the bytes of all arguments.
  [[nodiscard]] bool holds_in(const std::vector<std::string>& arguments) const {
    return parameter < arguments.size() && lies_within(arguments[parameter].size()) &&
           value_in(arguments[parameter].data()) == value;
  }
  bool operator==(const FoldedArgument&) const = default;
};

/// Which of the program's threads one woven thread stands for.
enum class Partners : std::uint8_t {
  blocks_along_x,  ///< those with its threadIdx in consecutive blocks
  blocks_along_y,
  neighbours,  ///< consecutive ones of one block, whose accesses may merge into wide ones
};

/// The rewritten kernel's last parameter, which follows the program's own.
struct AskedLaunch {
  gridtune_dim3 grid{};
  std::uint32_t shared_bytes = 0;  ///< for each of the joined blocks
  std::uint32_t is_reversed = 0;   ///< code that alternates then begins with the last block
};

inline constexpr std::uint32_t max_weave = 16;
/// Its own last one among them. Their addresses are gathered on the stack for each launch.
inline constexpr std::size_t max_rewritten_parameters = 128;
/// The most bytes that one load or store moves.
inline constexpr std::uint32_t widest_access = 16;

/// Rewritten code runs the threads of the launch that is asked for, with their own coordinates.
struct Rewrite {
  /// Each joined block's dynamic shared memory starts at a multiple of this.
  static constexpr std::uint32_t shared_alignment = 128;

  Dim3 block;                    ///< of the launches that it stands for
  std::uint32_t dimensions = 1;  ///< their grids have one block along any further axis
  /// If not 0, the grid has at most this many times the blocks that the GPU runs at once, and each
  /// block loops over those that are asked for.
  std::uint32_t loop = 0;
  std::uint32_t pack = 1;   ///< this many blocks share a real one
  std::uint32_t split = 1;  ///< one block becomes this many real ones
  std::uint32_t weave = 1;  ///< one real thread does the work of this many
  Partners partners = Partners::blocks_along_x;
  /// The launch bounds leave registers for this many real blocks on an SM; 0 asks for nothing.
  std::uint32_t resident_blocks = 0;
  /// Every other launch takes its blocks in reverse order, and so begins with data that is in L2.
  bool alternates = false;
  std::vector<FoldedArgument> folded;

  [[nodiscard]] std::uint32_t woven(Partners which) const { return partners == which ? weave : 1; }
  [[nodiscard]] std::uint32_t woven_blocks() const { return weave / woven(Partners::neighbours); }
  /// Those that one real block runs at a time. Each has its own part of the shared memory.
  [[nodiscard]] std::uint32_t joined_blocks() const { return pack * woven_blocks(); }
  /// If so, the real block has only the x axis.
  [[nodiscard]] bool regroups_threads() const {
    return pack > 1 || split > 1 || woven(Partners::neighbours) > 1;
  }
  /// Whether any thread runs at another place of the real launch than its own.
  [[nodiscard]] bool moves_threads() const {
    return loop != 0 || weave > 1 || alternates || regroups_threads();
  }
  /// The real threads that one block takes.
  [[nodiscard]] std::uint32_t threads_for_a_block() const {
    return static_cast<std::uint32_t>(block.volume() / woven(Partners::neighbours));
  }
  [[nodiscard]] Dim3 real_block() const {
    return regroups_threads() ? Dim3{threads_for_a_block() * pack / split} : block;
  }
  /// The blocks along an axis that one real block runs at a time, before any `split`.
  [[nodiscard]] std::uint32_t blocks_together(unsigned axis) const {
    return axis == 0 ? pack * woven(Partners::blocks_along_x)
                     : (axis == 1 ? woven(Partners::blocks_along_y) : 1);
  }

  [[nodiscard]] AskedLaunch last_argument(const Launch& asked, bool is_reversed = false) const {
    const std::uint32_t unit = joined_blocks() > 1 ? shared_alignment : 1;
    return {asked.grid, (asked.shared_bytes + unit - 1) / unit * unit, is_reversed ? 1U : 0U};
  }

  /// `resident` is how many real blocks the whole GPU runs at once. Returns nothing if this code
  /// cannot stand for the launch.
  [[nodiscard]] std::optional<Launch> real_launch(const Launch& asked,
                                                  std::uint64_t resident) const;
  /// Why no kernel could have this rewrite; empty if one could. The other methods need that.
  [[nodiscard]] std::string_view problem() const;

  bool operator==(const Rewrite&) const = default;
};

/// Rewritten code has no copy of a program's variable, but a constant with its address. In the
/// cubin, those eight bytes are followed by this mark, the variable's name and a zero.
inline constexpr std::string_view variable_mark = "gridtune: the address of ";

/// A rewrite that is faster than the winner that it belongs to, and has the same output.
struct RewrittenWinner {
  Rewrite rewrite;
  Policy policy;        ///< gives the launch that it stands for
  std::string module;   ///< the hash of its cubin
  std::string ptx;      ///< the hash of its PTX, which the table does not have
  double speed_up = 1;  ///< over that winner

  bool operator==(const RewrittenWinner&) const = default;
};

}  // namespace gridtune
