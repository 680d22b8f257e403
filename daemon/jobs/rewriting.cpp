#include "daemon/jobs/rewriting.hpp"

#include "client/model/keys/hash.hpp"
#include "client/model/text.hpp"
#include "client/protocol/json_fields.hpp"
#include "daemon/tuning/measure/watched_bench.hpp"
#include "daemon/tuning/variants/family.hpp"

namespace gridtune {

CodeToCompile JobRewriteCompilers::code_of(const Rewrite& rewrite) const {
  CodeToCompile code = code_;
  code.rewrite = rewrite;
  return code;
}

void JobRewriteCompilers::order(std::size_t configuration, const Rewrite& rewrite) {
  Rewrite same_code = rewrite;
  same_code.loop = std::min(rewrite.loop, 1U);
  pool_.order(configuration, dump(same_code), code_of(rewrite));
}

void JobRewriteCompilers::keep(RewrittenWinner& winner) {
  Compiled compiled = worker_.compiled(code_of(winner.rewrite), sink_.cancellation());
  winner.module = hash_text(hash_bytes(compiled.cubin));
  winner.ptx = hash_text(hash_bytes(compiled.ptx));
  sink_.store_module(winner.module, std::move(compiled.cubin));
  sink_.store_module(winner.ptx, std::move(compiled.ptx));
}

void RewritingSink::tuned(const Result& result, const std::vector<Measurement>& measurements) {
  RewriteFindings found = is_refuted_ ? RewriteFindings{} : rewrites_of(result);
  Result& kept = tuned_.emplace_back(result);
  kept.rewritten = std::move(found.winners);
  sink_.tuned(kept, measurements);
  if (found.is_refuted) {
    is_refuted_ = true;
    for (Result& each : tuned_) {
      each.rewritten.clear();
    }
    sink_.rewrites_refuted();
  }
}

void RewritingSink::counters_read(const Result& result) {
  Result whole = result;
  if (const auto earlier = std::ranges::find(tuned_, result.size, &Result::size);
      earlier != tuned_.end()) {
    whole.rewritten = earlier->rewritten;
  }
  sink_.counters_read(whole);
}

/// A rewrite stands only for the winner's launch, since no other is verified over the range.
RewriteFindings RewritingSink::rewrites_of(const Result& winner) try {
  if (!compilers_ || compilers_->parameters() != winner.parameters) {
    compilers_.emplace(host_, worker_, sink_,
                       CodeToCompile{plugin_, plan_.target.device.model, winner.parameters});
  }
  const auto bench = bench_of_(winner.parameters);
  const KernelOnDevice kernel = plan_.kernel.kind == PluginKind::manifest
                                    ? open_variant(plan_.kernel, *bench).value()
                                    : KernelOnDevice{plan_.kernel, plan_.target};
  WatchedBench watched{*bench, plan_.options.yields};
  // Sizes that stand for a range are seldom the very ones that a program has.
  return search_rewrites({.kernel = kernel,
                          .winner = winner,
                          .problem = {.size = winner.size,
                                      .baseline = winner.launch,
                                      .cache = winner.cache,
                                      .memory_limit = plan_.options.memory_limit,
                                      .is_own_reference = true},
                          .may_fold = !plan_.sizes.empty() || !plan_.kernel.sizes.empty(),
                          .least_moved_bytes = winner.moved_bytes,
                          .seed = plan_.options.seed,
                          .out_of_time = [this] { return sink_.out_of_time(); }},
                         watched, *compilers_);
} catch (const BenchError&) {
  return {};
}

}  // namespace gridtune
