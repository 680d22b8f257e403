#include "client/cli/init/plan/index_limits.hpp"

#include <algorithm>
#include <ranges>

#include "client/cli/init/plan/lengths.hpp"

namespace gridtune::cli {
namespace {

constexpr std::int64_t steps_for_the_last_block = 1'000'000;

/// Of two indices into one buffer, such as a row and a column, neither has a limit of its own.
bool shares_a_table(const Indices& indices, const std::set<std::size_t>& own) {
  return std::ranges::count_if(indices.tables, [&own](const auto& other) {
           return std::ranges::find_first_of(own, other.second) != own.end();
         }) != 1;
}

}  // namespace

void find_index_limits(KernelCall& call, const LaunchPlan& plan, DryRun& dry_run) {
  const auto launch = plan.launch(call.usual, plan.blocks.front().block);
  for (const auto& entry : dry_run.indices().tables) {
    const std::size_t field = entry.first;
    // What index 0 touches. A length is fitted to the largest index, so that must reach as far.
    std::vector<Footprint> of_first;
    const auto fits = [&](std::int64_t limit, bool is_whole) {
      std::vector<Number> arguments = call.arguments(call.usual);
      arguments[field] = limit;
      const Dim3 last{launch->grid.x - 1, launch->grid.y - 1, launch->grid.z - 1};
      const Footprints found =
          is_whole ? dry_run.run(arguments, *launch, steps_for_the_usual_call)
                   : dry_run.run_block(arguments, *launch, last, steps_for_the_last_block);
      of_first = of_first.empty() ? found.fields : of_first;
      return !found.faults && std::ranges::all_of(entry.second, [&](std::size_t table) {
        const Footprint& touched = found.fields[table];
        return !touched.is_unbounded && !touched.starts_early &&
               touched.end <= call.allocated_bytes(table) &&
               (!is_whole || touched.end >= of_first[table].end);
      });
    };
    const auto fits_at_end = [&](std::int64_t limit) { return fits(limit, false); };
    if (!launch || call.is_null(field) || shares_a_table(dry_run.indices(), entry.second) ||
        !fits(1, true)) {
      continue;
    }
    // An index that is far too large may wrap, and so seem to fit.
    const ElementType& type = *call.fields[field].type;
    const std::int64_t most = std::int64_t{1} << std::min((8 * type.scalar_bytes) - 1, 40U);
    std::int64_t limit = 1;
    while (limit < most && fits_at_end(2 * limit)) {
      limit *= 2;
    }
    limit = *std::ranges::partition_point(std::views::iota(limit, std::min(2 * limit, most + 1)),
                                          fits_at_end) -
            1;
    if (limit > 1 && fits(limit, true)) {
      const auto same = std::ranges::find_if(call.steering, [&](std::size_t each) {
        return call.usual.contains(each) && call.usual.at(each) == limit;
      });
      call.index_limits[field] =
          same != call.steering.end() ? call.host.leaf(*same) : call.host.graph().number(limit);
    }
  }
}

}  // namespace gridtune::cli
