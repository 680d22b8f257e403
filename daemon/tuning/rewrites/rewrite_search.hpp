// Searches for rewritten code that beats a winner, and has the same output.
#pragma once

#include <functional>

#include "daemon/tuning/measure/bench.hpp"
#include "daemon/tuning/measure/space.hpp"
#include "daemon/tuning/variants/compilers.hpp"

namespace gridtune {

/// For one kernel or variant, on one model of GPU.
class RewriteCompilers : public Compilers {
 public:
  virtual void order(std::size_t configuration, const Rewrite& rewrite) = 0;
  /// Stores the code of a rewrite that is to be served, and fills in its hashes.
  virtual void keep(RewrittenWinner& winner) = 0;
};

struct RewritePlan {
  const KernelOnDevice& kernel;
  const Result& winner;
  /// Every launch of the search has the output of its baseline.
  Problem problem;
  /// Launches that rewrites may stand for, besides the winner's.
  std::vector<Policy> other_policies;
  bool may_fold = true;
  bool may_alternate = false;           ///< whatever serves it will take turns
  std::uint64_t least_moved_bytes = 0;  ///< that one launch surely reads and writes
  double least_saving_ns = 0;
  std::uint64_t seed = 0;
  std::function<bool()> out_of_time = [] { return false; };
  std::function<void()> add_inputs = [] {};  ///< is called before a verification
};

struct RewriteFindings {
  /// The fastest, and if that folds arguments, one that does not too.
  std::vector<RewrittenWinner> winners;
  /// Another order of its threads has gone wrong, as with a data race. Others may then go right by
  /// chance, at any size.
  bool is_refuted = false;
};

/// Throws no `BenchError`.
RewriteFindings search_rewrites(const RewritePlan& plan, Bench& bench, RewriteCompilers& compilers);

}  // namespace gridtune
