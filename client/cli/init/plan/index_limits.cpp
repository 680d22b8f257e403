#include "client/cli/init/plan/index_limits.hpp"

#include <algorithm>
#include <ranges>

#include "client/cli/init/plan/lengths.hpp"

namespace gridtune::cli {
namespace {

constexpr std::int64_t steps_for_the_last_block = 1'000'000;
constexpr std::int64_t steps_to_see_rows = 500'000;
/// A number that is further below a table's length is more likely another dimension.
constexpr std::int64_t least_length_per_padding = 8;

/// Of two indices into one buffer, such as a row and a column, neither has a limit of its own.
bool shares_a_table(const Indices& indices, const std::set<std::size_t>& own) {
  return std::ranges::count_if(indices.tables, [&own](const auto& other) {
           return std::ranges::find_first_of(own, other.second) != own.end();
         }) != 1;
}

/// One buffer of indices, and the buffers that it indexes.
class IndexBuffer {
 public:
  IndexBuffer(KernelCall& call, const LaunchPlan& plan, DryRun& dry_run, std::size_t field)
      : call_(call),
        plan_(plan),
        dry_run_(dry_run),
        field_(field),
        tables_(dry_run.indices().tables.at(field)) {}

  std::optional<ptx::Value> limit_of_allocations() {
    const auto launch = plan_.launch(call_.usual, plan_.blocks.front().block);
    if (!launch) {
      return std::nullopt;
    }
    const auto run_all = [&](std::int64_t limit) {
      return dry_run_.run(arguments(call_.usual, limit), *launch, steps_for_the_usual_call);
    };
    const Footprints of_first = run_all(1);
    if (!is_allocated(of_first)) {
      return std::nullopt;
    }
    const Dim3 last{launch->grid.x - 1, launch->grid.y - 1, launch->grid.z - 1};
    const auto fits_at_end = [&](std::int64_t limit) {
      return is_allocated(dry_run_.run_block(arguments(call_.usual, limit), *launch, last,
                                             steps_for_the_last_block));
    };
    // An index that is far too large may wrap, and so seem to fit.
    const ElementType& type = *call_.fields[field_].type;
    const std::int64_t most = std::int64_t{1} << std::min((8 * type.scalar_bytes) - 1, 40U);
    std::int64_t limit = 1;
    while (limit < most && fits_at_end(2 * limit)) {
      limit *= 2;
    }
    limit = *std::ranges::partition_point(std::views::iota(limit, std::min(2 * limit, most + 1)),
                                          fits_at_end) -
            1;
    // A length is fitted to the largest index, so that must reach as far as index 0 does.
    const Footprints of_last = run_all(limit);
    if (limit <= 1 || !is_allocated(of_last) || std::ranges::any_of(tables_, [&](std::size_t each) {
          return of_last.fields[each].end < of_first.fields[each].end;
        })) {
      return std::nullopt;
    }
    return limit_before_padding(limit);
  }

  /// That is `n` in `table[row * n + index]`. An index of a narrow type may not reach its end.
  std::optional<ptx::Value> length_of_rows() {
    std::vector<std::size_t> found;
    std::ranges::copy_if(call_.steering, std::back_inserter(found), [this](std::size_t each) {
      return call_.usual.contains(each) && call_.usual.at(each) > 1 && fills_rows(each);
    });
    return found.size() == 1 && call_.fields[field_].type->scalar_bytes >= 4
               ? std::optional{call_.host.leaf(found[0])}
               : std::nullopt;
  }

 private:
  std::vector<Number> arguments(const Point& point, std::int64_t limit) {
    std::vector<Number> numbers = call_.arguments(point);
    numbers[field_] = limit;
    return numbers;
  }

  /// A table may be padded, as a vocabulary is to a multiple of 128. An argument that is a little
  /// less than its length is then where the indices end.
  ptx::Value limit_before_padding(std::int64_t length) {
    ptx::Value limit = call_.host.graph().number(length);
    std::int64_t least = length + 1;
    for (const std::size_t each : call_.steering) {
      const auto value = call_.usual.find(each);
      if (value != call_.usual.end() && value->second < least &&
          value->second >= length - (length / least_length_per_padding)) {
        least = value->second;
        limit = call_.host.leaf(each);
      }
    }
    return limit;
  }

  [[nodiscard]] bool is_bounded(const Footprints& found) const {
    return !found.faults && std::ranges::none_of(tables_, [&found](std::size_t table) {
      return found.fields[table].is_unbounded || found.fields[table].starts_early;
    });
  }

  bool is_allocated(const Footprints& found) {
    return is_bounded(found) && std::ranges::all_of(tables_, [&](std::size_t table) {
             return found.fields[table].end <= call_.allocated_bytes(table);
           });
  }

  /// Whether the variable moves the rows apart, and the indices below it fill the gaps exactly.
  /// A table may also be a single such row.
  bool fills_rows(std::size_t variable) {
    const std::int64_t length = call_.usual.at(variable);
    std::vector<Footprints> runs;
    for (const auto& [value, limit] : {std::pair{length, std::int64_t{1}},
                                       {2 * length, 1},
                                       {length, length},
                                       {2 * length, 2 * length}}) {
      const Point point = with_value(call_.usual, variable, value);
      const auto launch = plan_.launch(point, plan_.blocks.front().block);
      runs.push_back(launch ? dry_run_.run(arguments(point, limit), *launch, steps_to_see_rows)
                            : Footprints{});
      if (!runs.back().has_ends || !is_bounded(runs.back())) {
        return false;
      }
    }
    bool has_rows = false;
    for (const std::size_t table : tables_) {
      const auto end = [&](std::size_t run) { return runs[run].fields[table].end; };
      if (end(2) <= end(0) || end(3) != 2 * end(2)) {
        return false;
      }
      has_rows = has_rows || end(1) > end(0);
    }
    return has_rows;
  }

  KernelCall& call_;
  const LaunchPlan& plan_;
  DryRun& dry_run_;
  std::size_t field_;
  const std::set<std::size_t>& tables_;
};

}  // namespace

void find_index_limits(KernelCall& call, const LaunchPlan& plan, DryRun& dry_run) {
  for (const auto& [field, tables] : dry_run.indices().tables) {
    if (call.is_null(field) || shares_a_table(dry_run.indices(), tables)) {
      continue;
    }
    IndexBuffer buffer{call, plan, dry_run, field};
    const bool knows_allocations = std::ranges::all_of(
        tables, [&call](std::size_t table) { return call.allocated_bytes(table).has_value(); });
    if (const auto limit =
            knows_allocations ? buffer.limit_of_allocations() : buffer.length_of_rows()) {
      call.index_limits[field] = *limit;
    }
  }
}

}  // namespace gridtune::cli
