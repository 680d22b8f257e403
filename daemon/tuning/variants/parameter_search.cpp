#include "daemon/tuning/variants/parameter_search.hpp"

#include <algorithm>

namespace gridtune {
namespace {

/// This many configurations are drawn at random, so that the first fit has something to go by.
constexpr std::size_t random_start = 12;
/// The model is fitted again each time the measurements have grown by a quarter, or by this many.
constexpr std::size_t longest_refit_gap = 50;
/// These two bound the cost of a proposal, however large the space and however long the search.
constexpr std::size_t max_observations = 256;
constexpr std::size_t random_candidates = 4096;
/// The neighbours of this many of the best are candidates too.
constexpr std::size_t leaders = 10;
constexpr std::size_t most_neighbours = 256;

}  // namespace

ParameterSearch::ParameterSearch(const ParameterSpace& space, std::uint64_t seed)
    : space_(space),
      random_(seed),
      is_measured_(space.configurations.size()),
      next_refit_(random_start),
      covariance_(space) {}

std::optional<std::size_t> ParameterSearch::propose() {
  if (measurements_ >= next_refit_ && taken_ < is_measured_.size()) {
    refit();
  }
  if (!forecast_ || std::ranges::max(observations_, {}, &Measured::speed).speed == 0) {
    return at_random();
  }
  const std::vector<double> gains = forecast_->expected_improvement(scores());
  std::optional<std::size_t> best;
  for (std::size_t i = 0; i < candidates_.size(); ++i) {
    if (!is_measured_[candidates_[i]] && (!best || gains[i] > gains[*best])) {
      best = i;
    }
  }
  return best ? candidates_[*best] : at_random();
}

ParameterSearch::Measured& ParameterSearch::observation_of(std::size_t configuration) {
  if (const auto known = std::ranges::find(observations_, configuration, &Measured::configuration);
      known != observations_.end()) {
    return *known;
  }
  taken_ += is_measured_[configuration] ? 0 : 1;
  is_measured_[configuration] = true;
  if (forecast_) {
    forecast_->add_measured(space_.configurations[configuration]);
  }
  return observations_.emplace_back(Measured{configuration});
}

void ParameterSearch::reserve(std::size_t configuration) {
  observation_of(configuration).pending = true;
}

void ParameterSearch::record(std::size_t configuration, std::optional<double> time) {
  ++measurements_;
  const double speed = time ? 1 / *time : 0;
  const auto faster = std::ranges::count_if(
      observations_, [speed](const Measured& other) { return other.speed >= speed; });
  observation_of(configuration) = {configuration, speed};
  if (forecast_ && static_cast<std::size_t>(faster) < leaders) {
    consider_neighbours(configuration);
  }
}

std::optional<std::size_t> ParameterSearch::at_random() {
  if (taken_ == is_measured_.size()) {
    return std::nullopt;
  }
  while (true) {
    if (const std::size_t drawn = random_() % is_measured_.size(); !is_measured_[drawn]) {
      return drawn;
    }
  }
}

void ParameterSearch::refit() {
  next_refit_ = measurements_ + std::min(measurements_ / 4, longest_refit_gap);
  std::vector<Measured> pending;
  std::ranges::copy_if(observations_, std::back_inserter(pending), &Measured::pending);
  std::erase_if(observations_, [](const Measured& each) { return each.pending; });
  std::ranges::stable_sort(observations_, std::greater{}, &Measured::speed);
  // The best half stay. The others are thinned at random, and still mark where not to look.
  while (observations_.size() > max_observations) {
    const std::size_t kept = max_observations / 2;
    observations_.erase(
        observations_.begin() +
        static_cast<std::ptrdiff_t>(kept + (random_() % (observations_.size() - kept))));
  }
  Features measured;
  for (const Measured& each : observations_) {
    covariance_.append(measured, space_.configurations[each.configuration]);
  }
  covariance_.learn(measured, scores());

  forecast_.emplace(covariance_);
  candidates_.clear();
  is_candidate_.assign(is_measured_.size(), false);
  const bool takes_all = is_measured_.size() <= 2 * random_candidates;
  for (std::size_t i = 0; i < (takes_all ? is_measured_.size() : random_candidates); ++i) {
    consider(takes_all ? i : random_() % is_measured_.size());
  }
  consider(at_random().value());
  for (std::size_t i = 0; i < std::min(leaders, observations_.size()); ++i) {
    consider_neighbours(observations_[i].configuration);
  }
  observations_.insert(observations_.end(), pending.begin(), pending.end());
  for (const Measured& each : observations_) {
    forecast_->add_measured(space_.configurations[each.configuration]);
  }
}

void ParameterSearch::consider(std::size_t configuration) {
  if (!is_measured_[configuration] && !is_candidate_[configuration]) {
    is_candidate_[configuration] = true;
    candidates_.push_back(configuration);
    forecast_->add_candidate(space_.configurations[configuration]);
  }
}

/// Makes candidates of the configurations that differ from this one in one parameter.
void ParameterSearch::consider_neighbours(std::size_t configuration) {
  const std::size_t radius = 1 + (most_neighbours / space_.parameters.size() / 2);
  for (std::size_t p = 0; p < space_.parameters.size(); ++p) {
    Configuration neighbour = space_.configurations[configuration];
    const std::size_t own = neighbour[p];
    const std::size_t end = std::min(own + radius + 1, space_.parameters[p].values.size());
    for (std::size_t value = own - std::min(own, radius); value < end; ++value) {
      neighbour[p] = static_cast<std::uint32_t>(value);
      if (const auto found = space_.find(neighbour)) {
        consider(*found);
      }
    }
  }
}

/// Scores are speeds and not times, so that the model resolves the fast configurations best.
/// Failures and the slowest quarter all score alike.
std::vector<double> ParameterSearch::scores() const {
  std::vector<double> all;
  std::ranges::transform(observations_, std::back_inserter(all), &Measured::speed);
  std::vector<double> ranked = all;
  std::erase(ranked, 0);
  if (ranked.empty()) {
    return all;
  }
  std::ranges::sort(ranked);
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i] = observations_[i].pending ? ranked[ranked.size() * 3 / 4] : all[i];
  }
  double mean = 0;
  for (double& each : all) {
    each = std::max(each, ranked[ranked.size() / 4]) / ranked.back();
    mean += each / static_cast<double>(all.size());
  }
  for (double& each : all) {
    each -= mean;
  }
  return all;
}

}  // namespace gridtune
