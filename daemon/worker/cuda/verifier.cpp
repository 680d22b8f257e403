#include "daemon/worker/cuda/verifier.hpp"

#include <algorithm>
#include <cmath>

#include "client/model/text.hpp"
#include "daemon/worker/cuda/evidence.hpp"
#include "daemon/worker/cuda/verdict.hpp"
#include "daemon/worker/kernels/failure.hpp"

namespace gridtune::worker {
namespace {

bool is_bit_exact(const Workload& workload) {
  return (workload.kernel().contract().flags & GRIDTUNE_BIT_EXACT) != 0;
}

bool has_plugin_check(const Workload& workload) { return workload.kernel().source().has_check(); }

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
  prepared_.baseline = verify_baseline(Workload::Reference::plugin_or_baseline);
  if (is_bit_exact(workload) && !workload.loaded().reference.empty() &&
      prepared_.baseline.flaw == Flaw::none) {
    // The promise is to match the default launch, which the plugin's reference has now vouched for.
    prepared_.baseline = verify_baseline(Workload::Reference::baseline);
  }
  demand_bit_exact(prepared_.baseline);
  if (workload.kernel().source().spec().kind == PluginKind::call) {
    prepared_.zero_inputs = workload.zero_inputs();
  }
  for (const Buffer& buffer : workload.loaded().buffers) {
    prepared_.bytes += buffer.bytes();
    prepared_.moved_bytes +=
        (buffer.is_input() ? buffer.bytes() : 0) + (buffer.is_output() ? buffer.bytes() : 0);
  }
}

std::vector<Verdict> Verifier::verify(std::span<const Launch> launches) {
  std::vector<Launch> others{launches.begin(), launches.end()};
  std::erase_if(others, [this](const Launch& each) { return workload_.is_baseline(each); });
  std::vector<Verdict> found = run(others, Placement::aligned);
  run_flush(others, found);

  std::vector<Verdict> verdicts;
  verdicts.reserve(launches.size());
  auto next = found.begin();
  for (const Launch& launch : launches) {
    verdicts.push_back(workload_.is_baseline(launch) ? prepared_.baseline : std::move(*next++));
    demand_bit_exact(verdicts.back());
  }
  return verdicts;
}

Verdict Verifier::verify_baseline(Workload::Reference reference) {
  workload_.load(reference);
  sensitivity_.emplace(workload_);
  const std::span baseline{&workload_.baseline(), 1};
  const Comparison examined = examine_reference();
  Verdict verdict;
  if (!workload_.has_own_reference()) {
    prepared_.baseline_ns = workload_.reference_ns();
    verdict = allow_for_rounding(baseline, Placement::aligned, {examined}).front();
    if (verdict.flaw == Flaw::none && has_plugin_check(workload_)) {
      apply_plugin_check(workload_, workload_.loaded(), verdict);
    }
  } else if (const Verdict& own = examined.verdict;
             own.flaw == Flaw::changed_input || own.flaw == Flaw::wrote_outside) {
    throw Error("the plugin's reference {} \"{}\", at index {}; mend the reference",
                own.flaw == Flaw::changed_input ? "changes the input" : "writes outside",
                printable(own.buffer), own.index);
  }
  if (verdict.flaw == Flaw::none && !has_plugin_check(workload_)) {
    verdict.message = lack_of_evidence(workload_);
    verdict.flaw = verdict.message.empty() ? Flaw::none : Flaw::no_output;
  }
  if (verdict.flaw == Flaw::none && workload_.has_own_reference()) {
    verdict = run(baseline, Placement::aligned).front();
  }
  run_flush(baseline, {&verdict, 1});
  return verdict;
}

/// The reference may have damaged its canaries or inputs, and its outputs may differ from given
/// ones.
Verifier::Comparison Verifier::examine_reference() {
  const Declaration& declared = workload_.loaded();
  const std::size_t count = declared.buffers.size();
  const std::uint64_t findings = blank_findings(workload_.context(), count);
  enqueue_comparison(declared, findings);
  return compare(declared, read_findings(workload_.context().stream(), findings, count));
}

/// Only launches that have passed between canaries run here, so a fault means a stray access.
void Verifier::run_flush(std::span<const Launch> launches, std::span<Verdict> verdicts) try {
  if (workload_.kernel().source().spec().kind == PluginKind::call) {
    return;  // Its arrays stay at their program's addresses.
  }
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
  if (!has_plugin_check(workload_) && !batch.empty()) {
    return allow_for_rounding(launches, placement, run_together(batch));
  }
  std::vector<Verdict> verdicts;
  for (const Candidate& candidate : batch) {
    Verdict& verdict = verdicts.emplace_back(run_together({&candidate, 1}).front().verdict);
    if (verdict.flaw == Flaw::none) {
      apply_plugin_check(workload_, *candidate.declared, verdict);
    }
  }
  return verdicts;
}

/// Measures the outputs' sensitivity for as long as it might explain a deviation. A launch runs
/// again only once its own deviation is explained, so that a race gets no second chance.
std::vector<Verdict> Verifier::allow_for_rounding(std::span<const Launch> launches,
                                                  Placement placement,
                                                  std::vector<Comparison> comparisons) {
  const auto deviates = [](const Comparison& each) { return each.deviation.has_value(); };
  while (std::ranges::any_of(comparisons, deviates) && sensitivity_->refine()) {
    for (std::size_t i = 0; i < launches.size(); ++i) {
      if (deviates(comparisons[i]) && may_be_rounding(*comparisons[i].deviation)) {
        comparisons[i] =
            run_together(workload_.declare_batch(launches.subspan(i, 1), placement)).front();
      }
    }
  }
  std::vector<Verdict> verdicts;
  std::ranges::transform(comparisons, std::back_inserter(verdicts), &Comparison::verdict);
  return verdicts;
}

/// Waits for the device once, at the end.
std::vector<Verifier::Comparison> Verifier::run_together(std::span<const Candidate> batch) {
  Stream& stream = workload_.context().stream();
  std::vector<std::size_t> offsets{0};
  for (const Candidate& candidate : batch) {
    offsets.push_back(offsets.back() +
                      (candidate.declared ? candidate.declared->buffers.size() : 0));
  }
  const std::uint64_t results = blank_findings(workload_.context(), offsets.back());

  std::vector<Comparison> comparisons(batch.size());
  std::optional<Interval> baseline_run;
  // An input is copied in again only if the launch before changed it, which the device knows.
  std::map<std::uint32_t, std::uint64_t> last_findings;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    if (!batch[i].declared) {
      comparisons[i].verdict = rejected(batch[i].rejection);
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
      if (workload_.is_baseline(declared.launch)) {
        baseline_run = stream.time([&] { stream.launch(declared.steps); });
      } else {
        stream.launch(declared.steps);
      }
    } catch (const Rejection& rejection) {
      comparisons[i].verdict = rejected(rejection.what());
    }
    enqueue_comparison(declared, findings);
  }

  const std::vector<Finding> findings = read_findings(stream, results, offsets.back());
  for (std::size_t i = 0; i < batch.size(); ++i) {
    if (comparisons[i].verdict.flaw == Flaw::none) {
      comparisons[i] = compare(
          *batch[i].declared, std::span{findings}.subspan(offsets[i], offsets[i + 1] - offsets[i]));
    }
  }
  if (baseline_run) {
    const double time = baseline_run->nanoseconds();
    prepared_.baseline_ns =
        prepared_.baseline_ns > 0 ? std::min(prepared_.baseline_ns, time) : time;
  }
  return comparisons;
}

void Verifier::enqueue_comparison(const Declaration& declared, std::uint64_t findings) {
  for (const Buffer& buffer : declared.buffers) {
    CompareJob job{buffer.device, buffer.before(), buffer.pristine, true};
    job.finding = std::exchange(findings, findings + sizeof(Finding));
    if (buffer.is_output()) {
      job.expected = buffer.is_ignored ? 0 : buffer.expected;
      job.exact = !buffer.is_real();
      job.tolerance = tolerance_of(buffer);
      job.movements = sensitivity_->movements(buffer);
    }
    workload_.context().stream().launch(workload_.context().step(job));
  }
}

Verifier::Comparison Verifier::compare(const Declaration& declared,
                                       std::span<const Finding> findings) const {
  Comparison comparison{judge(workload_, declared, findings)};
  // An accumulator that starts at zero may end there, and so count as unwritten.
  if (const Flaw flaw = comparison.verdict.flaw;
      flaw != Flaw::wrong_value && flaw != Flaw::unwritten && flaw != Flaw::stray_write) {
    return comparison;
  }
  const auto bad = std::ranges::find_if(findings, [](const Finding& each) { return each.bad > 0; });
  const Buffer& buffer = declared.buffers[bad - findings.begin()];
  if (buffer.is_real() && tolerance_of(buffer).relative > 0 && std::isfinite(bad->actual.real) &&
      std::isfinite(bad->expected.real)) {
    comparison.deviation = {buffer.device.id, ~bad->inverted_first_bad, bad->actual.real,
                            bad->expected.real, bad->before};
    // Inputs are usually of the order of 1.
    if (std::abs(bad->actual.real - bad->expected.real) <=
        precision_of(buffer).usual * std::max(1.0, 10 * std::abs(bad->expected.real))) {
      comparison.verdict.message = "if that is only rounding, declare a tolerance";
    }
  }
  return comparison;
}

Tolerance Verifier::tolerance_of(const Buffer& output) const {
  const auto [relative, absolute] = workload_.kernel().source().tolerance();
  const Precision precision = precision_of(output);
  const bool is_declared = relative >= 0;
  const double undeclared = precision.is_exact ? 0 : precision.usual;
  return {absolute,
          is_declared ? relative : undeclared,
          precision.usual,
          precision.least_scale,
          is_declared ? 1 : precision.least_share,
          sensitivity_->race_ratio(output)};
}

bool Verifier::may_be_rounding(const Deviation& deviation) const {
  const Buffer& output = *workload_.loaded().buffer(deviation.buffer);
  return agreement(tolerance_of(output), deviation.actual, deviation.expected, deviation.before,
                   sensitivity_->movement(output, deviation.index)) != Agreement::apart;
}

void Verifier::demand_bit_exact(Verdict& verdict) const {
  if (verdict.flaw == Flaw::none && !verdict.bit_identical && is_bit_exact(workload_)) {
    verdict.flaw = Flaw::not_bit_exact;
  }
}

}  // namespace gridtune::worker
