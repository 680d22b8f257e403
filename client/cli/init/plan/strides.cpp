#include "client/cli/init/plan/strides.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "client/cli/init/plan/lengths.hpp"

namespace gridtune::cli {
namespace {

/// A stride of this value outweighs all other parts of an address, and still wraps none.
constexpr std::int64_t probed_stride = 1 << 12;
constexpr std::int64_t widest_access = 16;

struct Stride {
  std::size_t variable = 0;
  std::size_t field = 0;       ///< a buffer that it steps through
  std::int64_t step = 0;       ///< in bytes, for a stride of 1
  std::uint64_t distance = 0;  ///< in threads, between two that it sends to different rows
  std::map<std::size_t, std::int64_t> other_steps;  ///< of the other buffers that it steps through
};

/// Finds how far one unknown moves the accesses of ever more distant threads.
std::optional<Stride> probe_stride(KernelCall& call, DryRun& dry_run, const Launch& launch,
                                   const Point& without, std::size_t variable) {
  Point with = without;
  with[variable] = probed_stride;
  const auto moved = [&](std::uint64_t thread, std::size_t field) {
    const auto end = [&](const Point& point) {
      return dry_run.run_thread(call.arguments(point), launch, thread).fields[field].end;
    };
    return (end(with) - end(without)) / probed_stride;
  };
  const std::uint64_t threads = launch.blocks() * launch.block.volume();
  std::optional<Stride> stride;
  for (std::size_t field = 0; field < call.fields.size(); ++field) {
    if (!call.fields[field].is_pointer) {
      continue;
    }
    // What only a loop steps through lies between a block's own threads and the next block's.
    const std::int64_t first = moved(0, field);
    Stride found{variable, field, first, launch.block.volume() - 1};
    bool differs = false;
    for (std::uint64_t thread = 1; thread < threads; thread *= 2) {
      const std::int64_t own = moved(thread, field);
      found.step = std::gcd(found.step, own);
      found.distance = own > first && !differs ? thread : found.distance;
      differs = differs || own > first;
    }
    // An offset moves all threads alike, and by whole elements.
    if (differs || first > widest_access) {
      found.step = differs ? found.step : std::gcd(first, widest_access);
      if (stride) {
        stride->other_steps[field] = found.step;
      } else {
        stride = found;
      }
    }
  }
  return stride;
}

/// A stride that suits one buffer's rows may make the longer ones of another overlap.
bool has_longest_rows(const Stride& stride, const Lengths& within, const Point& usual) {
  return std::ranges::all_of(stride.other_steps, [&](const auto& other) {
    const auto& row = within.bytes[other.first];
    return row &&
           row->at(usual) * stride.step <= within.bytes[stride.field]->at(usual) * other.second;
  });
}

/// Anything else is a single element, or one vector of them.
bool is_a_row(const Polynomial& bytes) {
  return std::ranges::any_of(bytes.terms, [](const Monomial& term) {
    return !term.powers.empty() || term.numerator > widest_access;
  });
}

std::optional<ptx::Value> as_host_value(HostValues& host, const Polynomial& bytes,
                                        std::int64_t step) {
  ptx::Values& graph = host.graph();
  ptx::Value sum = ptx::zero;
  for (const Monomial& each : bytes.terms) {
    const Monomial term = each.times({1, step});
    if (term.divides()) {
      return std::nullopt;
    }
    ptx::Value product = graph.number(term.numerator);
    for (const auto& [variable, power] : term.powers) {
      for (int i = 0; i < power; ++i) {
        product = graph.multiply(product, host.leaf(variable));
      }
    }
    sum = graph.add(sum, product);
  }
  return sum;
}

/// Innermost first. `call.usual` has them at 0, so that a dry run shows what lies within them.
std::vector<Stride> find_strides(KernelCall& call, const LaunchPlan& plan, DryRun& dry_run) {
  VariableSet open = call.steering;
  const VariableSet bounds = call.bounding_variables();
  std::erase_if(open, [&](std::size_t each) {
    return call.is_known(each) || !call.usual.contains(each) || bounds.contains(each) ||
           call.variables_in(call.site.grid).contains(each);
  });
  Point without = call.usual;
  std::ranges::for_each(open, [&without](std::size_t each) { without[each] = 0; });
  const auto launch = plan.launch(call.usual, plan.blocks.front().block);
  std::vector<Stride> strides;
  for (const std::size_t variable : open) {
    const auto stride =
        launch ? probe_stride(call, dry_run, *launch, without, variable) : std::nullopt;
    if (!stride) {
      return {};
    }
    strides.push_back(*stride);
  }
  call.usual = without;
  std::ranges::stable_sort(strides, {}, &Stride::distance);
  return strides;
}

}  // namespace

void pack_strides(KernelCall& call, const KernelUses& uses, const LaunchPlan& plan,
                  DryRun& dry_run) {
  const LaunchSite site = call.site;
  const Point usual = call.usual;
  const std::vector<Stride> strides = find_strides(call, plan, dry_run);
  std::optional<Lengths> within;
  std::set<std::size_t> grown;
  bool has_rows = false;
  for (const Stride& stride : strides) {
    const auto others = std::views::keys(stride.other_steps);
    if (!within || grown.contains(stride.field) ||
        std::ranges::find_first_of(others, grown) != others.end()) {
      LaunchPlan unchanged = plan;
      within = find_lengths(call, uses, unchanged, dry_run);
      grown.clear();
    }
    grown.insert(stride.field);
    grown.insert(others.begin(), others.end());
    const auto& row = within->bytes[stride.field];
    has_rows = has_rows || (row && is_a_row(*row)) ||
               std::ranges::count(strides, stride.field, &Stride::field) > 1;
    const auto value = row && has_longest_rows(stride, *within, call.usual)
                           ? as_host_value(call.host, *row, stride.step)
                           : std::nullopt;
    if (!value || (&stride == &strides.back() && !has_rows)) {
      call.site = site;
      call.usual = usual;
      return;
    }
    call.site = call.replaced(call.host.leaf(stride.variable), *value);
  }
  for (const Stride& stride : strides) {
    call.usual.erase(stride.variable);
    call.used.erase(stride.variable);
    call.steering.erase(stride.variable);
  }
  call.has_packed_arrays = !strides.empty();
}

}  // namespace gridtune::cli
