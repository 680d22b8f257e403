#include "client/cli/commands/capture_tuning.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "client/cli/commands/daemon_client.hpp"
#include "client/cli/commands/terminal.hpp"
#include "client/cli/text/results_text.hpp"
#include "client/model/error.hpp"
#include "client/model/kernel_name.hpp"
#include "client/model/text.hpp"

namespace gridtune::cli {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;

/// Without --kernel, only this many kernels are tuned.
constexpr std::size_t heaviest_kernels = 48;
/// Of the lighter launches of a kernel, one with less of the GPU time is not named in the advice.
constexpr double least_named_share = 0.01;
constexpr double least_rewritten_share = 0.02;
/// However short the search of a slow kernel is, it replays the recorded launch in both placements
/// of its memory, and screens that launch and up to eight seeds.
constexpr double opening_launches = 2 + 9;
/// Screening goes on in batches of this many, so it may pass its deadline by as much.
constexpr double launches_past_deadline = 2;
/// After the deadline, the race has four launches in its first round and three in its final. Then
/// two finalists are verified, and the winner once more, each in both placements.
constexpr double closing_launches = 4 + 3 + (2 * 3);
constexpr double least_launches = opening_launches + closing_launches;
/// The rest of the budget goes to moving memory, and to the race after each search.
constexpr double share_for_searches = 0.25;
constexpr double share_for_rewrites = 0.4;
/// A search of rewrites must assemble some, time them and the winner, and race and verify the best.
constexpr Milliseconds shortest_rewriting{150};
constexpr double least_launches_to_rewrite = 24;
constexpr Milliseconds shortest_search{100};
/// A winner must save this much in a launch, and this share of the program's GPU time, since its
/// proof and its serving have a cost too.
constexpr double least_saving_ns = 200;
constexpr double least_saved_share = 0.003;
/// A request passes a descriptor for each.
constexpr std::size_t captures_in_a_job = 64;

/// The row among `tuned` whose winner `row` would get, or null.
const SurveyedLaunch* stand_in_for(const SurveyedLaunch& row,
                                   const std::vector<const SurveyedLaunch*>& tuned) {
  const SurveyedLaunch* nearest = nullptr;
  const auto distance = [&row](const SurveyedLaunch* other) {
    return size_distance(other->facts.size, row.facts.size);
  };
  for (const SurveyedLaunch* other : tuned) {
    if (other == &row) {
      return other;
    }
    if (!row.facts.name.empty() && other->facts.name == row.facts.name &&
        sizes_near(other->facts.size, 3).contains(row.facts.size) &&
        (nearest == nullptr || distance(other) < distance(nearest))) {
      nearest = other;
    }
  }
  return nearest;
}

std::vector<const SurveyedLaunch*> captured_among(const std::vector<SurveyedLaunch>& rows) {
  std::vector<const SurveyedLaunch*> captured;
  for (const SurveyedLaunch& row : rows) {
    if (!row.capture.empty()) {
      captured.push_back(&row);
    }
  }
  return captured;
}

/// For each captured row, its share together with that of the rows that it stands for.
std::map<const SurveyedLaunch*, double> shares_of_captures(
    const std::vector<SurveyedLaunch>& rows) {
  const std::vector<const SurveyedLaunch*> captured = captured_among(rows);
  std::map<const SurveyedLaunch*, double> shares;
  for (const SurveyedLaunch& row : rows) {
    shares[stand_in_for(row, captured)] += row.share;
  }
  return shares;
}

Milliseconds time_of_launches(double launches, const SurveyedLaunch& row) {
  return std::chrono::duration<double, std::nano>{launches * row.mean_ns()};
}

/// When a row's search is to end. `weight` is its part of all that is tuned, and `spare` is what
/// the budget has beyond every row's least launches.
Milliseconds search_time(const SurveyedLaunch& row, double weight, Milliseconds budget,
                         Milliseconds spare) {
  const Milliseconds latest =
      time_of_launches(opening_launches - launches_past_deadline, row) + spare * weight;
  return std::max(shortest_search, std::min(budget * share_for_searches * weight, latest));
}

/// With another block, the row's own time says how far it is from the winner's.
double speed_up_like(const SurveyedLaunch& row, const SurveyedLaunch& tuned) {
  const double own = tuned.advice ? tuned.advice->speed_up() : 1;
  if (row.launch.block == tuned.launch.block || !tuned.advice || tuned.advice->stored_as.empty() ||
      tuned.time_ns == 0) {
    return own;
  }
  const double scale = elements(row.facts.size) / elements(tuned.facts.size);
  return std::max(1.0, own * row.mean_ns() / (tuned.mean_ns() * std::max(scale, 1.0)));
}

}  // namespace

void choose_rows(SurveyReport& report, const RecordSettings& settings,
                 std::optional<std::chrono::milliseconds> budget) {
  std::map<std::string, double> shares;
  for (const SurveyedLaunch& row : report.kernels) {
    shares[row.symbol] += row.share;
  }
  const std::vector<const SurveyedLaunch*> captured = captured_among(report.kernels);
  const auto capture_shares = shares_of_captures(report.kernels);
  std::set<std::string> kernels;
  Milliseconds committed{};  // to the rows that are chosen so far
  Milliseconds lacking{};    // for those that had no time left, which a larger budget would take
  for (SurveyedLaunch& row : report.kernels) {
    const bool is_its_heaviest = kernels.insert(row.symbol).second;
    const bool is_heavy = kernels.size() <= heaviest_kernels &&
                          (shares.at(row.symbol) >= least_tuned_share || row.time_ns == 0);
    const bool is_wanted = settings.kernels.empty() ? is_heavy : settings.names(row.symbol);
    const bool is_worth_a_row = is_its_heaviest || row.share >= least_named_share;
    const Milliseconds needed = time_of_launches(least_launches, row);
    std::string& obstacle = row.facts.obstacle;
    const bool fits_budget = !budget || committed + needed <= *budget;
    const bool lacks_proof = settings.proves && !row.facts.reason.empty();
    // A kernel that can only be rewritten already has an answer, if it is not worth that.
    if (lacks_proof && !row.capture.empty() &&
        (!fits_budget || (budget && capture_shares.at(&row) < least_rewritten_share))) {
      row.capture.clear();
    }
    if (!row.capture.empty() || lacks_proof) {
      obstacle.clear();  // It was an earlier launch's.
    }
    if (!settings.captures || !is_wanted || row.facts.asked ||
        (row.capture.empty() && !is_worth_a_row)) {
      row.capture.clear();
      obstacle.clear();
    } else if (lacks_proof && row.capture.empty()) {
      row.advice = {.kernel = row.symbol, .present = row.launch, .reason = row.facts.reason};
    } else if (row.capture.empty()) {
      const bool is_covered = settings.proves && stand_in_for(row, captured) != nullptr;
      obstacle =
          is_covered
              ? ""
              : (obstacle.empty()
                     ? "there was no room to capture it when it ran, or the program ended first"
                     : obstacle);
    } else if (settings.proves && settings.kernels.empty() && row.time_ns > 0 && !is_its_heaviest &&
               capture_shares.at(&row) < least_tuned_share) {
      row.capture.clear();
    } else if (!fits_budget) {
      lacking += needed;
      row.capture.clear();
      obstacle =
          fmt::format("a launch takes {}, which needs a --budget of {:.0f}s",
                      time_text(row.mean_ns()), std::ceil((committed + lacking).count() / 1000));
    } else {
      committed += needed;
    }
  }
  for (const std::string& pattern : settings.kernels) {
    const RecordSettings one{.kernels = {pattern}};
    if (std::ranges::none_of(kernels, std::bind_front(&RecordSettings::names, one))) {
      report.notes.push_back(fmt::format("no kernel that ran is named {}", pattern));
    }
  }
}

std::vector<std::string> tune_rows(std::vector<SurveyedLaunch>& rows, const std::string& gpu,
                                   const Arguments& arguments,
                                   std::optional<std::chrono::milliseconds> budget) {
  const std::vector<const SurveyedLaunch*> captured = captured_among(rows);
  auto shares = shares_of_captures(rows);
  const double all_shares = std::max(1 - shares[nullptr], least_tuned_share);
  Milliseconds spare = budget.value_or(std::chrono::milliseconds{});
  for (const SurveyedLaunch* row : captured) {
    spare -= time_of_launches(least_launches, *row);
  }
  std::vector<std::string> errors;
  // Copies that have stayed on a GPU are tuned there, and the other captures with them.
  const auto held =
      std::ranges::find_if(captured, [](auto* row) { return !row->facts.gpu.empty(); });
  const std::string& usual_gpu = held != captured.end() ? (*held)->facts.gpu : gpu;
  std::map<std::pair<std::string, std::size_t>, std::vector<const SurveyedLaunch*>> jobs;
  for (std::size_t i = 0; i < captured.size(); ++i) {
    jobs[{captured[i]->facts.gpu.empty() ? usual_gpu : captured[i]->facts.gpu,
          i / captures_in_a_job}]
        .push_back(captured[i]);
  }
  for (const auto& [place, some] : jobs) {
    AdviseRequest request{.gpu = place.first,
                          .unproved = arguments.unproved,
                          .rewrites = !arguments.no_rewrites && !arguments.unproved};
    for (const SurveyedLaunch* row : some) {
      const Milliseconds search =
          budget ? search_time(*row, shares[row] / all_shares, *budget, spare) : Milliseconds{};
      const double least_ns =
          budget && shares[row] > 0
              ? std::max(least_saving_ns, row->mean_ns() * least_saved_share / shares[row])
              : 0;
      const Milliseconds rewriting =
          budget ? *budget * share_for_rewrites * shares[row] / all_shares : Milliseconds{};
      request.captures.push_back(
          {row->capture, row->mean_ns(), least_ns, std::llround(search.count()),
           std::llround(rewriting.count()),
           !budget || rewriting >= std::max(shortest_rewriting,
                                            time_of_launches(least_launches_to_rewrite, *row))});
    }
    try {
      const ProgressBar bar;
      const JobReport report = ask::advise(request, std::cref(bar));
      if (report.advice.size() != some.size()) {
        throw Error("{}", report_error(report));
      }
      for (std::size_t i = 0; i < some.size(); ++i) {
        SurveyedLaunch& row = rows[some[i] - rows.data()];
        row.advice = report.advice[i];
        if (!row.facts.reason.empty() && !row.advice->obstacle.empty()) {
          row.advice = {.kernel = row.symbol, .present = row.launch, .reason = row.facts.reason};
        }
        row.launch = row.advice->present;
        row.kernel =
            row.symbol.empty() ? kernel_name(row.advice->kernel).unqualified() : row.kernel;
      }
    } catch (const Error& error) {
      errors.emplace_back(error.what());
    }
  }
  for (SurveyedLaunch& row : rows) {
    const SurveyedLaunch* tuned = stand_in_for(row, captured);
    row.expected_speed_up =
        tuned != nullptr && (tuned == &row || !arguments.unproved) ? speed_up_like(row, *tuned) : 1;
  }
  return errors;
}

}  // namespace gridtune::cli
