#include "daemon/worker/kernels/hashes/ptx_graph.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "daemon/worker/kernels/hashes/ptx_module.hpp"

namespace gridtune::worker {
namespace {

/// The labels, parameters and variables that a function declares, numbered in that order. nvcc
/// names them after the function, or after its position in the module.
std::unordered_map<std::string_view, std::size_t> local_names(Tokens tokens) {
  constexpr std::array<std::string_view, 5> spaces{".param", ".shared", ".local", ".global",
                                                   ".const"};
  std::unordered_map<std::string_view, std::size_t> numbers;
  bool declaring = false;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view token = tokens[i];
    if (is_name(token) && (declaring || (i + 1 < tokens.size() && tokens[i + 1] == ":"))) {
      numbers.try_emplace(token, numbers.size());
    }
    declaring = std::ranges::count(spaces, token) != 0 ||
                (declaring && (token[0] == '.' || is_number(token)));
  }
  return numbers;
}

class PtxReader {
 public:
  PtxReader(CodeGraph& graph, CodeNode& module) : graph_(graph), module_(module) {}

  void read(const PtxModule& ptx) {
    for (const std::string_view token : ptx.header()) {
      module_.digest.add(token);
    }
    for (const Statement& statement : ptx.statements()) {
      declare(statement);
    }
    for (const Statement& statement : ptx.statements()) {
      if (statement.name == nullptr) {
        add_tokens(module_, statement);
        continue;
      }
      // Whether a function is also declared ahead of its body depends on its neighbours.
      const Symbol& symbol = symbols_.at(*statement.name);
      if (statement.has_body || !symbol.has_body) {
        add_tokens(*symbol.node, statement);
        add_linkage(*symbol.node, statement);
      }
    }
  }

 private:
  struct Symbol {
    CodeNode* node = nullptr;
    bool is_device_function = false;
    bool has_body = false;
  };

  void declare(const Statement& statement) {
    if (statement.name == nullptr) {
      return;
    }
    Symbol& symbol = symbols_[*statement.name];
    if (symbol.node == nullptr) {
      symbol.node = &graph_.add_node();
      symbol.node->uses.push_back(&module_);
    }
    symbol.is_device_function = statement.is_marked(".func");
    symbol.has_body = symbol.has_body || statement.has_body;
  }

  void add_linkage(CodeNode& node, const Statement& statement) {
    const std::string_view name = *statement.name;
    if (statement.is_marked(".extern")) {
      node.uses.push_back(&graph_.linked(name));
      return;
    }
    if (statement.is_marked(".entry")) {
      graph_.add_kernel(name, node);
      node.has_cluster_dimensions = std::ranges::count(statement.tokens, ".reqnctapercluster") != 0;
    } else if (!statement.is_function) {
      node.digest.add(source_name(name));  // The host fills a variable by its name.
    }
    if (statement.is_marked(".visible") || statement.is_marked(".weak") ||
        statement.is_marked(".common")) {
      graph_.linked(name).uses.push_back(&node);
    }
  }

  void add_tokens(CodeNode& node, const Statement& statement) {
    const auto locals = local_names(statement.is_function ? statement.tokens : Tokens{});
    bool in_call = false;
    for (const std::string_view& token : statement.tokens) {
      if (&token == statement.name) {
        continue;
      }
      in_call = token == "call" || token.starts_with("call.") || (in_call && token != ";");
      if (token == ".callprototype") {
        node.uses.push_back(&graph_.indirect_targets());
      }
      // A vector's component, as in "offset.x", is one token with its variable.
      const bool is_component = token.size() > 2 && token[token.size() - 2] == '.';
      const std::string_view name = token.substr(0, token.size() - (is_component ? 2 : 0));
      if (const auto symbol = symbols_.find(name); symbol != symbols_.end()) {
        node.digest.add("symbol", token.substr(name.size()));
        node.uses.push_back(symbol->second.node);
        if (symbol->second.is_device_function && !in_call) {
          graph_.indirect_targets().uses.push_back(symbol->second.node);
        }
      } else if (const auto local = locals.find(token); local != locals.end()) {
        node.digest.add("local", local->second);
      } else {
        node.digest.add("token", token);
      }
    }
  }

  CodeGraph& graph_;
  CodeNode& module_;
  std::unordered_map<std::string_view, Symbol> symbols_;
};

}  // namespace

void add_ptx(CodeGraph& graph, CodeNode& module, std::string_view ptx) {
  PtxReader{graph, module}.read(PtxModule{ptx});
}

}  // namespace gridtune::worker
