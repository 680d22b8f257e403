// Runs launches on a bench, and pins each crash, hang or wrong result on the launch that caused it.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "client/model/failed_choice.hpp"
#include "daemon/tuning/measure/bench.hpp"
#include "daemon/tuning/measure/space.hpp"

namespace gridtune {

/// Nothing more can be learnt about this kernel: its default is wrong, or most launches fault.
class KernelIsBroken : public Error {
 public:
  using Error::Error;
};

struct Check {
  Outcome outcome = Outcome::ok;
  std::string detail;
  bool bit_identical = true;
  Flaw flaw = Flaw::none;
  std::string advice;  ///< the same for all launches that fail for one cause
};

/// For a `LaunchRunner` whose caller reports failures by itself.
inline void ignore_note(const std::string& /*note*/) {}

/// Lives for one sweep, and remembers across its sizes what has failed.
class LaunchRunner {
 public:
  using Note = std::function<void(const std::string&)>;

  /// `note` hears of each kind of failure once.
  LaunchRunner(const KernelOnDevice& kernel, Bench& bench, const SweepOptions& options, Note note);

  [[nodiscard]] const KernelOnDevice& kernel() const { return *kernel_; }

  /// Throws `SizeUnavailable` if the default cannot launch at `size`.
  [[nodiscard]] Problem problem(const Size& size) const;

  /// Throws `KernelIsBroken` if the default is wrong there. `Flaw::no_output` is left to the
  /// caller.
  Prepared prepare(const Problem& problem);
  /// The same, but throws `BenchRefusal` for that flaw.
  Prepared prepare_verifiable(const Problem& problem);

  std::vector<Timing> screen(const Problem& problem, std::span<const Launch> launches,
                             std::uint32_t warm_ups, std::uint32_t rounds);
  std::vector<Timing> burst(const Problem& problem, std::span<const Burst> bursts,
                            std::uint32_t rounds);
  std::vector<Check> verify(const Problem& problem, std::span<const Launch> launches);

  /// Verifies the policies at a size other than the one being tuned, and bans those that fail.
  /// A size at which one is wrong tends to show up others, so all candidates are then tried there.
  void vet(const Problem& problem, std::span<const Policy> policies);

  /// No policy that gives this launch at this size is trusted at any size, except the default.
  void ban(const Size& size, const Launch& launch, const Check& why);
  /// Bans what has failed before. A race may pass if it is tried again, so it is not.
  void ban(std::span<const FailedChoice> failed);
  /// Null if the policy is trusted.
  [[nodiscard]] const Check* banned(const Policy& policy) const;
  /// The distinct launches of those policies that are trusted, after the default's.
  [[nodiscard]] std::vector<Launch> trusted_launches(std::span<const Policy> policies,
                                                     const Problem& problem) const;

  /// Whether any launch has been wrong. Wrong launches skip work, so they would lead the search.
  [[nodiscard]] bool saw_wrong_result() const { return saw_wrong_result_; }

 private:
  template <class Answer, class Item, class Call>
  std::vector<Answer> isolate(const Problem& problem, std::span<const Item> items, Call call);

  /// Returns whether any was wrong.
  bool ban_failures(const Problem& problem, std::span<const Policy> policies);
  Check blame(const Problem& problem, const Launch& launch, const BenchFault& fault);
  Check judge(const Problem& problem, const Launch& launch, const Verdict& verdict);
  /// For a launch with a wrong output: whether it is capped, and right without its cap.
  bool cap_is_to_blame(const Problem& problem, const Launch& launch);
  [[nodiscard]] std::optional<Check> known_to_fault(const Problem& problem,
                                                    const Launch& launch) const;
  void note_once(const std::string& kind, const std::string& text);

  struct Fault {
    Dim3 block;
    Check check;
  };

  /// An exact launch that was verified only to explain a capped one.
  struct Control {
    Launch launch;
    bool passed = false;
  };

  struct Ban {
    Size size;
    Launch launch;
    Check check;
  };

  const KernelOnDevice* kernel_;
  Bench* bench_;
  SweepOptions options_;
  Note note_;
  std::set<std::string> noted_;
  std::vector<Ban> banned_;
  std::vector<Fault> faults_;
  std::vector<Control> controls_;
  std::size_t survivors_ = 0;
  bool saw_wrong_result_ = false;
};

}  // namespace gridtune
