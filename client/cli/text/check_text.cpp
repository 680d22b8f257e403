#include "client/cli/text/check_text.hpp"

#include <fmt/core.h>

#include "client/cli/text/phrases.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/model/text.hpp"

namespace gridtune::cli {
namespace {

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
