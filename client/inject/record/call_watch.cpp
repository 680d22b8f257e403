#include "client/inject/record/call_watch.hpp"

#include "client/inject/record/pointer_facts.hpp"

namespace gridtune::inject {

CallWatch::Watched& CallWatch::watched_of(const Row& row) {
  const std::lock_guard lock{mutex_};
  const auto [found, is_new] = rows_.try_emplace(&row);
  if (is_new) {
    found->second.is_wanted = settings_.names(row.symbol);
  }
  return found->second;
}

void CallWatch::see(const Row& row, const LaunchCall& call) {
  Watched& watched = watched_of(row);
  if (!watched.is_wanted) {
    return;
  }
  const std::lock_guard own_lock{watched.mutex};
  // Two modules may have different kernels of one name.
  if (const std::pair now{call.handle, generation_.load()}; watched.handle_and_generation != now) {
    watched.parameters = call.parameters();
    watched.handle_and_generation = now;
  }
  const auto arguments = call.arguments(watched.parameters);
  if (!arguments) {
    return;
  }
  std::string packed = packed_call(*arguments);
  watched.pointers.hide(packed, [](std::uint64_t word) { return facts_of(word).memory_type != 0; });
  if (const auto place = watched.sample.offer(packed)) {
    const std::lock_guard lock{mutex_};
    if (*place == watched.offsets.size()) {
      watched.offsets.push_back(logged_bytes_);
    }
    logged_bytes_ =
        std::max(logged_bytes_, log_.write_call(watched.offsets[*place], row.number, packed));
  }
}

}  // namespace gridtune::inject
