#include "daemon/tuning/measure/rewrite_check.hpp"

#include <algorithm>

namespace gridtune {

std::optional<bool> is_rewrite_right(Bench& bench, const Problem& problem, const Launch& launch,
                                     const Verdict& baseline) {
  const std::vector in_each_order(problem.rewrite.value().alternates ? 2 : 1, launch);
  const std::vector<Verdict> verdicts = bench.verify(problem, in_each_order);
  if (verdicts.at(0).flaw == Flaw::rejected) {
    return std::nullopt;
  }
  return std::ranges::all_of(verdicts, [&baseline](const Verdict& each) {
    return each.flaw == Flaw::none && (each.bit_identical || !baseline.bit_identical);
  });
}

}  // namespace gridtune
