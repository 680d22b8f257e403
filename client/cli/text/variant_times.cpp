#include "client/cli/text/variant_times.hpp"

#include <algorithm>
#include <set>

#include "client/model/parameter_space.hpp"
#include "client/model/text.hpp"

namespace gridtune::cli {
namespace {

std::optional<double> variant_time(const Measurement& measured, double scale) {
  if (measured.outcome != Outcome::ok || (measured.bursts.empty() && measured.screening.empty())) {
    return std::nullopt;
  }
  return measured.bursts.empty() ? scale * median(measured.screening) : median(measured.bursts);
}

/// The parameters of the measurements, those with the most values first.
std::vector<Parameter> measured_parameters(const std::vector<Measurement>& measurements) {
  std::map<std::string, std::set<ParameterValue, ValueLess>> values;
  for (const Measurement& measured : measurements) {
    for (const auto& [name, value] : measured.parameters) {
      values[name].insert(value);
    }
  }
  std::vector<Parameter> parameters;
  parameters.reserve(values.size());
  for (const auto& [name, own] : values) {
    parameters.push_back({name, {own.begin(), own.end()}});
  }
  std::ranges::stable_sort(parameters, std::greater{},
                           [](const Parameter& each) { return each.values.size(); });
  return parameters;
}

}  // namespace

std::vector<RankedVariant> fastest_variants(const Shown& shown) {
  constexpr std::size_t most_variants = 10;
  const Parameters usual = shown.served.target.variant.value_or(Variant{}).parameters;
  const double scale = screening_scale(shown.measurements);
  std::vector<RankedVariant> all;
  for (const Measurement& measured : shown.measurements) {
    if (const auto time = variant_time(measured, scale)) {
      const char* mark =
          measured.parameters == usual && shown.result.default_time_ns ? "default" : "";
      all.push_back({to_text(measured.parameters), to_text(measured.launch), *time,
                     measured.parameters == shown.result.parameters ? "winner" : mark});
    }
  }
  std::ranges::stable_sort(all, {}, &RankedVariant::time_ns);
  const auto rest = all.begin() + static_cast<std::ptrdiff_t>(std::min(all.size(), most_variants));
  all.erase(
      std::remove_if(rest, all.end(), [](const RankedVariant& row) { return *row.mark == '\0'; }),
      all.end());
  return all;
}

std::optional<Surface> parameter_surface(const Shown& shown) {
  std::vector<Parameter> axes = measured_parameters(shown.measurements);
  if (axes.empty() || axes.front().values.size() < 2) {
    return std::nullopt;
  }
  axes.resize(std::min<std::size_t>(axes.size(), 2));
  Surface surface{axes.front().name, "", {""}, {}, shown.result.time_ns};
  if (axes.size() == 2) {
    surface.column_title = axes[1].name;
    surface.columns.resize(axes[1].values.size());
    std::ranges::transform(axes[1].values, surface.columns.begin(),
                           [](const ParameterValue& each) { return to_text(each); });
  }
  for (const ParameterValue& value : axes.front().values) {
    surface.rows.push_back(
        {to_text(value), std::vector<Cell>(surface.columns.size(), {CellKind::not_measured})});
  }
  const double scale = screening_scale(shown.measurements);
  for (const Measurement& measured : shown.measurements) {
    const auto place = configuration_of(axes, measured.parameters);
    if (!place) {
      continue;
    }
    Cell& cell = surface.rows[place->front()].cells[axes.size() == 2 ? place->back() : 0];
    const auto time = variant_time(measured, scale);
    if (cell.kind != CellKind::timed || (time && *time < cell.time_ns)) {
      cell.kind = time ? CellKind::timed : CellKind::failed;
      cell.time_ns = time.value_or(0);
    }
    cell.winner = cell.winner || measured.parameters == shown.result.parameters;
  }
  return surface;
}

}  // namespace gridtune::cli
