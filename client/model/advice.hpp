// What experiments on one captured launch have shown. None of it is stored or served.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <gridtune/contract.hpp>

namespace gridtune {

/// What may change without changing the output.
struct AllowedChanges {
  bool block_with_threads_kept = false;
  bool block_with_grid_kept = false;
  bool capped_grid = false;
};

/// The one size of an inferred contract. It counts threads or blocks.
inline Size only_size(const Contract& contract) {
  return {contract.axes[0].min_size, contract.axes[1].min_size, contract.axes[2].min_size};
}

struct Gain {
  Launch launch;
  Policy policy;
  Contract contract;  ///< inferred
  double time_ns = 0;
  double present_time_ns = 0;
  bool bit_identical = true;
};

struct Advice {
  std::string kernel;  ///< its symbol
  Launch present;
  std::string obstacle;      ///< why it could not be replayed; nothing below holds then
  std::uint32_t inputs = 0;  ///< the recorded one, and those with parts scrambled
  /// Other scalars that the program gave this launch: those that were verified too, and those that
  /// the present launch itself cannot take on the captured memory.
  std::uint32_t other_calls = 0;
  std::uint32_t unfit_calls = 0;
  AllowedChanges freedoms;
  std::optional<Gain> gain;
  bool disturbed = false;  ///< timed on a busy or throttled GPU

  [[nodiscard]] double speed_up() const { return gain ? gain->present_time_ns / gain->time_ns : 1; }
};

}  // namespace gridtune
