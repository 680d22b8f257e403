#include "client/cli/text/advice_text.hpp"

#include <algorithm>
#include <array>

#include "client/cli/text/phrases.hpp"
#include "client/cli/text/results_text.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/model/text.hpp"
#include "client/protocol/json_fields.hpp"

namespace gridtune::cli {
namespace {

constexpr std::array axis_letters{'x', 'y', 'z'};
constexpr std::array mapping_words{"thread", "warp", "block_row", "block", "block"};
/// The advice warns if the program's and the replay's times differ by this factor plus
/// `tracing_ns`, since the gain in the program may then differ too.
constexpr double unlike_time = 1.5;
/// The overhead that a single traced launch may have over a launch within a burst.
constexpr double tracing_ns = 2000;

std::string sides_source(Dim3 sides, const char* open, const char* close) {
  if (sides.y == 1 && sides.z == 1) {
    return std::to_string(sides.x);
  }
  return fmt::format("{}{}, {}{}{}", open, sides.x, sides.y,
                     sides.z != 1 ? fmt::format(", {}", sides.z) : "", close);
}

std::string launch_source(const Launch& launch) {
  return fmt::format("<<<{}, {}{}>>>", sides_source(launch.grid, "dim3(", ")"),
                     sides_source(launch.block, "dim3(", ")"),
                     launch.shared_bytes != 0 ? fmt::format(", {}", launch.shared_bytes) : "");
}

/// How the grid follows from the problem, so that the edit holds at other sizes too.
std::string grid_rule(const Gain& gain, const Launch& present) {
  if (gain.policy.strategy != Strategy::exact && gain.policy.blocks_per_sm > 0) {
    return fmt::format("at most {:g} block{} for each SM", gain.policy.blocks_per_sm,
                       gain.policy.blocks_per_sm == 1 ? "" : "s");
  }
  if (gain.launch.grid == present.grid) {
    return "the same grid";
  }
  std::vector<std::string> striding;
  bool all_stride = true;
  for (std::size_t axis = 0; axis < axis_letters.size(); ++axis) {
    if (gain.contract.axes[axis].grid_stride != 0) {
      striding.emplace_back(1, axis_letters[axis]);
    } else if (present.grid[axis] > 1 || gain.launch.grid[axis] > 1) {
      all_stride = false;
    }
  }
  if (striding.empty()) {
    return std::ranges::any_of(gain.contract.axes, &gridtune_axis::block_divides)
               ? "exactly as many threads along each axis"
               : "enough threads for the bound of its guard, rounded up";
  }
  return "its loop strides by any grid" +
         (all_stride ? "" : fmt::format(" in {} alone", joined(striding, " and ")));
}

std::string gain_text(const SurveyedLaunch& row) {
  const Gain& gain = row.advice.value().gain.value();
  const std::string name = row.kernel.substr(0, row.kernel.find('<'));
  return line(fmt::format(
             "{}: {} a launch in place of {}{}. To make that change in the source, write",
             table_name(row.kernel), time_text(gain.time_ns), time_text(gain.present_time_ns),
             gain.bit_identical ? "" : "; its output is close, as floats, but not identical")) +
         line(fmt::format("  {}{}(...);  // {}", row.kernel, launch_source(gain.launch),
                          grid_rule(gain, row.launch))) +
         line("or declare it in a plugin or a manifest, and write") +
         line(fmt::format("  inline constexpr auto {}_contract = {};", name,
                          contract_source(name, gain.contract))) +
         line(
             fmt::format("  static gridtune::Kernel tuned{{{}, {}_contract}};", row.kernel, name)) +
         line(fmt::format(
             "  tuned.launch(size, stream, ...);  // the size counts what each {} takes one of",
             mapping_words.at(gain.contract.axes[0].mapping))) +
         '\n';
}

std::string rewrite_text(const SurveyedLaunch& row) {
  const Advice& advice = row.advice.value();
  const RewrittenWinner& rewritten = advice.rewritten.value();
  return line(fmt::format("{}: rewritten, it is {} as fast as {}: {}.", table_name(row.kernel),
                          speed_up_text(rewritten.speed_up),
                          advice.gain ? "with that launch" : "now", to_text(rewritten.rewrite))) +
         line(fmt::format("`gridtune show {} --ptx` prints that code.", advice.stored_as)) + '\n';
}

/// The cases that the verification of a row's gain did not cover.
std::string caveats(const SurveyedLaunch& row, const std::vector<SurveyedLaunch>& all) {
  const Advice& advice = row.advice.value();
  const std::string name = table_name(row.kernel);
  std::string text;
  if (advice.inputs == 1 && !advice.proved) {
    text += line(name +
                 " takes no scrambled input, so an output that was right beforehand could hide "
                 "skipped work");
  }
  if (advice.unfit_calls != 0 && !advice.proved) {
    text += line(
        fmt::format("{} was also given {} of arguments that cannot be tried on the captured memory",
                    name, counted(advice.unfit_calls, "set")));
  }
  const double replayed = advice.gain.value().present_time_ns;
  const double usual = row.time_ns > 0 ? row.mean_ns() : replayed;
  if (std::max(usual, replayed) > (unlike_time * std::min(usual, replayed)) + tracing_ns) {
    text +=
        line(fmt::format("{} took {} a launch in the program and {} when replayed, so it may gain "
                         "another amount there",
                         name, time_text(usual), time_text(replayed)));
  }
  if (!row.symbol.empty() && std::ranges::count(all, row.symbol, &SurveyedLaunch::symbol) > 1) {
    text += line(fmt::format("{} has other launches too; {} is to replace only {}", name,
                             to_text(advice.gain.value().launch), to_text(row.launch)));
  }
  return text;
}

std::vector<std::string> cells_of(const SurveyedLaunch& row) {
  std::vector<std::string> cells{table_name(row.kernel),
                                 row.share > 0 ? percent_text(row.share) : "", to_text(row.launch)};
  if (!row.obstacle().empty()) {
    cells.emplace_back("cannot be replayed");
  } else if (!row.advice.value().reason.empty() && !row.advice->rewritten) {
    cells.emplace_back("as it is: no other is proved");
  } else if (const auto& gain = row.advice->gain; gain || row.advice->rewritten) {
    cells.insert(cells.end(), {row.advice->rewritten ? "rewritten" : to_text(gain->launch),
                               speed_up_text(row.advice->speed_up()),
                               row.time_ns > 0 ? time_text(row.saving_ns()) : ""});
  } else {
    const auto [threads_kept, grid_kept, capped] = row.advice->freedoms;
    cells.emplace_back(threads_kept || grid_kept || capped ? "as it is: none is clearly faster"
                                                           : "as it is: no other is right");
  }
  return cells;
}

}  // namespace

std::string contract_source(const std::string& name, const Contract& contract) {
  std::vector<std::string> axes;
  std::string bounds;
  for (unsigned i = 0; i < contract.dimensions; ++i) {
    const gridtune_axis& axis = contract.axes[i];
    // Nearly every proof ends where a 32-bit index does, which `index` says. A loop's ends at half.
    const bool has_limit = (axis.max_size != axis.min_size || axis.grid_stride != 0) &&
                           axis.max_size < (INT32_MAX / 2) - (4 * max_block_threads);
    axes.push_back(fmt::format("gridtune::per_{}(){}{}{}", mapping_words.at(axis.mapping),
                               axis.grid_stride != 0 ? ".grid_stride()" : "",
                               axis.block_divides != 0 ? ".block_divides()" : "",
                               has_limit ? fmt::format(".at_most({})", axis.max_size) : ""));
  }
  for (unsigned i = 0; i < 3; ++i) {
    const gridtune_bounds& side = contract.block_sides[i];
    const bool is_usual =
        i < contract.dimensions && contract.axes[i].mapping == GRIDTUNE_PER_THREAD
            ? side.min <= 1 && side.max >= (i == 2 ? max_block_depth : max_block_threads)
            : i != 0 && side.max <= 1;
    bounds +=
        is_usual ? "" : fmt::format(".block_{}({}, {})", axis_letters.at(i), side.min, side.max);
  }
  std::string source =
      fmt::format("gridtune::contract({}).work({}){}", dump(name), joined(axes), bounds);
  source += (contract.flags & GRIDTUNE_POWERS_OF_TWO) != 0 ? ".powers_of_two()" : "";
  source += (contract.flags & GRIDTUNE_WHOLE_WARPS) != 0 ? ".whole_warps()" : "";
  source += contract.index_width == GRIDTUNE_INDEX_INT32 ? ".index(gridtune::Index::int32)" : "";
  source += contract.block_limit != 0 ? fmt::format(".max_blocks({})", contract.block_limit) : "";
  if (const gridtune_term& term = contract.shared_terms[0]; term.factor != 0) {
    source += fmt::format(".shared_bytes({}{})", term.factor,
                          term.powers[GRIDTUNE_BLOCK_X] != 0 ? " * gridtune::block_threads" : "");
  }
  const gridtune_policy& usual = contract.default_launch;
  source += fmt::format(".default_block({})", sides_source(usual.block, "{", "}"));
  if (usual.strategy == GRIDTUNE_FIXED_GRID) {
    const std::string others =
        usual.grid.y + usual.grid.z != 0 ? fmt::format(", {}, {}", usual.grid.y, usual.grid.z) : "";
    source += fmt::format(".default_grid({}{})", usual.grid.x, others);
  }
  return source;
}

std::string advice_text(const std::vector<SurveyedLaunch>& rows) {
  TextTable table{{{"kernel"},
                   {"share", Align::right},
                   {"present launch"},
                   {"best verified launch"},
                   {"speed-up", Align::right},
                   {"saving", Align::right}}};
  std::string gains;
  std::string remarks;
  bool any = false;
  bool is_proved = false;
  for (const SurveyedLaunch& row : rows) {
    if (const std::string& obstacle = row.obstacle(); !obstacle.empty()) {
      remarks += line(fmt::format("{}{} cannot be replayed: {}", table_name(row.kernel),
                                  to_text(row.launch), obstacle));
    } else if (!row.advice) {
      continue;
    } else if (const std::string& reason = row.advice->reason;
               !reason.empty() && !row.advice->rewritten) {
      const std::string remark =
          line(fmt::format("{} has no proof: {}", table_name(row.kernel), reason));
      remarks += remarks.find(remark) == std::string::npos ? remark : "";
    } else if (row.advice->disturbed) {
      remarks +=
          line(fmt::format("{} was timed on a busy or throttled GPU", table_name(row.kernel)));
    }
    if (row.advice && row.advice->gain) {
      gains += gain_text(row);
      remarks += caveats(row, rows);
      is_proved = row.advice->proved;
    }
    if (row.advice && row.advice->rewritten) {
      gains += rewrite_text(row);
      is_proved = true;
    }
    table.add(cells_of(row));
    any = true;
  }
  if (!gains.empty()) {
    remarks += is_proved ? "Each launch is proved from the kernel's code, and was verified on the "
                           "GPU.\n"
                         : "No launch is proved: each was verified on the captured input only. "
                           "Read the kernel before you use one.\n";
  }
  return any ? gains + remarks + (remarks.empty() ? "" : "\n") + table.text() : "";
}

}  // namespace gridtune::cli
