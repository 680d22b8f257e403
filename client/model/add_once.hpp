#pragma once

#include <algorithm>
#include <vector>

namespace gridtune {

/// For short lists whose order matters.
template <class Item>
void add_once(std::vector<Item>& list, const Item& item) {
  if (std::ranges::find(list, item) == list.end()) {
    list.push_back(item);
  }
}

}  // namespace gridtune
