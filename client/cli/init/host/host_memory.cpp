#include "client/cli/init/host/host_memory.hpp"

#include <algorithm>

namespace gridtune::cli {

const HostValue* HostMemory::find(const std::string& place) const {
  const auto found = entries.find(place);
  return found != entries.end() ? &found->second : nullptr;
}

std::string HostMemory::origin_of(const std::string& place) const {
  for (std::size_t end = place.size(); end != std::string::npos && end != 0;
       end = place.find_last_of(".[", end - 1)) {
    if (const HostValue* origin = find(place.substr(0, end) + '@')) {
      return origin->place + place.substr(end);
    }
  }
  return place;
}

HostMemory::Entries HostMemory::within(const std::string& place) const {
  Entries found;
  for (auto at = entries.lower_bound(place); at != entries.end() && at->first.starts_with(place);
       ++at) {
    const char next = at->first[place.size()];
    if (next == '\0' || next == '.' || next == '[' || next == '@') {
      found.insert(*at);
    }
  }
  return found;
}

bool HostMemory::knows_any_of(const std::string& place) const {
  return std::ranges::any_of(within(place),
                             [](const auto& entry) { return !holds_origin(entry.first); });
}

void HostMemory::erase(const std::string& place) {
  for (const auto& [key, value] : within(place)) {
    entries.erase(key);
  }
}

void HostMemory::overwrite(const std::string& place, const std::string& origin) {
  erase(place);
  entries[place + '@'] = {.place = origin};
}

void HostMemory::copy(const std::string& to, const std::string& from) {
  const Entries copied = within(from);
  overwrite(to, origin_of(from));
  for (const auto& [key, value] : copied) {
    entries[to + key.substr(from.size())] = value;
  }
}

}  // namespace gridtune::cli
