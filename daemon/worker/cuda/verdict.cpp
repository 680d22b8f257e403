#include "daemon/worker/cuda/verdict.hpp"

#include <algorithm>
#include <map>

namespace gridtune::worker {
namespace {

Flaw flaw_of(Mismatch mismatch) {
  switch (mismatch) {
    case Mismatch::unwritten:
      return Flaw::unwritten;
    case Mismatch::stray_write:
      return Flaw::stray_write;
    case Mismatch::not_finite:
      return Flaw::not_finite;
    default:
      return Flaw::wrong_value;
  }
}

Verdict damaged_canary(const Buffer& buffer, const Finding& finding) {
  const std::int64_t front = buffer.device.front_bytes / buffer.device.element_bytes;
  const std::int64_t offset = std::int64_t{~finding.inverted_first_damage} - front;
  return {.flaw = Flaw::wrote_outside,
          .index = offset < 0 ? offset : static_cast<std::int64_t>(buffer.device.count) + offset,
          .count = finding.damaged_elements};
}

Verdict bad_elements(const Buffer& buffer, const Finding& finding) {
  return {.flaw = buffer.is_output() ? flaw_of(finding.mismatch) : Flaw::changed_input,
          .index = static_cast<std::int64_t>(~finding.inverted_first_bad),
          .count = finding.bad,
          .expected = value_text(buffer, finding.expected),
          .actual = value_text(buffer, finding.actual)};
}

}  // namespace

Verdict judge(const Workload& workload, const Declaration& declared,
              std::span<const Finding> findings) {
  Verdict worst;
  int highest = 0;
  bool identical = true;
  for (std::size_t i = 0; i < findings.size(); ++i) {
    const Buffer& buffer = declared.buffers[i];
    const Finding& finding = findings[i];
    identical = identical && !(buffer.is_output() && finding.deviations.differing != 0);
    int severity = 0;
    if (finding.damaged_elements > 0) {
      severity = 3;
    } else if (finding.bad > 0 && !buffer.is_output()) {
      severity = 2;
    } else if (finding.bad > 0 && !workload.kernel().source().has_check()) {
      severity = 1;
    }
    if (severity > highest) {
      highest = severity;
      worst = finding.damaged_elements > 0 ? damaged_canary(buffer, finding)
                                           : bad_elements(buffer, finding);
      worst.buffer = buffer.name;
      worst.length = buffer.device.count;
      worst.reference_span =
          buffer.is_output() ? workload.summaries().at(buffer.device.id).span : 0;
    }
  }
  worst.bit_identical = identical;
  return worst;
}

void apply_plugin_check(const Workload& workload, const Declaration& declared, Verdict& verdict) {
  // The copies are vectors, whose memory is aligned for any element type.
  std::map<std::pair<const Buffer*, bool>, std::vector<char>> copies;
  const auto read = [&](std::string_view name, bool after) -> std::optional<std::string_view> {
    const auto buffer = std::ranges::find(declared.buffers, name, &Buffer::name);
    if (buffer == declared.buffers.end()) {
      return std::nullopt;
    }
    // A copy has one spare byte, since a null pointer would say that the buffer does not exist.
    const auto [copy, is_new] = copies.try_emplace({&*buffer, after}, buffer->bytes() + 1,
                                                   static_cast<char>(buffer->before().poison));
    if (const std::uint64_t source = after ? buffer->device.address : buffer->pristine;
        is_new && source != 0) {
      workload.context().stream().download(copy->second.data(), source, buffer->bytes());
    }
    return std::string_view{copy->second.data(), buffer->bytes()};
  };
  if (auto objection = workload.kernel().source().check(workload.size(), declared.launch, read)) {
    verdict.flaw = Flaw::failed_check;
    verdict.message = std::move(*objection);
  }
}

}  // namespace gridtune::worker
