#include "client/device_code/code_graph.hpp"

#include <charconv>
#include <unordered_map>

#include "client/model/text.hpp"

namespace gridtune {
namespace {

/// -rdc renames a static symbol to __nv_static_<length of id>_<module id>_<symbol>.
std::string_view without_static_prefix(std::string_view symbol) {
  constexpr std::string_view prefix = "__nv_static_";
  if (!symbol.starts_with(prefix)) {
    return symbol;
  }
  std::uint32_t id_length = 0;
  const char* const digits_end =
      std::from_chars(symbol.data() + prefix.size(), symbol.data() + symbol.size(), id_length).ptr;
  const std::size_t start = static_cast<std::size_t>(digits_end - symbol.data()) + id_length + 2;
  return start < symbol.size() ? symbol.substr(start) : symbol;
}

}  // namespace

void CodeGraph::add_kernel(std::string_view symbol, const CodeNode& node) {
  kernels_[source_name(symbol)].push_back(&node);
}

CodeNode& CodeGraph::linked(std::string_view symbol) {
  const auto [entry, is_new] = linked_.try_emplace(std::string{symbol});
  if (is_new) {
    // The driver's own functions, such as vprintf, have no definition here.
    entry->second.digest.add(source_name(symbol));
  }
  return entry->second;
}

std::uint64_t hash_reachable(const CodeNode& root) {
  // Nodes are numbered as they are met, which identifies them without their names.
  std::vector<const CodeNode*> met{&root};
  std::unordered_map<const CodeNode*, std::size_t> numbers{{&root, 0}};
  Digest digest;
  for (std::size_t i = 0; i < met.size(); ++i) {
    const CodeNode& node = *met[i];
    digest.add(node.digest.value(), node.uses.size());
    for (const CodeNode* used : node.uses) {
      const auto [number, is_new] = numbers.try_emplace(used, met.size());
      if (is_new) {
        met.push_back(used);
      }
      digest.add(number->second);
    }
  }
  return digest.value();
}

std::string source_name(std::string_view symbol) {
  symbol = without_static_prefix(symbol);
  if (symbol.starts_with('$') || symbol.starts_with("__unnamed_")) {
    return "";
  }
  // nvcc puts static functions and variables in the namespace _INTERNAL_<module id>.
  std::string name = demangled(symbol);
  for (std::size_t start = 0; (start = name.find("_INTERNAL_", start)) != std::string::npos;) {
    const std::size_t end = name.find_first_of(":(<>, ", start);
    if (end != std::string::npos && name.compare(end, 2, "::") == 0) {
      name.erase(start, end + 2 - start);
    } else {
      start = end;
    }
  }
  return name;
}

}  // namespace gridtune
