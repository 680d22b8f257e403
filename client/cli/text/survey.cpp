#include "client/cli/text/survey.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "client/cli/text/phrases.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/model/error.hpp"
#include "client/model/kernel_name.hpp"
#include "client/model/text.hpp"

namespace gridtune::cli {
namespace {

constexpr std::size_t most_kernels = 20;
constexpr std::size_t most_launches_per_kernel = 4;
/// An SM holds at most 32 blocks, so blocks below this size leave it half empty.
constexpr std::uint64_t tiny_block = 64;
constexpr std::uint64_t very_many_per_sm = 32;

std::vector<std::string> warnings_for(const Launch& launch, std::uint32_t sm_count) {
  std::vector<std::string> warnings;
  if (launch.block.volume() % warp_size != 0) {
    warnings.emplace_back("the block is no multiple of 32");
  }
  if (launch.blocks() < sm_count) {
    warnings.push_back(
        fmt::format("the grid leaves {} of {} SMs empty", sm_count - launch.blocks(), sm_count));
  }
  if (sm_count != 0 && launch.block.volume() < tiny_block &&
      launch.blocks() > very_many_per_sm * sm_count) {
    warnings.emplace_back("very many tiny blocks");
  }
  return warnings;
}

void add_row(SurveyedLaunch& merged, const LoggedRow& row) {
  const SurveyCounts& counts = row.counts;
  merged.launches += counts.launches + counts.graph_launches;
  merged.timed_launches += counts.timed.launches;
  merged.time_ns += counts.total_ns();
  if (counts.occupancy > 0 || merged.warnings.empty()) {
    merged.occupancy =
        counts.occupancy > 0 ? std::optional<double>{counts.occupancy} : merged.occupancy;
    merged.warnings = warnings_for(row.launch, counts.sm_count);
  }
  for (const std::string& call : row.calls) {
    merged.calls.offer(call);
  }
  if (merged.capture.empty()) {
    merged.capture = row.capture;
    merged.facts.obstacle.clear();
    merged.facts.add(row.facts);
    if (counts.launches == 0 && row.capture.empty() && row.facts.name.empty() &&
        row.facts.reason.empty() && !row.facts.asked) {
      merged.facts.obstacle = row.facts.obstacle.empty()
                                  ? "it runs only inside a child graph or a conditional node"
                                  : row.facts.obstacle;
    }
  }
}

std::vector<std::string> launch_cells(const SurveyedLaunch& row) {
  const char* about = row.timed_launches < row.launches ? "~" : "";
  return {table_name(row.kernel),
          percent_text(row.share),
          row.time_ns > 0 ? about + time_text(row.time_ns) : "-",
          std::to_string(row.launches),
          to_text(row.launch),
          row.occupancy ? fmt::format("{:.0f}%", 100 * *row.occupancy) : "-",
          joined(row.warnings, "; ")};
}

}  // namespace

double SurveyReport::sum_of(const std::function<double(const SurveyedLaunch&)>& part) const {
  return std::transform_reduce(kernels.begin(), kernels.end(), 0.0, std::plus{}, part);
}

std::vector<SurveyedLaunch> merge_rows(const std::vector<LoggedRow>& rows) {
  std::map<std::pair<std::string, std::string>, SurveyedLaunch> merged;
  std::map<std::string, double> by_kernel;
  double total_ns = 0;
  for (const LoggedRow& row : rows) {
    if (row.counts.launches + row.counts.graph_launches != 0) {
      add_row(merged
                  .try_emplace(
                      {row.symbol, to_text(row.launch)},
                      SurveyedLaunch{kernel_name(row.symbol).unqualified(), row.symbol, row.launch})
                  .first->second,
              row);
      by_kernel[row.symbol] += row.counts.total_ns();
      total_ns += row.counts.total_ns();
    }
  }
  std::vector<SurveyedLaunch> sorted;
  for (auto& [key, row] : merged) {
    row.share = total_ns > 0 ? row.time_ns / total_ns : 0;
    sorted.push_back(std::move(row));
  }
  std::ranges::stable_sort(sorted, {}, [&by_kernel](const SurveyedLaunch& row) {
    return std::tuple{-by_kernel.at(row.symbol), std::string_view{row.symbol}, -row.time_ns};
  });
  return sorted;
}

std::string survey_text(const SurveyReport& report) {
  TextTable table{{{"kernel"},
                   {"share", Align::right},
                   {"GPU time", Align::right},
                   {"launches", Align::right},
                   {"launch"},
                   {"occupancy", Align::right},
                   {""}}};
  std::map<std::string, std::size_t> seen;
  std::size_t left_out = 0;
  std::uint64_t launches = 0;
  double total_ns = 0;
  for (const SurveyedLaunch& row : report.kernels) {
    launches += row.launches;
    total_ns += row.time_ns;
    if (++seen[row.symbol] <= most_launches_per_kernel && seen.size() <= most_kernels) {
      table.add(launch_cells(row));
    } else {
      ++left_out;
    }
  }
  const std::string heading = line(
      fmt::format("gridtune: {} ran for {:.2f} s, with {} {} of {} and {} of GPU time",
                  report.program, report.seconds, launches, launches == 1 ? "launch" : "launches",
                  counted(seen.size(), "kernel"), time_text(total_ns)));
  return heading + (report.kernels.empty() ? "" : '\n' + table.text()) +
         (left_out == 0
              ? ""
              : fmt::format("and {}, which --json lists\n", counted(left_out, "lighter row"))) +
         notes_text(report.notes);
}

}  // namespace gridtune::cli
