#include "daemon/tuning/calls/consensus.hpp"

#include <algorithm>
#include <numeric>

#include "client/model/text.hpp"
#include "daemon/tuning/measure/diagnosis.hpp"

namespace gridtune {
namespace {

/// Each group costs a run of all the builds that are left, so builds that all differ end it early.
constexpr std::size_t most_groups = 4;

using Builds = std::vector<std::size_t>;

bool has_expected_outputs(const Call& call) {
  return std::ranges::any_of(call.arrays,
                             [](const CallArray& each) { return each.expected.has_value(); });
}

class Vote {
 public:
  Vote(const Call& call, Bench& bench, const Problem& problem, bool has_expected)
      : call_(call),
        bench_(bench),
        problem_(problem),
        has_expected_(has_expected),
        left_(call.builds.size()) {
    std::iota(left_.begin(), left_.end(), 0);
    for (const Build& build : call.builds) {
      found_.measurements.push_back({.policy = Policy::exact(build.launch.block),
                                     .launch = build.launch,
                                     .parameters = build.parameters});
    }
  }

  Consensus hold() && {
    while (!left_.empty() && groups_.size() < most_groups && !is_decided()) {
      form_group();
    }
    if (is_decided() && groups_.front().lack_of_evidence) {
      refuse(groups_.front());
    } else if (is_decided()) {
      accept(groups_.front());
    } else {
      found_.problem = groups_.empty() ? lack_of_a_group() : disagreement();
    }
    return std::move(found_);
  }

 private:
  struct Group {
    Builds members;
    Builds bit_identical;
    std::optional<std::string>
        lack_of_evidence;  ///< why their output proves nothing, if it does not
  };

  [[nodiscard]] bool is_decided() const {
    if (groups_.empty()) {
      return false;
    }
    const Builds& largest = groups_.front().members;
    const bool has_trusted_first =
        call_.purpose == CallPurpose::resume || call_.purpose == CallPurpose::race;
    if (has_expected_ || (has_trusted_first && largest.front() == 0)) {
      return true;
    }
    return largest.size() >
           std::max(left_.size(), groups_.size() > 1 ? groups_[1].members.size() : 0);
  }

  /// The first build that is left becomes the reference of all the others.
  void form_group() {
    const std::size_t first = left_.front();
    left_.erase(left_.begin());
    problem_.baseline = launch_of_build(first);
    Group group{{first}, {first}};
    try {
      const Prepared prepared = bench_.prepare(problem_);
      found_.zero_inputs = prepared.zero_inputs;
      if (prepared.baseline.flaw == Flaw::no_output) {
        group.lack_of_evidence = prepared.baseline.message;
      } else if (prepared.baseline.flaw != Flaw::none) {
        fail(first, prepared.baseline);
        return;
      }
    } catch (const BenchFault& fault) {
      fail(first, fault);
      return;
    }
    compare(std::exchange(left_, {}), group);
    groups_.push_back(std::move(group));
    std::ranges::stable_sort(groups_, std::greater{},
                             [](const Group& each) { return each.members.size(); });
  }

  /// After a fault, each build runs alone, so that only the culprit fails.
  void compare(const Builds& builds, Group& group) try {
    std::vector<Launch> launches;
    std::ranges::transform(builds, std::back_inserter(launches), launch_of_build);
    const std::vector<Verdict> verdicts = bench_.verify(problem_, launches);
    for (std::size_t i = 0; i < builds.size(); ++i) {
      place(builds[i], verdicts.at(i), group);
    }
  } catch (const BenchFault& fault) {
    if (builds.size() == 1) {
      fail(builds.front(), fault);
      return;
    }
    for (const std::size_t build : builds) {
      compare({build}, group);
    }
  }

  void place(std::size_t build, const Verdict& verdict, Group& group) {
    if (verdict.flaw == Flaw::none) {
      group.members.push_back(build);
      group.bit_identical.insert(group.bit_identical.end(), verdict.bit_identical ? 1 : 0, build);
    } else if (is_wrong_output(verdict.flaw) && !has_expected_) {
      left_.push_back(build);
      found_.measurements[build].detail =
          fmt::format("unlike {}, it {}", name_of(group.members.front()), symptom_of(verdict));
    } else {
      fail(build, verdict);
    }
  }

  void fail(std::size_t build, const Verdict& verdict) {
    Measurement& failed = found_.measurements[build];
    const bool is_rejected = verdict.flaw == Flaw::rejected;
    failed.outcome = is_rejected ? Outcome::rejected : Outcome::wrong;
    failed.detail = is_rejected ? verdict.message : "it " + symptom_of(verdict);
  }

  void fail(std::size_t build, const BenchFault& fault) {
    found_.measurements[build].outcome = fault.outcome();
    found_.measurements[build].detail = fmt::format(
        "it {}: {}", fault.outcome() == Outcome::hung ? "did not finish" : "crashed", fault.what());
  }

  void accept(const Group& group) {
    found_.right = group.members;
    found_.bit_identical = group.bit_identical;
    for (std::size_t build = 0; build < call_.builds.size(); ++build) {
      Measurement& each = found_.measurements[build];
      if (std::ranges::binary_search(group.members, build)) {
        each.detail.clear();
      } else if (each.outcome == Outcome::ok) {
        each.outcome = Outcome::wrong;
        // A build that came before the group was its own reference, and so has no symptom yet.
        each.detail =
            build > group.members.front()
                ? each.detail
                : fmt::format("its output differs from that of {} configurations that agree",
                              group.members.size());
      }
    }
  }

  /// The commonest output proves nothing, so no build is known to be right or wrong.
  void refuse(const Group& group) {
    found_.lacks_evidence = true;
    found_.problem =
        "no configuration can be verified: the kernel " + group.lack_of_evidence.value();
    for (Measurement& each : found_.measurements) {
      each.outcome = each.outcome == Outcome::ok ? Outcome::untimed : each.outcome;
    }
  }

  /// What every build does is more likely the fault of the arrays than of the builds, so none is
  /// remembered as wrong.
  std::string lack_of_a_group() {
    for (Measurement& each : found_.measurements) {
      each.outcome = each.outcome == Outcome::wrong ? Outcome::rejected : each.outcome;
    }
    return fmt::format("no configuration can be verified; with {}, {}", name_of(0),
                       found_.measurements.front().detail);
  }

  [[nodiscard]] std::string disagreement() const {
    const Measurement& other =
        *std::ranges::find_if(found_.measurements, [](const Measurement& each) {
          return each.outcome == Outcome::ok && !each.detail.empty();
        });
    return fmt::format(
        "its configurations disagree, and no result is the commonest; for one, {}: {}",
        to_text(other.parameters), other.detail);
  }

  [[nodiscard]] std::string name_of(std::size_t build) const {
    return to_text(call_.builds[build].parameters);
  }

  const Call& call_;
  Bench& bench_;
  Problem problem_;
  bool has_expected_;
  Builds left_;                // those that ran, and are in no group yet
  std::vector<Group> groups_;  // the largest first
  Consensus found_;
};

/// Zeros hide wrong factors, so a build must be right on random values in their place too.
Consensus right_in_both(Consensus own, const Consensus& scrambled) {
  const auto disagrees = [](const Measurement& each) { return each.outcome == Outcome::ok; };
  if (scrambled.right.empty()) {
    return std::ranges::any_of(scrambled.measurements, disagrees) ? scrambled : own;
  }
  std::erase_if(own.right, [&](std::size_t build) {
    own.measurements[build] = scrambled.measurements[build];
    return !std::ranges::binary_search(scrambled.right, build);
  });
  if (own.right.empty()) {
    own.problem = "no configuration is right both on its zeros and on other values";
  }
  return own;
}

CaptureInput all_scrambled(const Call& call) {
  CaptureInput input;
  std::ranges::transform(call.arrays, std::back_inserter(input.scrambled), &CallArray::name);
  return input;
}

}  // namespace

Consensus find_consensus(const Call& call, const BenchOpener& open, const Problem& problem) {
  const auto vote = [&](const CaptureInput& input) {
    const bool has_expected = has_expected_outputs(call) && input.scrambled.empty();
    Consensus found = Vote{call, *open(input), problem, has_expected}.hold();
    found.input = input;
    return found;
  };
  Consensus own = vote({});
  if (own.lacks_evidence && !has_expected_outputs(call)) {
    return vote(all_scrambled(call));
  }
  return own.right.empty() || own.zero_inputs.empty()
             ? own
             : right_in_both(own, vote({.scrambled = own.zero_inputs}));
}

CaptureInput input_for_launches(const Call& call, Bench& bench) try {
  const Verdict own = bench.prepare({call.size, call.builds.front().launch}).baseline;
  return own.flaw == Flaw::no_output && !has_expected_outputs(call) ? all_scrambled(call)
                                                                    : CaptureInput{};
} catch (const BenchError&) {
  return {};  // The sweep will meet it again, and report it.
}

}  // namespace gridtune
