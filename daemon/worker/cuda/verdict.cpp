#include "daemon/worker/cuda/verdict.hpp"

#include <algorithm>
#include <exception>

#include "client/model/text.hpp"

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
  const std::int64_t front = canary_bytes / buffer.device.element_bytes;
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

/// The worker's side of `gridtune_results`.
struct HostCopies {
  const Stream& stream;
  const Declaration& declared;
  std::map<std::pair<const Buffer*, bool>, std::vector<std::uint8_t>> copies;
  std::exception_ptr failure;

  const void* copy_of(const Buffer& buffer, bool after) {
    // One spare byte, since null would say that an empty buffer does not exist.
    const auto [entry, fresh] =
        copies.try_emplace({&buffer, after}, buffer.bytes() + 1, buffer.before().poison);
    if (const std::uint64_t source = after ? buffer.device.address : buffer.pristine;
        fresh && source != 0) {
      stream.download(entry->second.data(), source, buffer.bytes());
    }
    return entry->second.data();
  }

  static const void* read(void* self, const char* name, int after, std::uint64_t* bytes) noexcept {
    auto& host = *static_cast<HostCopies*>(self);
    const std::vector<Buffer>& buffers = host.declared.buffers;
    const auto found =
        std::ranges::find(buffers, std::string_view{name != nullptr ? name : ""}, &Buffer::name);
    if (found == buffers.end()) {
      return nullptr;
    }
    try {
      if (bytes != nullptr) {
        *bytes = found->bytes();
      }
      return host.copy_of(*found, after != 0);
    } catch (...) {
      host.failure = std::current_exception();
      return nullptr;
    }
  }
};

}  // namespace

Verdict judge(const Workload& workload, const Declaration& declared,
              std::span<const Finding> findings) {
  Verdict gravest;
  int highest = 0;
  bool identical = true;
  for (std::size_t i = 0; i < findings.size(); ++i) {
    const Buffer& buffer = declared.buffers[i];
    const Finding& finding = findings[i];
    identical = identical && !(buffer.is_output() && finding.differing != 0);
    int gravity = 0;
    if (finding.damaged_elements > 0) {
      gravity = 3;
    } else if (finding.bad > 0 && !buffer.is_output()) {
      gravity = 2;
    } else if (finding.bad > 0 && workload.kernel().abi().check == nullptr) {
      gravity = 1;
    }
    if (gravity > highest) {
      highest = gravity;
      gravest = finding.damaged_elements > 0 ? damaged_canary(buffer, finding)
                                             : bad_elements(buffer, finding);
      gravest.buffer = buffer.name;
      gravest.length = buffer.device.count;
      gravest.reference_span =
          buffer.is_output() ? workload.summaries().at(buffer.device.id).span : 0;
    }
  }
  gravest.bit_identical = identical;
  return gravest;
}

void apply_plugin_check(const Workload& workload, const Declaration& declared, Verdict& verdict) {
  const gridtune_plugin_kernel& kernel = workload.kernel().abi();
  HostCopies host{workload.context().stream(), declared};
  const gridtune_results results{sizeof(gridtune_results), &host, &HostCopies::read};
  const gridtune_launch launch = declared.launch.to_c();
  const char* objection = kernel.check(kernel.self, &workload.size(), &launch, &results);
  if (host.failure) {
    std::rethrow_exception(host.failure);
  }
  if (objection != nullptr) {
    verdict.flaw = Flaw::failed_check;
    verdict.message = printable(objection);
  }
}

}  // namespace gridtune::worker
