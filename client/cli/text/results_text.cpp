#include "client/cli/text/results_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "client/cli/text/phrases.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/model/text.hpp"

namespace gridtune::cli {
namespace {

constexpr std::size_t most_names_in_a_line = 6;

bool is_kept(const Result& result) {
  return result.decision == Decision::kept_incumbent && !is_default(result);
}
bool is_rewritten(const Result& result) { return !result.rewritten.empty(); }
bool has_ties(const Result& result) { return result.ties != 0; }
bool rounding_differs(const Result& result) { return !result.bit_identical; }
bool has_exact_grid(const Result& result) {
  return choice_text(result).ends_with(", exact") ||
         (result.parameters.empty() && result.default_time_ns &&
          result.default_policy.strategy == Strategy::exact);
}
bool shows_evaluations(const Result& result) {
  return result.device.starts_with(replay_prefix) || result.variant;
}
bool is_cold(const Result& result) { return result.cache == CacheMode::cold; }
bool used_events(const Result& result) { return result.timer == Timer::events; }
bool is_stale(const Result& result) { return result.stale; }
bool is_disturbed(const Result& result) { return result.disturbed; }
bool is_in_l2(const Result& result) { return result.fits_in_l2; }
bool is_above_peak(const Result& result) {
  return !result.fits_in_l2 && share_of_peak(result).value_or(0) > 1;
}

std::string failures_text(const std::vector<Failure>& failures) {
  Groups<std::tuple<bool, std::string, std::string>> sizes_by_cause;
  for (const Failure& failure : failures) {
    sizes_by_cause.add({failure.deferred, failure.kernel, failure.reason},
                       failure.size ? to_text(*failure.size) : "");
  }
  std::string text;
  for (const auto& [cause, sizes] : sizes_by_cause) {
    const auto& [deferred, kernel, reason] = cause;
    text +=
        line(fmt::format("{}: {}: {}", deferred ? "deferred" : "failed",
                         joined({kernel, some_of(sizes, most_names_in_a_line)}, " at "), reason));
  }
  return text;
}

/// Says what the column "default" has timed: once, or for each set of kernels if they differ.
std::string defaults_text(const std::vector<Result>& results) {
  std::map<std::string, std::set<std::string>> kernels_by_default;
  for (const Result& result : results) {
    if (result.default_time_ns) {
      kernels_by_default[result.parameters.empty()
                             ? fmt::format("launch ({})", to_text(result.default_policy))
                             : (result.list_hash != 0
                                    ? "configuration (the first in the list that is right)"
                                    : "variant (each parameter at its default)")]
          .insert(result.kernel);
    }
  }
  std::string text;
  for (const auto& [untuned, kernels] : kernels_by_default) {
    const std::string names = some_of({kernels.begin(), kernels.end()}, most_names_in_a_line);
    text += line(fmt::format("default{}: the time of the untuned {}",
                             kernels_by_default.size() == 1 ? "" : " of " + names, untuned));
  }
  return text;
}

std::string assumed_defaults_text(const std::vector<Result>& results) {
  std::set<std::string> kernels;
  for (const Result& result : results) {
    if (result.default_is_assumed) {
      kernels.insert(result.kernel);
    }
  }
  return kernels.empty()
             ? ""
             : line(fmt::format("The default launch of {} is assumed, and may not be your "
                                "program's: set default_block in the manifest.",
                                some_of({kernels.begin(), kernels.end()}, most_names_in_a_line)));
}

std::string bandwidth_legend(const std::vector<Result>& results) {
  std::string text;
  if (std::ranges::any_of(results, [](const Result& r) { return gb_per_s(r).has_value(); })) {
    text += line("GB/s: the bytes of the inputs and outputs, divided by the winner's time");
  }
  const auto with_peak =
      std::ranges::find_if(results, [](const Result& r) { return share_of_peak(r).has_value(); });
  if (with_peak != results.end()) {
    text += line(fmt::format("peak: that as a share of the {:.0f} GB/s of this GPU's memory",
                             with_peak->peak_gb_per_s));
  }
  return text;
}

std::vector<std::string> row_of(const Result& result) {
  std::string gain = is_default(result) ? "none" : "-";
  if (const auto ratio = speed_up(result)) {
    gain = speed_up_text(*ratio);
  }
  return {
      result.kernel,
      elements(result.size) == 0 ? "-" : to_text(result.size),
      choice_text(result),
      time_text(result.time_ns),
      result.default_time_ns ? time_text(*result.default_time_ns) : "-",
      gain,
      bandwidth_text(result),
      peak_text(result),
      shows_evaluations(result) ? fmt::format("{}/{}", result.evaluations, result.candidates) : "",
      result.regret ? percent_text(*result.regret) : "",
      result.parameters.empty() || result.variant ? to_text(result.range) : "",
      remarks(result)};
}

constexpr std::size_t most_sizes_in_a_line = 12;

std::string launches_words(std::uint32_t count) {
  return fmt::format("{} {}", count, count == 1 ? "launch" : "launches");
}

std::string verified_words(const CheckResult& check) {
  if (check.launches == 0) {
    return "no launch was verified";
  }
  std::vector<std::string> sizes;
  sizes.reserve(check.sizes.size());
  for (const Size& size : check.sizes) {
    sizes.push_back(to_text(size));
  }
  return fmt::format("checked {} at {}: {}", launches_words(check.launches),
                     counted(sizes.size(), "size"), some_of(sizes, most_sizes_in_a_line));
}

std::string kernel_text(const CheckResult& check) {
  std::string text = line(fmt::format("{}: {}; {}", check.kernel,
                                      check.passed() ? "passed" : "FAILED", verified_words(check)));
  for (const Mistake& mistake : check.mistakes) {
    text += line(fmt::format("  mistake{}: {}",
                             mistake.launches > 1 ? " in " + launches_words(mistake.launches) : "",
                             mistake.example));
  }
  if (check.inexact != 0) {
    text +=
        line(fmt::format("  note: rounding differs in {}: the output is within tolerance, but "
                         "not bit-identical to the reference",
                         launches_words(check.inexact)));
  }
  return text + notes_text(check.notes, "  ");
}

}  // namespace

std::string remarks(const Result& result) {
  return joined({result.pinned ? "pinned" : "",
                 is_rewritten(result)
                     ? speed_up_text(result.rewritten.front().speed_up) + " more if rewritten"
                     : "",
                 has_ties(result) ? counted(result.ties, "tie") : "", is_kept(result) ? "kept" : "",
                 rounding_differs(result) ? "rounding differs" : "",
                 is_in_l2(result) ? "in L2" : "", is_cold(result) ? "cold" : "",
                 used_events(result) ? "events" : "", is_stale(result) ? "stale" : "",
                 is_disturbed(result) ? "disturbed" : ""});
}

std::string glossary(const std::vector<Result>& results) {
  std::string text = defaults_text(results) + assumed_defaults_text(results);
  const auto explain = [&](bool (*applies)(const Result&), const char* meaning) {
    if (std::ranges::any_of(results, applies)) {
      text += line(meaning);
    }
  };
  explain(has_exact_grid, "exact: a grid with just enough blocks to cover the size");
  explain([](const Result& r) { return is_default(r) && r.decision != Decision::chosen; },
          "none: your default is already as fast as anything");
  text += bandwidth_legend(results);
  explain(is_above_peak,
          "above 100%: a part of the data stays in L2, or the kernel skips a part of its buffers");
  explain(is_in_l2,
          "in L2: the data fits in the L2 cache, which is faster than memory, so 100% is no limit");
  explain(is_rewritten,
          "if rewritten: where gridtune launches the code; `gridtune show` says what was done");
  explain(has_ties, "ties: other launches that were not significantly slower");
  explain(is_kept, "kept: nothing beat the winner that was being served");
  explain(
      rounding_differs,
      "rounding differs: the output is within tolerance, but not bit-identical to the default's");
  explain(is_cold, "cold: timed with L2 evicted before each launch");
  explain(used_events, "events: screened with CUDA events, which are coarser than CUPTI");
  explain(is_stale, "stale: tuned under another driver; still served, and worth tuning again");
  explain(is_disturbed, "disturbed: timed on a busy or throttled GPU; worth tuning again");
  return text;
}

std::string speed_up_text(double ratio) {
  return fmt::format("{:.{}f}x", ratio, ratio < 10 ? 2 : 1);
}

std::string bandwidth_text(const Result& result) {
  const std::optional<double> reached = gb_per_s(result);
  return reached ? fmt::format("{:.{}f}", *reached, *reached < 10 ? 1 : 0) : "";
}

std::string peak_text(const Result& result) {
  const std::optional<double> share = share_of_peak(result);
  return share ? fmt::format("{:.0f}%", 100 * *share) : "";
}

std::string results_text(const std::vector<Result>& results) {
  TextTable table{{{"kernel"},
                   {"size", Align::right},
                   {"winner"},
                   {"time", Align::right},
                   {"default", Align::right},
                   {"speed-up", Align::right},
                   {"GB/s", Align::right},
                   {"peak", Align::right},
                   {"evaluations", Align::right},
                   {"regret", Align::right},
                   {"served for"},
                   {"notes"}}};
  for (const Result& result : results) {
    table.add(row_of(result));
  }
  std::string below = glossary(results);
  if (std::ranges::any_of(results, shows_evaluations)) {
    below += line("evaluations: how many candidates were timed, out of all");
  }
  if (std::ranges::any_of(results, [](const Result& r) { return r.regret.has_value(); })) {
    below += line("regret: how much slower the winner is than the best candidate in the recording");
  }
  return table.text() + (below.empty() ? "" : "\n") + below;
}

std::string report_text(const JobReport& report) {
  const JobInfo& job = report.job;
  if (job.state == JobState::queued || job.state == JobState::running) {
    return line(
        fmt::format("Job {} is queued: {}. `gridtune jobs` follows it.", job.id, job.title));
  }
  std::string text;
  if (!report.results.empty()) {
    std::map<std::string, std::vector<Result>> by_device;
    for (const Result& result : report.results) {
      by_device[result.device].push_back(result);
    }
    for (const auto& [device, results] : by_device) {
      text += text.empty() ? "" : "\n";
      text += line(fmt::format("{}: {} in {:.2f} s", device_words(device, report.recorded_on),
                               counted(results.size(), "size"), job.seconds));
      text += '\n' + results_text(results);
    }
  }
  return text + notes_text(report.notes) + failures_text(report.failures);
}

std::string report_error(const JobReport& report) {
  const JobInfo& job = report.job;
  if (job.state == JobState::cancelled) {
    return fmt::format("job {} was cancelled{}", job.id,
                       report.results.empty() ? "" : "; the sizes that it finished are kept");
  }
  if (job.state != JobState::failed) {
    return {};
  }
  return job.error.empty() ? fmt::format("job {} failed: not every size has a winner", job.id)
                           : job.error;
}

std::string check_text(const JobReport& report) {
  std::string text;
  if (!report.checks.empty()) {
    const auto passed = std::ranges::count_if(report.checks, &CheckResult::passed);
    text = line(joined({report.device,
                        fmt::format("{} of {} passed in {:.2f} s", passed,
                                    counted(report.checks.size(), "kernel"), report.job.seconds)},
                       ": ")) +
           '\n';
  }
  for (const CheckResult& check : report.checks) {
    text += kernel_text(check);
  }
  return text + notes_text(report.notes);
}

}  // namespace gridtune::cli
