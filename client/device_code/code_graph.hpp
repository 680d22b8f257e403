// A plugin's device functions and data, and which of them uses which.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "client/device_code/digest.hpp"
#include "client/device_code/launch_use.hpp"

namespace gridtune {

/// A function, some data, or what a whole module shares.
struct CodeNode {
  /// A hash of the node's contents, without what depends on the build's folder, on line numbers or
  /// on its neighbours: the names of functions, the indices of symbols, the numbers of labels.
  Digest digest;
  std::vector<const CodeNode*> uses;    ///< in an order that depends only on its contents
  bool has_cluster_dimensions = false;  ///< only a kernel can have them
  std::optional<LaunchUse> launch_use;  ///< of a kernel in PTX
};

class CodeGraph {
 public:
  CodeGraph() = default;
  CodeGraph(const CodeGraph&) = delete;
  CodeGraph& operator=(const CodeGraph&) = delete;

  CodeNode& add_node() { return nodes_.emplace_back(); }
  void add_kernel(std::string_view symbol, const CodeNode& node);
  /// The node that links modules through `symbol`: it uses each exported definition, and each
  /// importer uses it.
  CodeNode& linked(std::string_view symbol);
  /// This node uses each function whose address is taken, since an indirect call may run any.
  CodeNode& indirect_targets() { return indirect_targets_; }

  /// The kernels by `source_name`, each with a node for every architecture.
  [[nodiscard]] const auto& kernels() const { return kernels_; }

 private:
  std::deque<CodeNode> nodes_;
  std::map<std::string, CodeNode, std::less<>> linked_;
  CodeNode indirect_targets_;
  std::map<std::string, std::vector<const CodeNode*>> kernels_;
};

/// Hashes a node and all that it uses, however indirectly.
std::uint64_t hash_reachable(const CodeNode& root);

/// A symbol's name as the source has it. That is the same on the host and on the device, and in
/// any folder. It is empty for data that the compiler names by number, such as a string literal.
std::string source_name(std::string_view symbol);

/// Adds a node for each section and global variable of a cubin. All its functions use `module`,
/// which gets the data that no one function owns. Throws `Error` if the cubin cannot be read.
void add_cubin(CodeGraph& graph, CodeNode& module, std::string_view cubin);

}  // namespace gridtune
