#include "daemon/tuning/launches/race.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "client/model/add_once.hpp"

namespace gridtune {
namespace {

// Launches closer than this tie.
constexpr Margin tie{0.005, 10};
// A smaller gain is not worth departing from the launch that the programmer wrote.
constexpr Margin over_default{0.008, 15};
// The same launch moves by about this when its buffers land on other pages.
constexpr Margin over_incumbent{0.02, 40};
// CUPTI times launches of many blocks up to 11% too slow, and short ones to within about 0.2 us.
constexpr Margin screening_error{0.15, 250};
// How far one burst sample can be from the truth.
constexpr Margin one_burst_error{0.025, 40};

/// Launches of one kind of grid scale alike with the size.
enum class GridKind : std::uint8_t { one_wave, several_waves, exact };

GridKind kind_of(const Trials& trials, std::size_t i) {
  const KernelOnDevice& kernel = trials.kernel();
  const Launch& launch = trials.launch(i);
  if (trials.policies(i).front().strategy == Strategy::exact) {
    return GridKind::exact;
  }
  const std::uint64_t wave =
      std::uint64_t{kernel.resident_blocks(launch)} * kernel.target().device.model.sm_count;
  return launch.blocks() <= wave ? GridKind::one_wave : GridKind::several_waves;
}

class Race {
 public:
  Race(Trials& trials, const Rivals& rivals)
      : trials_(&trials),
        rivals_(rivals),
        effort_(trials.effort()),
        incumbent_(find_alive(rivals.incumbent)),
        neighbour_(find_alive(rivals.neighbour)) {}

  void run_first_round() {
    Indices first = with_default_and_incumbent(first_round());
    std::erase_if(first, [this](std::size_t i) { return trials_->burst_samples(i) != 0; });
    trials_->burst(first, 1);
  }

  void run_final(const std::function<bool()>& out_of_time) {
    Indices finalists = trials_->ranking_by_bursts();
    if (finalists.empty()) {
      return;
    }
    const double best = trials_->timed(finalists.front()).ns;
    std::erase_if(finalists, [&](std::size_t i) {
      return trials_->timed(i).ns > best + one_burst_error.of(best);
    });
    const bool neighbour_is_near =
        neighbour_ && std::find(finalists.begin(), finalists.end(), *neighbour_) != finalists.end();
    finalists.resize(std::min(finalists.size(), effort_.finalists()));
    if (neighbour_is_near) {
      add_once(finalists, *neighbour_);
    }
    finalists = with_default_and_incumbent(finalists);
    for (int step = 0; step < effort_.most_steps() && finalists.size() > 1; ++step) {
      trials_->burst(finalists, effort_.rounds_per_step());
      finalists = out_of_time() ? Indices{} : undecided(finalists);
    }
  }

  [[nodiscard]] RaceResult standings() const {
    const Indices ranked = trials_->ranking_by_bursts();
    if (!trials_->alive(Trials::baseline) || ranked.empty()) {
      throw BenchRefusal("the default launch could not be timed: {}",
                         trials_->measurements().front().detail);
    }
    // A lucky first sample is no lead: the leader is among those that ran the final.
    const auto finalist = std::find_if(ranked.begin(), ranked.end(), [this](std::size_t i) {
      return trials_->burst_samples(i) > 1;
    });
    const Estimate best = trials_->timed(finalist != ranked.end() ? *finalist : ranked.front());
    Indices tied = ranked;
    std::erase_if(tied, [&](std::size_t i) {
      return significantly_faster(best, trials_->timed(i), tie) ||
             (trials_->burst_samples(i) == 1 && finalist != ranked.end());
    });

    RaceResult standings;
    const Policy& fallback = trials_->kernel().default_policy();
    const Estimate baseline = trials_->timed(Trials::baseline);
    if (significantly_faster(best, baseline, over_default)) {
      standings.contenders = contenders_among(tied, baseline);
    } else {
      standings.contenders = {fallback};
      standings.decision = Decision::default_is_best;
    }
    if (incumbent_ && trials_->alive(*incumbent_)) {
      std::erase_if(standings.contenders, [this](const Policy& policy) {
        return !beats_incumbent(*trials_->find(policy));
      });
    }
    if (standings.contenders.empty()) {
      standings.contenders = {*rivals_.incumbent};
      standings.decision =
          *rivals_.incumbent == fallback ? Decision::default_is_best : Decision::kept_incumbent;
    }
    const std::size_t first = *trials_->find(standings.contenders.front());
    standings.ties = static_cast<std::uint32_t>(
        std::count_if(tied.begin(), tied.end(), [first](std::size_t i) { return i != first; }));
    standings.runners_up = runners_up(ranked);
    return standings;
  }

 private:
  [[nodiscard]] std::optional<std::size_t> find_alive(const std::optional<Policy>& policy) const {
    const auto i = policy ? trials_->find(*policy) : std::nullopt;
    return i && trials_->alive(*i) ? i : std::nullopt;
  }

  [[nodiscard]] Indices with_default_and_incumbent(Indices finalists) const {
    add_once(finalists, Trials::baseline);
    if (incumbent_) {
      add_once(finalists, *incumbent_);
    }
    return finalists;
  }

  /// The best launches by screening. Screening's bias grows with the number of blocks, so the best
  /// of each octave of that number enter too.
  [[nodiscard]] Indices first_round() const {
    const Indices ranking = trials_->ranking();
    const std::size_t places = effort_.first_round_size();
    std::multiset<std::uint64_t> octaves;
    Indices entrants;
    for (const std::size_t i : ranking) {
      const double best = trials_->screened_ns(ranking.front());
      if (trials_->screened_ns(i) > best + screening_error.of(best)) {
        break;
      }
      const std::uint64_t octave = std::bit_width(trials_->launch(i).blocks());
      if (entrants.size() < places * 3 / 4 || octaves.count(octave) < (places + 8) / 16 ||
          i == neighbour_) {
        entrants.push_back(i);
        octaves.insert(octave);
      }
    }
    return entrants;
  }

  /// The leader, and those that are neither clearly slower nor known to tie with it.
  [[nodiscard]] Indices undecided(Indices finalists) const {
    std::erase_if(finalists, [this](std::size_t i) { return !trials_->alive(i); });
    if (finalists.empty()) {
      return finalists;
    }
    const std::size_t leader = *std::min_element(
        finalists.begin(), finalists.end(),
        [this](auto a, auto b) { return trials_->timed(a).ns < trials_->timed(b).ns; });
    const Estimate best = trials_->timed(leader);
    std::erase_if(finalists, [&](std::size_t i) {
      const Estimate other = trials_->timed(i);
      Margin margin = i == Trials::baseline ? over_default : tie;
      margin = i == incumbent_ ? over_incumbent : margin;
      return i != leader && (significantly_faster(best, other, margin) ||
                             error_between(best, other) < tie.of(best.ns));
    });
    return finalists;
  }

  /// Samples from one graph and one state of L2 agree with each other better than with the truth.
  /// So a gain over the incumbent must show again in each of several paired timings.
  [[nodiscard]] bool beats_incumbent(std::size_t challenger) const {
    if (!significantly_faster(trials_->timed(challenger), trials_->timed(*incumbent_),
                              over_incumbent)) {
      return false;
    }
    for (int n = 0; n < effort_.paired_timings(); ++n) {
      const auto pair = trials_->time_pair(challenger, *incumbent_, n % 2 != 0);
      if (!pair ||
          !significantly_faster({pair->challenger_ns}, {pair->holder_ns}, over_incumbent)) {
        return false;
      }
    }
    return true;
  }

  /// A launch that `exact` and some caps all give enters twice, as the loosest and the tightest of
  /// them, since they part ways at larger sizes.
  [[nodiscard]] std::vector<Policy> contenders_among(const Indices& tied,
                                                     const Estimate& baseline) const {
    std::vector<Policy> contenders;
    for (const std::size_t i : tied) {
      if (!significantly_faster(trials_->timed(i), baseline, over_default)) {
        continue;
      }
      if (i == neighbour_) {
        contenders.insert(contenders.begin(), *rivals_.neighbour);
      }
      const std::vector<Policy> policies = trials_->policies(i);
      add_once(contenders, policies.front());
      add_once(contenders, policies[std::min<std::size_t>(1, policies.size() - 1)]);
    }
    contenders.resize(std::min(contenders.size(), effort_.contenders()));
    return contenders;
  }

  [[nodiscard]] std::vector<Policy> runners_up(const Indices& ranked) const {
    std::vector<Policy> policies;
    std::set<GridKind> seen;
    for (const std::size_t i : ranked) {
      if (seen.insert(kind_of(*trials_, i)).second) {
        policies.push_back(trials_->policies(i).front());
      }
    }
    if (rivals_.neighbour) {
      add_once(policies, *rivals_.neighbour);
    }
    return policies;
  }

  Trials* trials_;
  Rivals rivals_;
  Effort effort_;
  std::optional<std::size_t> incumbent_;
  std::optional<std::size_t> neighbour_;
};

}  // namespace

RaceResult race(Trials& trials, const Rivals& rivals, const std::function<bool()>& out_of_time) {
  Race race{trials, rivals};
  race.run_first_round();
  race.run_final(out_of_time);
  return race.standings();
}

}  // namespace gridtune
