#include "call_watch.hpp"

#include <cstring>

#include "pointer_facts.hpp"

namespace gridtune::recorder {
namespace {

/// The driver is asked only about a word that has changed, and was no pointer in the `last` call.
void hide_pointers(std::string& call, std::vector<std::uint64_t>& last) {
  last.resize(call.size() / sizeof(std::uint64_t));
  for (char* bytes = call.data(); std::uint64_t& before : last) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    const bool is_pointer = before == some_pointer
                                ? word >= least_address
                                : word != before && facts_of(word).memory_type != 0;
    before = is_pointer ? some_pointer : word;
    std::memcpy(bytes, &before, sizeof before);
    bytes += sizeof before;
  }
}

}  // namespace

void CallWatch::see(const Row& row, const LaunchCall& call) {
  const std::lock_guard lock{mutex_};
  const auto [found, is_new] = rows_.try_emplace(&row);
  Watched& watched = found->second;
  if (is_new) {
    watched.is_wanted = settings_.names(row.symbol);
  }
  if (!watched.is_wanted) {
    return;
  }
  // Two modules may have different kernels of one name.
  if (const std::pair now{call.handle, era_.load()}; watched.handle_in_era != now) {
    watched.parameters = call.parameters();
    watched.handle_in_era = now;
  }
  const auto arguments = call.arguments(watched.parameters);
  if (!arguments) {
    return;
  }
  std::string packed = packed_call(*arguments);
  hide_pointers(packed, watched.last);
  if (const auto place = watched.sample.offer(packed)) {
    if (*place == watched.offsets.size()) {
      watched.offsets.push_back(logged_bytes_);
    }
    logged_bytes_ =
        std::max(logged_bytes_, log_.write_call(watched.offsets[*place], row.number, packed));
  }
}

}  // namespace gridtune::recorder
