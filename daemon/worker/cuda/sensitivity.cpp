#include "daemon/worker/cuda/sensitivity.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <tuple>

namespace gridtune::worker {
namespace {

/// The rounds of each `refine`. A few explain most errors. After 16, the chance that an element's
/// random nudges have all but cancelled in every one is too small to be met among 10^7 elements.
constexpr std::array stage_rounds{6, 10};
/// The reference runs unnudged twice as often as with any nudge, so that a race is seldom taken for
/// sensitivity.
constexpr int unnudged_runs = 2;
/// A slow reference gets fewer rounds, so that the worker is not taken for hung.
constexpr double most_stage_ns = 2e9;
/// Nudges are multiples of the type's usual tolerance. All of the movement counts for a wide type,
/// so that a step which rounding might cross is allowed for.
constexpr double wide_nudge = 1.5;
constexpr double wide_weight = 1.25;
/// The nudge of a 16-bit float must stand out from the rounding of the output. A quarter of its
/// movement is five deviations of a sum whose partial sums were rounded to 16 bits.
constexpr double narrow_nudge = 6;
constexpr double narrow_weight = 0.25;
/// Nudges of several inputs add up in an element-wise kernel. That is far below the tolerance of a
/// wide type, but 16-bit floats have no digits to spare, so up to this many are nudged one by one.
constexpr std::size_t most_narrow_groups = 3;
/// Below this share of a buffer, special values add nothing to the size of its sums.
constexpr std::uint64_t least_special_share = 64;

/// Quantised data is nudged like floats. Wider or fewer integers may be indices or flags, and only
/// a random fill shows that any value in its range will do.
bool is_quantised(const Buffer& buffer, const Declaration& declared) {
  constexpr double least_levels = 64;
  return !buffer.is_real() && buffer.device.element_bytes <= 2 && buffer.is_random() &&
         buffer.high - buffer.low >= least_levels && declared.setup.empty();
}

std::vector<ValueRange> ranges_of(const Declaration& declared, Context& context) {
  std::vector<ValueRange> ranges(declared.buffers.size());
  const std::uint64_t bytes = ranges.size() * sizeof(ValueRange);
  const std::uint64_t address = context.pool().reserve(Use::results, 0, bytes).begin();
  context.stream().zero(address, bytes);
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    if (const Buffer& buffer = declared.buffers[i]; buffer.is_input() && buffer.is_real()) {
      context.stream().launch(context.step(
          RangeJob{buffer.device, buffer.pristine, address + (i * sizeof(ValueRange))}));
    }
  }
  context.stream().download(ranges.data(), address, bytes);
  return ranges;
}

}  // namespace

bool Sensitivity::refine() {
  if (stage_ == stage_rounds.size()) {
    return false;
  }
  const Declaration declared = workload_.declare_baseline().declared.value();
  if (stage_ == 0) {
    find_groups(declared);
    prepare_outputs(declared);
  }
  const double round_ns =
      static_cast<double>(unnudged_runs + (3 * groups_.size())) * workload_.reference_ns();
  const int most_rounds = stage_rounds.at(stage_++);
  for (int round = 0; round < most_rounds && round * round_ns <= most_stage_ns; ++round) {
    for (int again = 0; again < unnudged_runs; ++again) {
      run(declared, {}, 0, false);
      record(declared, offsetof(Movement, run_to_run), nullptr, false);
    }
    for (const Group& group : groups_) {
      probe(declared, group);
    }
  }
  return true;
}

std::uint64_t Sensitivity::movements(const Buffer& output) const {
  const auto found = outputs_.find(output.device.id);
  return found != outputs_.end() ? found->second.movements : 0;
}

Movement Sensitivity::movement(const Buffer& output, std::uint64_t index) const {
  Movement movement{};
  if (const std::uint64_t address = movements(output); address != 0) {
    workload_.context().stream().download(&movement, address + (index * sizeof movement),
                                          sizeof movement);
  }
  return movement;
}

/// A race moves an element as far without a nudge as with one.
double Sensitivity::race_ratio(const Buffer& output) const {
  constexpr double share_of_nudged = 0.4;
  double weight = narrow_weight;
  for (const Group& group : groups_) {
    weight = std::max(weight, group.weight_for(output));
  }
  return share_of_nudged / weight;
}

void Sensitivity::find_groups(const Declaration& declared) {
  const std::vector<ValueRange> ranges = ranges_of(declared, workload_.context());
  std::map<std::tuple<std::uint32_t, std::size_t, bool>, Group> groups;
  std::size_t narrow_inputs = 0;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const Buffer& buffer = declared.buffers[i];
    const DeviceBuffer& device = buffer.device;
    const auto add = [&](const Group& sizes, std::size_t place, ValueRange range, bool special) {
      groups.try_emplace({device.type, place, special}, sizes)
          .first->second.nudges.push_back({device, range, special});
    };
    if (buffer.is_input() && is_quantised(buffer, declared)) {
      // One step is some 2% of such a value, and what counts of it is 2e-5.
      add({.weight = 1e-3, .usual = 1e-4}, 0, {~in_order(buffer.low), in_order(buffer.high - 1)},
          true);
    }
    const ValueRange& range = ranges[i];
    const bool is_constant = ~range.inverted_least == range.greatest;
    // The least nudge of an 8-bit float is no rounding error, and would excuse real ones.
    if (range.greatest == 0 || (is_constant && range.greatest == in_order(0)) ||
        precision_of(buffer).is_exact) {
      continue;
    }
    const double usual = precision_of(buffer).usual;
    const bool is_narrow = device.element_bytes == 2;
    const Group sizes{.relative = (is_narrow ? narrow_nudge : wide_nudge) * usual,
                      .weight = is_narrow ? narrow_weight : wide_weight,
                      .usual = usual};
    const std::size_t place = is_narrow ? narrow_inputs++ % most_narrow_groups : 0;
    if (!is_constant && range.whole_numbers < device.count) {
      add(sizes, place, range, false);
    }
    if (is_constant || (range.whole_numbers + 2) * least_special_share >= device.count) {
      add(sizes, place, range, true);
    }
  }
  for (auto& [key, group] : groups) {
    groups_.push_back(std::move(group));
  }
}

void Sensitivity::prepare_outputs(const Declaration& declared) {
  MemoryPool& pool = workload_.context().pool();
  const Stream& stream = workload_.context().stream();
  if (std::ranges::any_of(declared.buffers, &Buffer::has_given_expected)) {
    run(declared, {}, 0, false);
  }
  for (const Buffer& buffer : declared.buffers) {
    if (!buffer.is_output() || !buffer.is_real()) {
      continue;
    }
    const std::uint32_t id = buffer.device.id;
    const std::uint64_t bytes = buffer.device.count * sizeof(Movement);
    Output output{pool.reserve(Use::movements, id, bytes).begin(), buffer.expected,
                  pool.reserve(Use::mirrored, id, buffer.bytes()).begin()};
    stream.zero(output.movements, bytes);
    if (buffer.has_given_expected()) {
      output.unnudged = pool.reserve(Use::unnudged, id, buffer.bytes()).begin();
      stream.copy(output.unnudged, buffer.device.address, buffer.bytes());
    }
    outputs_[id] = output;
  }
}

void Sensitivity::probe(const Declaration& declared, const Group& group) {
  const bool special = group.nudges.front().special;
  const std::size_t response =
      special ? offsetof(Movement, to_special) : offsetof(Movement, to_ordinary);
  ++seed_;
  run(declared, group, 0, true);
  for (const auto& [id, output] : outputs_) {
    const Buffer& buffer = *declared.buffer(id);
    workload_.context().stream().copy(output.mirrored, buffer.device.address, buffer.bytes());
  }
  run(declared, group, 0, false);
  // The noise of special values is compared with their sensitivity, so it is weighed alike.
  record(declared, response + offsetof(Response, noise), special ? &group : nullptr, true);
  run(declared, group, group.relative, false);
  record(declared, response + offsetof(Response, sensitivity), &group, false);
}

void Sensitivity::run(const Declaration& declared, const Group& group, double relative,
                      bool mirrored) {
  Context& context = workload_.context();
  workload_.restore(declared);
  for (NudgeJob nudge : group.nudges) {
    nudge.relative = relative;
    nudge.mirrored = mirrored;
    nudge.seed = seed_;
    context.stream().launch(context.step(nudge));
  }
  context.stream().launch(workload_.reference_steps(declared));
}

void Sensitivity::record(const Declaration& declared, std::size_t field, const Group* weighed,
                         bool is_noise) {
  Context& context = workload_.context();
  for (const auto& [id, output] : outputs_) {
    const Buffer& buffer = *declared.buffer(id);
    const double weight = weighed != nullptr ? weighed->weight_for(buffer) : 1;
    context.stream().launch(
        context.step(MovementJob{buffer.device, output.unnudged, is_noise ? output.mirrored : 0,
                                 weight, output.movements + field}));
  }
}

}  // namespace gridtune::worker
