#include "client/device_code/ptx_graph.hpp"

#include <unordered_map>
#include <unordered_set>

#include "client/ptx/syntax/declarations.hpp"
#include "client/ptx/syntax/reader.hpp"

namespace gridtune {
namespace {

using LocalNames = std::unordered_set<std::string_view>;

/// A function's parameters, variables and the labels that it names. nvcc names them after the
/// function, or after its position in the module.
LocalNames local_names(const ptx::Function& function) {
  LocalNames names;
  for (const ptx::Variable& variable : function.variables) {
    if (variable.space != ptx::Space::registers) {
      names.insert(variable.name);
    }
  }
  for (const ptx::Operand& operand : function.operands) {
    if (operand.kind == ptx::Operand::Kind::label) {
      names.insert(operand.text);
    }
  }
  return names;
}

class PtxGraphBuilder {
 public:
  PtxGraphBuilder(CodeGraph& graph, CodeNode& shared, const ptx::Module& module)
      : graph_(graph), shared_(shared), module_(module) {}

  void build() {
    for (const auto& [name, index] : module_.symbols) {
      (nodes_[name] = &graph_.add_node())->uses.push_back(&shared_);
    }
    add_tokens(shared_, {.text = module_.header}, {});
    for (const ptx::Statement& statement : module_.statements) {
      if (statement.index == ptx::none) {
        if (!statement.name.starts_with(".debug")) {
          add_tokens(shared_, statement, {});
        }
      } else if (&statement == &module_.statements[module_.symbols.at(statement.name)]) {
        // Whether a function is also declared ahead of its body depends on its neighbours.
        add_symbol(*nodes_.at(statement.name), statement);
      }
    }
  }

 private:
  void add_symbol(CodeNode& node, const ptx::Statement& statement) {
    const std::string_view name = statement.name;
    const ptx::Function* function = module_.function(name);
    add_tokens(node, statement, function != nullptr ? local_names(*function) : LocalNames{});
    if (statement.linkage == ptx::Linkage::imported) {
      node.uses.push_back(&graph_.linked(name));
      return;
    }
    if (function == nullptr) {
      node.digest.add(source_name(name));  // The host fills a variable by its name.
    } else if (function->is_kernel) {
      graph_.add_kernel(name, node);
      node.has_cluster_dimensions = function->has_clusters;
      node.launch_use = launch_use(module_, *function);
    }
    if (statement.linkage == ptx::Linkage::exported) {
      graph_.linked(name).uses.push_back(&node);
    }
  }

  void add_tokens(CodeNode& node, const ptx::Statement& statement, const LocalNames& locals) {
    std::unordered_map<std::string_view, std::size_t> numbers;
    ptx::Module unused;
    ptx::LineTable lines{unused};
    bool in_call = false;
    for (ptx::Lexer lexer{statement.text}; !lexer.peek().empty();) {
      if (lines.read(lexer)) {
        continue;
      }
      const std::string_view token = lexer.take();
      in_call = token == "call" || token.starts_with("call.") || (in_call && token != ";");
      if (token == ".callprototype") {
        node.uses.push_back(&graph_.indirect_targets());
      }
      // A vector's component, as in "offset.x", is one token with its variable.
      const bool is_component = token.size() > 2 && token[token.size() - 2] == '.';
      const std::string_view name = token.substr(0, token.size() - (is_component ? 2 : 0));
      if (token.data() == statement.name.data()) {
        node.digest.add("itself");
      } else if (const auto symbol = nodes_.find(name); symbol != nodes_.end()) {
        node.digest.add("symbol", token.substr(name.size()));
        node.uses.push_back(symbol->second);
        if (const ptx::Function* function = module_.function(name);
            function != nullptr && !function->is_kernel && !in_call) {
          graph_.indirect_targets().uses.push_back(symbol->second);
        }
      } else if (locals.contains(token) || lexer.peek() == ":") {
        node.digest.add("local", numbers.try_emplace(token, numbers.size()).first->second);
      } else {
        node.digest.add("token", token);
      }
    }
  }

  CodeGraph& graph_;
  CodeNode& shared_;
  const ptx::Module& module_;
  std::unordered_map<std::string_view, CodeNode*> nodes_;
};

}  // namespace

void add_ptx(CodeGraph& graph, CodeNode& module, std::string_view ptx) {
  PtxGraphBuilder{graph, module, ptx::read_module(ptx)}.build();
}

}  // namespace gridtune
