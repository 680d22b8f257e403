// Chooses which configurations of a large space to measure, one at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "daemon/tuning/variants/forecast.hpp"

namespace gridtune {

/// How many configurations are measured for each size, unless a user or a file says otherwise.
inline constexpr std::uint32_t usual_evaluations = 200;

class ParameterSearch {
 public:
  /// `space` outlives this. Equal seeds and times give equal searches.
  ParameterSearch(const ParameterSpace& space, std::uint64_t seed);
  ParameterSearch(const ParameterSearch&) = delete;
  ParameterSearch& operator=(const ParameterSearch&) = delete;

  /// Returns the index of the next configuration to measure; none once all are measured.
  std::optional<std::size_t> propose();
  /// Marks a configuration whose time will come later. Until then it counts as mediocre, so that
  /// the next proposals spread out.
  void reserve(std::size_t configuration);
  /// Records a configuration's time, or no time if it has failed.
  void record(std::size_t configuration, std::optional<double> time);

 private:
  struct Measured {
    std::size_t configuration = 0;
    double speed = 0;  // the inverse of its time, or 0
    bool pending = false;
  };

  std::optional<std::size_t> at_random();
  Measured& observation_of(std::size_t configuration);
  void refit();
  void consider(std::size_t configuration);
  void consider_neighbours(std::size_t configuration);
  [[nodiscard]] std::vector<double> scores() const;

  const ParameterSpace& space_;
  std::mt19937_64 random_;
  std::vector<bool> is_measured_;
  std::size_t taken_ = 0;  // measured or reserved
  std::size_t measurements_ = 0;
  std::size_t next_refit_;
  std::vector<Measured> observations_;
  Covariance covariance_;
  std::optional<Forecast> forecast_;
  std::vector<std::size_t> candidates_;
  std::vector<bool> is_candidate_;
};

}  // namespace gridtune
