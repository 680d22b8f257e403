// Measures how far each float of the reference's output moves when the inputs are nudged.
// tolerance.hpp says what that is for.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include "daemon/worker/cuda/workload.hpp"

namespace gridtune::worker {

/// Measuring costs some dozens of launches, so it waits until a comparison needs it.
class Sensitivity {
 public:
  explicit Sensitivity(Workload& workload) : workload_(workload) {}

  /// Measures with further nudges, and returns false if there are none left to try.
  bool refine();

  /// The device address of an output's `Movement`s; 0 until they are measured.
  [[nodiscard]] std::uint64_t movements(const Buffer& output) const;
  [[nodiscard]] Movement movement(const Buffer& output, std::uint64_t index) const;
  /// See `Tolerance::race_ratio`.
  [[nodiscard]] double race_ratio(const Buffer& output) const;

 private:
  /// Inputs of one type whose ordinary values, or else special ones, are nudged together.
  struct Group {
    std::vector<NudgeJob> nudges;
    double relative = 0;  ///< the nudge that measures sensitivity
    double weight = 0;    ///< the part of that movement which counts
    double usual = 0;     ///< the tolerance that this weight is meant for

    /// A float sum of 16-bit inputs is rounded as floats are, however coarse those inputs were.
    [[nodiscard]] double weight_for(const Buffer& output) const {
      return weight * std::min(1.0, precision_of(output).usual / usual);
    }
  };

  /// Device addresses.
  struct Output {
    std::uint64_t movements = 0;
    std::uint64_t unnudged = 0;  ///< what the reference computes from the inputs as they are
    std::uint64_t mirrored = 0;
  };

  void find_groups(const Declaration& declared);
  void prepare_outputs(const Declaration& declared);
  void probe(const Declaration& declared, const Group& group);
  void run(const Declaration& declared, const Group& group, double relative, bool mirrored);
  /// Records the movements of the run that has just ended. `field` is an offset in `Movement`.
  void record(const Declaration& declared, std::size_t field, const Group* weighed, bool is_noise);

  Workload& workload_;
  std::vector<Group> groups_;
  std::map<std::uint32_t, Output> outputs_;  // by buffer id
  std::uint64_t seed_ = 0;
  std::size_t stage_ = 0;
};

}  // namespace gridtune::worker
