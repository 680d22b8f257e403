// One kernel at one size: its filled buffers, and the outputs of its reference.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/cuda/rewritten_function.hpp"
#include "client/model/batch.hpp"
#include "daemon/worker/cuda/context.hpp"
#include "daemon/worker/cuda/declaration.hpp"

namespace gridtune::worker {

/// One launch of a batch.
struct Candidate {
  std::optional<Declaration> declared;  ///< none if it was rejected
  std::string rejection;
};

/// It takes over the pool's regions, so there is one at a time.
class Workload {
 public:
  /// Enqueues nothing; `load` comes next.
  Workload(Context& context, LoadedKernel& kernel, const Problem& problem)
      : context_(context),
        kernel_(kernel),
        size_(problem.size),
        baseline_(problem.baseline),
        is_own_reference_(problem.is_own_reference) {}

  [[nodiscard]] bool is_for(const LoadedKernel& kernel, const Problem& problem) const {
    return &kernel == &kernel_ && problem.size == size_ && problem.baseline == baseline_ &&
           problem.is_own_reference == is_own_reference_;
  }

  enum class Reference : std::uint8_t { plugin_or_baseline, baseline };

  /// Fills the buffers, runs the setup steps and then the reference, and keeps copies from before
  /// and after that. The buffers stay as the reference left them.
  void load(Reference reference, std::uint64_t seed = 0);

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] const LoadedKernel& kernel() const { return kernel_; }
  [[nodiscard]] const Size& size() const { return size_; }
  [[nodiscard]] const Launch& baseline() const { return baseline_; }
  /// The baseline as `load` declared it. Declaring a batch may move its scratch.
  [[nodiscard]] const Declaration& loaded() const { return loaded_; }
  [[nodiscard]] Reference reference() const { return reference_; }
  /// The steps of a declaration of the baseline that compute the right outputs.
  [[nodiscard]] const std::vector<Step>& reference_steps(const Declaration& declared) const {
    return has_own_reference() ? declared.reference : declared.steps;
  }
  /// Whether those are other steps than the baseline's.
  [[nodiscard]] bool has_own_reference() const {
    return reference_ == Reference::plugin_or_baseline && !loaded_.reference.empty();
  }
  [[nodiscard]] double reference_ns() const { return reference_ns_; }
  /// Of the outputs, by buffer id.
  [[nodiscard]] const std::map<std::uint32_t, OutputSummary>& summaries() const {
    return summaries_;
  }

  /// The names of the buffers of floats that are only read, and hold only zeros.
  std::vector<std::string> zero_inputs();

  /// From now on, this code stands for the launches of a batch. With null, the kernel's own runs.
  /// Code that alternates does so from one launch of the batch to the next.
  void use(const RewrittenFunction* rewritten) { rewritten_ = rewritten; }
  /// Whether a batch runs this launch just as the baseline runs.
  [[nodiscard]] bool is_baseline(const Launch& launch) const {
    return rewritten_ == nullptr && launch == baseline_;
  }
  /// With the kernel's own code.
  Candidate declare_baseline();
  /// All at once, since scratch that grows for one launch moves for the others.
  std::vector<Candidate> declare_batch(std::span<const Launch> launches, Placement placement);

  /// Puts back what a launch must find in this buffer, and its canaries.
  Step restoring(const Buffer& buffer, std::uint64_t last_finding = 0);
  /// Enqueues that for every buffer, and sets the constants.
  void restore(const Declaration& declared);
  void set_constants(const Declaration& declared);

 private:
  Declaration declare_launch(const Launch& launch, Placement placement);
  void rewrite(Step& step, bool is_reversed) const;
  void require_block_limit();
  Step filling(const Buffer& buffer, std::uint64_t seed);
  void summarise_outputs();
  /// `enqueue` gets each buffer, and the address for its summary.
  std::vector<OutputSummary> summarise(
      const std::function<void(const Buffer&, std::uint64_t)>& enqueue);

  Context& context_;
  LoadedKernel& kernel_;
  Size size_;
  Launch baseline_;
  bool is_own_reference_;
  const RewrittenFunction* rewritten_ = nullptr;
  Declaration loaded_;
  Reference reference_ = Reference::plugin_or_baseline;
  double reference_ns_ = 0;
  std::map<std::uint32_t, OutputSummary> summaries_;
};

}  // namespace gridtune::worker
