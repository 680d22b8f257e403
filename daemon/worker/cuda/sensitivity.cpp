#include "sensitivity.hpp"

#include <algorithm>
#include <array>

namespace gridtune::worker {
namespace {

/// The rounds of each `refine`. A few explain most errors. After 16, the chance that an element's
/// random nudges have all but cancelled in every one is too small to be met among 10^7 elements.
constexpr std::array stage_rounds{4, 12};
/// A slow reference gets fewer rounds, so that the worker is not taken for hung.
constexpr double most_stage_ns = 2e9;
constexpr std::size_t most_groups_of_a_type = 3;

/// Nudges of several inputs add up in an element-wise kernel. That is far below the tolerance of a
/// wide type, but 16-bit floats have no digits to spare, so each such input is nudged by itself.
std::vector<std::vector<std::uint32_t>> input_groups(const Declaration& declared) {
  std::map<std::pair<std::uint32_t, std::size_t>, std::vector<std::uint32_t>> by_key;
  std::map<std::uint32_t, std::size_t> seen;
  for (const Buffer& buffer : declared.buffers) {
    const bool is_zeroed = buffer.fill == GRIDTUNE_FILL_CONSTANT && buffer.low == 0 &&
                           buffer.given_values.empty() && declared.setup.empty();
    if (buffer.is_input() && buffer.is_real() && !is_zeroed) {
      const DeviceBuffer& device = buffer.device;
      const std::size_t place =
          device.element_bytes == 2 ? seen[device.type]++ % most_groups_of_a_type : 0;
      by_key[{device.type, place}].push_back(device.id);
    }
  }
  std::vector<std::vector<std::uint32_t>> groups;
  groups.reserve(by_key.size());
  for (auto& [key, ids] : by_key) {
    groups.push_back(std::move(ids));
  }
  return groups;
}

}  // namespace

bool Sensitivity::refine() {
  if (stage_ == stage_rounds.size() || input_groups(workload_.loaded()).empty()) {
    return false;
  }
  const Declaration declared =
      workload_.declare_batch({&workload_.baseline(), 1}, Placement::aligned)
          .at(0)
          .declared.value();
  if (stage_ == 0) {
    begin(declared);
  }
  const double round_ns = 2 * static_cast<double>(groups_.size()) * workload_.reference_ns();
  const int most_rounds = stage_rounds.at(stage_++);
  for (int round = 0; round < most_rounds && round * round_ns <= most_stage_ns; ++round) {
    for (const Group& group : groups_) {
      probe(declared, group, false);
      probe(declared, group, true);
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

void Sensitivity::begin(const Declaration& declared) {
  Context& context = workload_.context();
  Stream& stream = context.stream();
  groups_ = input_groups(declared);
  ranges_ = context.pool().reserve(Use::ranges, 0, buffer_ids * sizeof(ValueRange)).begin();
  stream.zero(ranges_, buffer_ids * sizeof(ValueRange));
  if (std::ranges::any_of(declared.buffers, &Buffer::has_given_expected)) {
    workload_.restore(declared);
    stream.launch(workload_.reference_steps(declared));
  }
  for (const Buffer& buffer : declared.buffers) {
    const std::uint32_t id = buffer.device.id;
    if (buffer.is_input() && buffer.is_real()) {
      stream.launch(context.step(
          RangeJob{buffer.device, buffer.pristine, ranges_ + (id * sizeof(ValueRange))}));
    }
    if (buffer.is_output() && buffer.is_real()) {
      const std::uint64_t bytes = buffer.device.count * sizeof(Movement);
      Output output{context.pool().reserve(Use::movements, id, bytes).begin(), buffer.expected};
      stream.zero(output.movements, bytes);
      if (buffer.has_given_expected()) {
        output.unnudged = context.pool().reserve(Use::unnudged, id, buffer.bytes()).begin();
        stream.copy(output.unnudged, buffer.device.address, buffer.bytes());
      }
      outputs_[id] = output;
    }
  }
}

void Sensitivity::probe(const Declaration& declared, const Group& group, bool coarse) {
  Context& context = workload_.context();
  Stream& stream = context.stream();
  const double usual = precision_of(*declared.buffer(group.front())).usual;
  workload_.restore(declared);
  ++probes_;
  for (const std::uint32_t id : group) {
    stream.launch(
        context.step(NudgeJob{declared.buffer(id)->device, ranges_ + (id * sizeof(ValueRange)),
                              coarse ? coarse_nudge * usual : 0, probes_}));
  }
  stream.launch(workload_.reference_steps(declared));
  for (const auto& [id, output] : outputs_) {
    const Buffer& buffer = *declared.buffer(id);
    // A float sum of 16-bit inputs is rounded as floats are, however coarse those inputs were.
    const double weight = std::min(1.0, precision_of(buffer).usual / usual);
    stream.launch(context.step(
        MovementJob{buffer.device, output.unnudged, weight, coarse, output.movements}));
  }
}

}  // namespace gridtune::worker
