// The configurations that a manifest's restrictions allow.
#include <algorithm>

#include "client/formats/manifest/manifest.hpp"
#include "client/model/error.hpp"

namespace gridtune {
namespace {

constexpr std::size_t max_configurations = 1'000'000;
/// The limit on the work of listing configurations, which is a few seconds.
constexpr std::uint64_t max_steps = 300'000'000;

/// Depth first. Each restriction is tested as soon as its parameters have values, which prunes
/// most of a large product.
class Enumeration {
 public:
  explicit Enumeration(const Manifest& manifest)
      : parameters_(manifest.parameters),
        current_(parameters_.size()),
        values_(manifest.values(current_)),
        tests_(parameters_.size() + 1) {
    for (const Expression& restriction : manifest.restrictions) {
      for (std::size_t p = 0; p < parameters_.size(); ++p) {
        if (restriction.uses(p) && std::ranges::count(order_, p) == 0) {
          order_.push_back(p);
        }
      }
      std::size_t depth = order_.size();
      while (depth > 0 && !restriction.uses(order_[depth - 1])) {
        --depth;
      }
      // A restriction is never tested ahead of an earlier one, which may guard a division.
      last_depth_ = std::max(last_depth_, depth);
      tests_[last_depth_].push_back(&restriction);
    }
    for (std::size_t p = 0; p < parameters_.size(); ++p) {
      if (std::ranges::count(order_, p) == 0) {
        order_.push_back(p);
      }
    }
  }

  std::vector<Configuration> run() {
    descend(0);
    std::ranges::sort(found_);
    return std::move(found_);
  }

 private:
  void descend(std::size_t depth) {
    if (++steps_ > max_steps) {
      throw Error("listing the space takes more than the limit of {} steps; use fewer values",
                  max_steps);
    }
    if (!std::ranges::all_of(tests_[depth], [this](const Expression* restriction) {
          return restriction->evaluate(values_, &steps_).truth();
        })) {
      return;
    }
    if (depth == order_.size()) {
      if (found_.size() == max_configurations) {
        throw Error("the space has more than the limit of {} configurations; restrict it",
                    max_configurations);
      }
      found_.push_back(current_);
      return;
    }
    const std::size_t p = order_[depth];
    for (current_[p] = 0; current_[p] < parameters_[p].values.size(); ++current_[p]) {
      values_[p] = Value::of(parameters_[p].values[current_[p]]);
      descend(depth + 1);
    }
  }

  const std::vector<Parameter>& parameters_;
  Configuration current_;
  Value::List values_;
  std::vector<std::vector<const Expression*>> tests_;  // by how many parameters have values
  std::vector<std::size_t> order_;
  std::size_t last_depth_ = 0;
  std::vector<Configuration> found_;
  std::uint64_t steps_ = 0;
};

}  // namespace

ParameterSpace enumerate_space(const Manifest& manifest) {
  return {manifest.parameters, Enumeration{manifest}.run()};
}

bool choose_reference(Manifest& manifest, const Configuration& wanted, const Place& place) {
  manifest.reference = wanted;
  const Value::List values = manifest.values(wanted);
  if (std::ranges::all_of(manifest.restrictions,
                          [&](const Expression& each) { return each.evaluate(values).truth(); })) {
    return true;
  }
  const std::vector<Configuration> all = enumerate_space(manifest).configurations;
  if (all.empty()) {
    throw Error("{}: they allow no configuration", place);
  }
  manifest.reference = std::ranges::min(all, {}, [&wanted](const Configuration& other) {
    std::uint64_t distance = 0;
    for (std::size_t p = 0; p < wanted.size(); ++p) {
      distance += std::max(wanted[p], other[p]) - std::min(wanted[p], other[p]);
    }
    return distance;
  });
  return false;
}

}  // namespace gridtune
