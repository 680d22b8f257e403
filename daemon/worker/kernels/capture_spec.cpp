#include "daemon/worker/kernels/capture_spec.hpp"

#include <algorithm>

#include <gridtune/plan.hpp>

#include "client/formats/capture/words.hpp"
#include "client/model/advice.hpp"
#include "client/model/keys/hash.hpp"
#include "client/model/text.hpp"
#include "client/ptx/launches/proved_kernel.hpp"
#include "client/ptx/syntax/reader.hpp"

namespace gridtune::worker {
namespace {

using Arguments = std::vector<std::string>;

/// A full sample has the extremes of each word, but not each pair of them, and a bound such as
/// `n - offset` depends on a pair. So each call is also taken with one word at either extreme.
std::vector<Arguments> calls_to_cover(const Capture& capture) {
  std::vector<Arguments> calls = capture.other_calls;
  if (calls.size() + 1 < CallSample::capacity) {
    return calls;
  }
  calls.push_back(capture.arguments);
  const std::vector<Arguments> sampled = calls;
  constexpr std::size_t word_bytes = sizeof(std::int32_t);
  for (std::size_t i = 0; i < capture.arguments.size(); ++i) {
    for (std::size_t word = 0; word < capture.arguments[i].size() / word_bytes; ++word) {
      const auto [least, greatest] = std::ranges::minmax(
          sampled, {}, [&](const Arguments& call) { return word_at<std::int32_t>(call[i], word); });
      const std::size_t at = word * word_bytes;
      if (least[i].compare(at, word_bytes, greatest[i], at, word_bytes) == 0) {
        continue;
      }
      for (const Arguments& call : sampled) {
        calls.emplace_back(call)[i].replace(at, word_bytes, least[i], at, word_bytes);
        calls.emplace_back(call)[i].replace(at, word_bytes, greatest[i], at, word_bytes);
      }
    }
  }
  return calls;
}

/// The farthest bounds of all calls, and the least totals at which any of them might wrap.
ptx::Bounds common_bounds(const ptx::ProvedKernel& kernel, const Capture& capture) {
  ptx::Bounds common = kernel.bounds(capture.arguments);
  for (const Arguments& call : calls_to_cover(capture)) {
    const ptx::Bounds own = kernel.bounds(call, common);
    for (unsigned axis = 0; axis < 3; ++axis) {
      std::optional<ptx::Bound>& all = common.at(axis);
      const std::optional<ptx::Bound>& one = own.at(axis);
      all = all && one ? std::optional{ptx::Bound{std::max(all->end, one->end),
                                                  std::min(all->most_total, one->most_total)}}
                       : std::nullopt;
    }
  }
  return common;
}

void add_proof(const Capture& capture, KernelSpec& spec) {
  const ptx::Module module = ptx::read_module(capture.ptx.text);
  const ptx::ProvedKernel kernel{module, capture.symbol};
  const auto freedom = kernel.tunable_as(capture.launch);
  const auto proved =
      freedom
          ? std::optional{kernel.contract(*freedom, capture.launch, common_bounds(kernel, capture))}
          : std::nullopt;
  const bool is_tunable = proved && contract_problem(*proved) == nullptr;
  if (!is_tunable || !kernel.freedom_of(capture.launch)) {
    spec.capture.reason = kernel.reason();
  }
  if (!is_tunable) {
    return;
  }
  spec.name = kernel.name(*freedom);
  spec.contract = kernel.contract(*freedom);
  spec.code_hash = kernel.code_hash();
  spec.sizes = {only_size(*proved)};
  spec.range = {spec.sizes.front(), spec.sizes.front()};
  spec.capture.proved = proved;
}

}  // namespace

KernelSpec capture_spec(const Capture& capture) {
  const auto& [grid, block, shared] = capture.launch;
  KernelSpec spec{
      .name = capture.symbol,
      .contract = complete(Contract{}
                               .work(unmapped(grid.x), unmapped(grid.y), unmapped(grid.z))
                               .blocks({block})
                               .default_block(block)
                               .shared_bytes(shared)),
      .code_hash = hash_text(hash_bytes(capture.symbol)),
      .sizes = {Size{}},
      .kind = PluginKind::capture,
      // Every capture of a kernel is verified alike: against its program's own launch.
      .criteria_hash = hash_text(empty_hash),
      .capture = {capture.symbol, capture.launch}};
  try {
    capture.ptx.text.empty() ? void(spec.capture.reason = capture.ptx.problem)
                             : add_proof(capture, spec);
  } catch (const Error& error) {
    spec.capture.reason = fmt::format("its PTX cannot be read: {}", error.what());
  }
  return spec;
}

}  // namespace gridtune::worker
