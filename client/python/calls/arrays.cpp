#include "client/python/calls/arrays.hpp"

#include <algorithm>

#include "client/formats/capture/words.hpp"
#include "client/model/error.hpp"

namespace gridtune::calls {

std::vector<CallArray> join_views(std::vector<CallArray> views) {
  std::erase_if(views, [](const CallArray& each) { return each.bytes == 0; });
  std::ranges::stable_sort(views, {}, &CallArray::address);
  std::vector<CallArray> arrays;
  for (CallArray& view : views) {
    if (arrays.empty() || view.address >= arrays.back().address + arrays.back().bytes) {
      view.contents = bytes_to_hold(arrays);
      arrays.push_back(std::move(view));
      continue;
    }
    CallArray& joined = arrays.back();
    joined.bytes = std::max(joined.bytes, view.address + view.bytes - joined.address);
    joined.type = joined.type == view.type ? joined.type : GRIDTUNE_U8;
    joined.is_ignored = joined.is_ignored && view.is_ignored;
    joined.is_restored = joined.is_restored || view.is_restored;
  }
  if (arrays.size() > max_call_arrays) {
    throw Error("it is given {} arrays, and the limit is {}", arrays.size(), max_call_arrays);
  }
  return arrays;
}

std::uint64_t bytes_to_hold(const std::vector<CallArray>& arrays) {
  constexpr std::uint64_t alignment = 256;
  return arrays.empty() ? 0
                        : (arrays.back().contents + arrays.back().bytes + alignment - 1) /
                              alignment * alignment;
}

void assign_roles(std::vector<CallArray>& arrays, const std::vector<Build>& builds,
                  const std::vector<std::vector<ptx::Access>>& access) {
  std::vector<std::optional<ptx::Access>> found(arrays.size());
  const auto add = [&](std::uint64_t address, ptx::Access more) {
    const auto after = std::ranges::upper_bound(arrays, address, {}, &CallArray::address);
    if (after != arrays.begin() && address - after[-1].address < after[-1].bytes) {
      std::optional<ptx::Access>& known = found[after - 1 - arrays.begin()];
      known = {more.reads || (known && known->reads), more.writes || (known && known->writes)};
    }
  };
  for (std::size_t b = 0; b < builds.size(); ++b) {
    for (std::size_t p = 0; const std::string& argument : builds[b].arguments) {
      const ptx::Access own = p < access.at(b).size() ? access[b][p] : ptx::Access{true, true};
      for (std::size_t word = 0; word < argument.size() / sizeof(std::uint64_t); ++word) {
        add(word_at<std::uint64_t>(argument, word), own);
      }
      ++p;
    }
  }
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const auto [reads, writes] = found[i].value_or(ptx::Access{true, true});
    arrays[i].role = !writes ? GRIDTUNE_IN : (reads ? GRIDTUNE_INOUT : GRIDTUNE_OUT);
  }
}

}  // namespace gridtune::calls
