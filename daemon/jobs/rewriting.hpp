// Rewrites in a job: their compilers, and their search after each size of a sweep.
#pragma once

#include "daemon/jobs/compiler_pool.hpp"
#include "daemon/jobs/job_sink.hpp"
#include "daemon/tuning/rewrites/rewrite_search.hpp"

namespace gridtune {

class JobRewriteCompilers final : public RewriteCompilers {
 public:
  /// `worker` has the GPU; it outlives this, like the others. `code` names no rewrite.
  JobRewriteCompilers(Host& host, Worker& worker, JobSink& sink, CodeToCompile code)
      : worker_(worker), sink_(sink), code_(std::move(code)), pool_(host, sink.cancellation()) {}

  [[nodiscard]] const Parameters& parameters() const { return code_.parameters; }

  void order(std::size_t configuration, const Rewrite& rewrite) override;
  std::optional<Built> next_built() override { return pool_.next_built(); }
  void keep(RewrittenWinner& winner) override;

 private:
  [[nodiscard]] CodeToCompile code_of(const Rewrite& rewrite) const;

  Worker& worker_;
  JobSink& sink_;
  CodeToCompile code_;
  CompilerPool pool_;
};

/// Passes a sweep's events on, with the rewrites of each winner added.
class RewritingSink final : public SweepSink {
 public:
  using VariantBench = std::function<std::unique_ptr<Bench>(const Parameters&)>;

  /// All the references outlive this.
  RewritingSink(Host& host, Worker& worker, JobSink& sink, const SweepPlan& plan,
                const std::string& plugin, VariantBench bench_of)
      : host_(host),
        worker_(worker),
        sink_(sink),
        plan_(plan),
        plugin_(plugin),
        bench_of_(std::move(bench_of)) {}

  void started(const Size& size, double fraction) override { sink_.started(size, fraction); }
  void tuned(const Result& result, const std::vector<Measurement>& measurements) override;
  void failed(const Failure& failure, const std::vector<Measurement>& measurements) override {
    sink_.failed(failure, measurements);
  }
  void withdrawn(const Size& size) override { sink_.withdrawn(size); }
  void counters_read(const Result& result) override;
  void noted(const std::string& note) override { sink_.noted(note); }
  [[nodiscard]] bool out_of_time() const override { return sink_.out_of_time(); }

 private:
  RewriteFindings rewrites_of(const Result& winner);

  Host& host_;
  Worker& worker_;
  JobSink& sink_;
  const SweepPlan& plan_;
  const std::string& plugin_;
  VariantBench bench_of_;
  std::optional<JobRewriteCompilers> compilers_;  // for the last winner's variant
  std::vector<Result> tuned_;
  bool is_refuted_ = false;
};

}  // namespace gridtune
