// Runs launches on a bench, and pins each crash, hang or wrong result on the launch that caused it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bench.hpp"
#include "space.hpp"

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
};

/// Lives for one sweep, and remembers across its sizes what has failed.
class Runner {
 public:
  using Note = std::function<void(const std::string&)>;

  /// `note` hears of each kind of failure once.
  Runner(const Subject& subject, Bench& bench, CacheMode cache, Note note);

  [[nodiscard]] const Subject& subject() const { return *subject_; }

  /// Throws `SizeUnavailable` if the default cannot launch at `size`.
  [[nodiscard]] Problem problem(const Size& size) const;

  /// Throws `KernelIsBroken` if the default is wrong there. `Flaw::no_output` is left to the
  /// caller.
  Prepared prepare(const Problem& problem);

  std::vector<Timing> screen(const Problem& problem, std::span<const Launch> launches,
                             std::uint32_t warm_ups, std::uint32_t rounds);
  std::vector<Timing> burst(const Problem& problem, std::span<const Burst> bursts,
                            std::uint32_t rounds);
  std::vector<Check> verify(const Problem& problem, std::span<const Launch> launches);

  /// A policy that fails at one size is not trusted at any other. The default is never condemned.
  void condemn(const Policy& policy, const Check& why);
  [[nodiscard]] const Check* condemned(const Policy& policy) const;

  /// Whether any launch has been wrong. Wrong launches skip work, so they would lead the search.
  [[nodiscard]] bool saw_wrong_result() const { return saw_wrong_result_; }

 private:
  template <class Answer, class Item, class Call>
  std::vector<Answer> isolate(const Problem& problem, std::span<const Item> items, Call call);

  Check blame(const Problem& problem, const Launch& launch, const BenchFault& fault);
  Check judge(const Problem& problem, const Launch& launch, const Verdict& verdict);
  [[nodiscard]] std::optional<Check> known_to_fault(const Problem& problem,
                                                    const Launch& launch) const;
  void note_once(const std::string& kind, const std::string& text);

  struct Fault {
    Dim3 block;
    Check check;
  };

  const Subject* subject_;
  Bench* bench_;
  CacheMode cache_;
  Note note_;
  std::set<std::string> noted_;
  std::vector<std::pair<Policy, Check>> condemned_;
  std::vector<Fault> faults_;
  std::size_t survivors_ = 0;
  bool saw_wrong_result_ = false;
};

}  // namespace gridtune
