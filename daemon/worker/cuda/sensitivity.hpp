// Measures how far each float of the reference's output moves when the inputs are nudged.
// tolerance.hpp says what that is for.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "workload.hpp"

namespace gridtune::worker {

/// It costs some dozens of launches, so nothing is measured until a comparison needs it.
class Sensitivity {
 public:
  explicit Sensitivity(Workload& workload) : workload_(workload) {}

  /// Measures with further nudges, and returns false if there are none left to try.
  bool refine();

  /// The device address of an output's `Movement`s; 0 until they are measured.
  [[nodiscard]] std::uint64_t movements(const Buffer& output) const;
  [[nodiscard]] Movement movement(const Buffer& output, std::uint64_t index) const;

 private:
  /// Inputs of one type that are nudged together, by buffer id.
  using Group = std::vector<std::uint32_t>;

  struct Output {
    std::uint64_t movements = 0;
    std::uint64_t unnudged = 0;  ///< what the reference computes from the inputs as they are
  };

  void begin(const Declaration& declared);
  void probe(const Declaration& declared, const Group& group, bool coarse);

  Workload& workload_;
  std::vector<Group> groups_;
  std::map<std::uint32_t, Output> outputs_;
  std::uint64_t ranges_ = 0;  // a `ValueRange` for each buffer id
  std::uint64_t probes_ = 0;
  std::size_t stage_ = 0;
};

}  // namespace gridtune::worker
