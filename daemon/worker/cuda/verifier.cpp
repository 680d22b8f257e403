#include "verifier.hpp"

#include <algorithm>
#include <cmath>

#include "failure.hpp"
#include "text.hpp"
#include "verdict.hpp"

namespace gridtune::worker {
namespace {

/// An output with fewer elements may be near zero by chance: a sum can cancel. Its root mean
/// square then understates the rounding errors in it, so other inputs are tried for a scale.
constexpr std::uint64_t few_elements = 32;
constexpr std::uint64_t other_seeds = 4;

double root_mean_square(const Survey& survey) {
  const double value = std::sqrt(survey.sum_of_squares / static_cast<double>(survey.finite));
  return std::isfinite(value) ? value : 0;
}

bool is_bit_exact(const Workload& workload) {
  return (workload.kernel().contract().flags & GRIDTUNE_BIT_EXACT) != 0;
}

bool has_plugin_check(const Workload& workload) { return workload.kernel().abi().check != nullptr; }

bool has_output(const Workload& workload) {
  return std::ranges::any_of(workload.surveys(),
                             [](const auto& entry) { return entry.second.finite_changed > 0; });
}

Verdict rejected(std::string message) {
  return {.flaw = Flaw::rejected, .bit_identical = false, .message = std::move(message)};
}

/// Zeroed device memory for `count` findings.
std::uint64_t blank_findings(Context& context, std::size_t count) {
  const std::uint64_t bytes = count * sizeof(Finding);
  const std::uint64_t address = context.pool().reserve(Use::results, 0, bytes).begin();
  context.stream().zero(address, bytes);
  return address;
}

std::vector<Finding> read_findings(const Stream& stream, std::uint64_t address, std::size_t count) {
  std::vector<Finding> findings(count);
  stream.download(findings.data(), address, count * sizeof(Finding));
  return findings;
}

}  // namespace

Verifier::Verifier(Workload& workload) : workload_(workload) {
  prepared_.baseline = verify_baseline();
  if (is_bit_exact(workload) && !workload.loaded().reference.empty() &&
      prepared_.baseline.flaw == Flaw::none) {
    // The promise is to match the default launch, which the plugin's reference has now vouched for.
    reference_ = Workload::Reference::baseline;
    prepared_.baseline = verify_baseline();
  }
  demand_bit_exact(prepared_.baseline);
  for (const Buffer& buffer : workload.loaded().buffers) {
    prepared_.bytes += buffer.bytes();
  }
}

std::vector<Verdict> Verifier::verify(std::span<const Launch> launches) {
  std::vector<Launch> others{launches.begin(), launches.end()};
  std::erase(others, workload_.baseline());
  std::vector<Verdict> found = run(others, Placement::aligned);
  run_flush(others, found);

  std::vector<Verdict> verdicts;
  verdicts.reserve(launches.size());
  auto next = found.begin();
  for (const Launch& launch : launches) {
    verdicts.push_back(launch == workload_.baseline() ? prepared_.baseline : std::move(*next++));
    demand_bit_exact(verdicts.back());
  }
  return verdicts;
}

Verdict Verifier::verify_baseline() {
  workload_.load(reference_);
  const bool is_reference =
      reference_ == Workload::Reference::baseline || workload_.loaded().reference.empty();
  const std::span baseline{&workload_.baseline(), 1};
  Verdict verdict = examine_reference();
  if (is_reference) {
    prepared_.baseline_ns = workload_.reference_ns();
    if (verdict.flaw == Flaw::none && has_plugin_check(workload_)) {
      apply_plugin_check(workload_, workload_.loaded(), verdict);
    }
  } else if (verdict.flaw != Flaw::none) {
    throw Error("the plugin's reference {} \"{}\", at index {}; mend the reference",
                verdict.flaw == Flaw::changed_input ? "changes the input" : "writes outside",
                printable(verdict.buffer), verdict.index);
  }
  if (verdict.flaw == Flaw::none && !has_plugin_check(workload_) && !has_output(workload_)) {
    verdict.flaw = Flaw::no_output;
  }
  if (verdict.flaw == Flaw::none && !is_reference) {
    verdict = run(baseline, Placement::aligned).front();
  }
  run_flush(baseline, {&verdict, 1});
  return verdict;
}

/// Its outputs equal themselves, but its canaries and inputs may have suffered.
Verdict Verifier::examine_reference() {
  const Declaration& declared = workload_.loaded();
  const std::size_t count = declared.buffers.size();
  const std::uint64_t findings = blank_findings(workload_.context(), count);
  enqueue_comparison(declared, findings);
  return judge(workload_, declared, read_findings(workload_.context().stream(), findings, count));
}

/// Only launches that have passed between canaries run here, so a fault means a stray access.
void Verifier::run_flush(std::span<const Launch> launches, std::span<Verdict> verdicts) try {
  std::vector<Launch> passed;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (verdicts[i].flaw == Flaw::none) {
      passed.push_back(launches[i]);
    }
  }
  std::vector<Verdict> again = run(passed, Placement::flush);
  auto next = again.begin();
  for (Verdict& verdict : verdicts) {
    if (verdict.flaw == Flaw::none) {
      next->bit_identical = next->bit_identical && verdict.bit_identical;
      verdict = std::move(*next++);
    }
  }
} catch (const RequestFailure& failure) {
  if (failure.kind() != WorkerErrorKind::fault) {
    throw;
  }
  throw RequestFailure(WorkerErrorKind::fault_outside, "{}", failure.what());
}

std::vector<Verdict> Verifier::run(std::span<const Launch> launches, Placement placement) {
  const std::vector<Candidate> batch = workload_.declare_batch(launches, placement);
  std::vector<Verdict> verdicts;
  if (has_plugin_check(workload_)) {
    for (const Candidate& candidate : batch) {
      Verdict& verdict = verdicts.emplace_back(run_together({&candidate, 1}).front());
      if (verdict.flaw == Flaw::none) {
        apply_plugin_check(workload_, *candidate.declared, verdict);
      }
    }
  } else if (!batch.empty()) {
    verdicts = run_together(batch);
    if (std::ranges::any_of(verdicts, [&](const Verdict& v) { return needs_wider_scale(v); })) {
      widen_scales();
      verdicts = run_together(batch);
    }
  }
  return verdicts;
}

/// Waits for the device once, at the end.
std::vector<Verdict> Verifier::run_together(std::span<const Candidate> batch) {
  Stream& stream = workload_.context().stream();
  std::vector<std::size_t> offsets{0};
  for (const Candidate& candidate : batch) {
    offsets.push_back(offsets.back() +
                      (candidate.declared ? candidate.declared->buffers.size() : 0));
  }
  const std::uint64_t results = blank_findings(workload_.context(), offsets.back());

  std::vector<Verdict> verdicts(batch.size());
  std::optional<Interval> baseline_run;
  // An input is copied in again only if the launch before changed it, which the device knows.
  std::map<std::uint32_t, std::uint64_t> last_findings;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    if (!batch[i].declared) {
      verdicts[i] = rejected(batch[i].rejection);
      continue;
    }
    const Declaration& declared = *batch[i].declared;
    const std::uint64_t findings = results + (offsets[i] * sizeof(Finding));
    for (std::uint64_t finding = findings; const Buffer& buffer : declared.buffers) {
      const std::uint64_t last = std::exchange(last_findings[buffer.device.id], finding);
      stream.launch(workload_.restoring(buffer, buffer.role == GRIDTUNE_IN ? last : 0));
      finding += sizeof(Finding);
    }
    workload_.set_constants(declared);
    try {
      if (declared.launch == workload_.baseline()) {
        baseline_run = stream.time([&] { stream.launch(declared.steps); });
      } else {
        stream.launch(declared.steps);
      }
    } catch (const Rejection& rejection) {
      verdicts[i] = rejected(rejection.what());
    }
    enqueue_comparison(declared, findings);
  }

  const std::vector<Finding> findings = read_findings(stream, results, offsets.back());
  for (std::size_t i = 0; i < batch.size(); ++i) {
    if (verdicts[i].flaw == Flaw::none) {
      verdicts[i] = judge(workload_, *batch[i].declared,
                          std::span{findings}.subspan(offsets[i], offsets[i + 1] - offsets[i]));
    }
  }
  if (baseline_run) {
    const double time = baseline_run->nanoseconds();
    prepared_.baseline_ns =
        prepared_.baseline_ns > 0 ? std::min(prepared_.baseline_ns, time) : time;
  }
  return verdicts;
}

void Verifier::enqueue_comparison(const Declaration& declared, std::uint64_t findings) {
  const gridtune_plugin_kernel& kernel = workload_.kernel().abi();
  for (const Buffer& buffer : declared.buffers) {
    CompareJob job{buffer.device, buffer.before(), buffer.pristine, true};
    job.finding = std::exchange(findings, findings + sizeof(Finding));
    if (buffer.is_output()) {
      const std::uint32_t id = buffer.device.id;
      job.expected = buffer.expected;
      job.exact = !buffer.is_real();
      job.absolute = kernel.absolute_tolerance;
      job.relative =
          kernel.relative_tolerance < 0 ? usual_tolerance(buffer) : kernel.relative_tolerance;
      job.scale = std::max(root_mean_square(workload_.surveys().at(id)), least_scales_[id]);
    }
    workload_.context().stream().launch(workload_.context().step(job));
  }
}

bool Verifier::needs_wider_scale(const Verdict& verdict) const {
  const std::vector<Buffer>& buffers = workload_.loaded().buffers;
  const auto found = std::ranges::find(buffers, verdict.buffer, &Buffer::name);
  return !widened_ && verdict.flaw == Flaw::wrong_value && verdict.length < few_elements &&
         found != buffers.end() && found->is_real();
}

void Verifier::widen_scales() {
  widened_ = true;
  for (std::uint64_t seed = 1; seed <= other_seeds; ++seed) {
    workload_.load(reference_, seed);
    for (const auto& [id, survey] : workload_.surveys()) {
      if (workload_.loaded().buffer(id)->device.count < few_elements) {
        least_scales_[id] = std::max(least_scales_[id], root_mean_square(survey));
      }
    }
  }
  workload_.load(reference_);
}

void Verifier::demand_bit_exact(Verdict& verdict) const {
  if (verdict.flaw == Flaw::none && !verdict.bit_identical && is_bit_exact(workload_)) {
    verdict.flaw = Flaw::not_bit_exact;
  }
}

}  // namespace gridtune::worker
