#include "client/cli/init/host/gimple.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <span>

namespace gridtune::cli::gimple {
namespace {

constexpr auto npos = std::string_view::npos;

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::vector<std::string_view> split_operands(std::string_view list) {
  std::vector<std::string_view> operands;
  int depth = 0;
  bool is_quoted = false;
  std::size_t start = 0;
  for (std::size_t i = 0; i < list.size(); ++i) {
    const char c = list[i];
    if (is_quoted || c == '"') {
      is_quoted = is_quoted != (c == '"');
      i += c == '\\' ? 1 : 0;
    } else if (c == ',' && depth == 0) {
      operands.push_back(list.substr(start, i - start));
      start = std::min(i + 2, list.size());
    } else {
      depth +=
          (c == '(' || c == '[' || c == '{' ? 1 : 0) - (c == ')' || c == ']' || c == '}' ? 1 : 0);
    }
  }
  if (start < list.size()) {
    operands.push_back(list.substr(start));
  }
  return operands;
}

std::vector<Parameter> parameters_in(std::string_view declaration) {
  std::size_t open = declaration.size();
  for (int depth = 0; open-- > 0;) {
    depth += (declaration[open] == ')' ? 1 : 0) - (declaration[open] == '(' ? 1 : 0);
    if (depth == 0) {
      break;
    }
  }
  std::vector<Parameter> parameters;
  if (open != npos && declaration.ends_with(')')) {
    for (const auto each :
         split_operands(declaration.substr(open + 1, declaration.size() - open - 2))) {
      parameters.push_back({each.substr(each.rfind(' ') + 1), each.find_first_of("*&") != npos,
                            each.starts_with("const ")});
    }
  }
  return parameters;
}

/// The first number after `start`, or -1.
int number_after(std::string_view line, std::string_view start) {
  const std::size_t at = line.find(start);
  const std::size_t digit = at == npos ? npos : line.find_first_not_of(' ', at + start.size());
  int number = -1;
  if (digit != npos) {
    std::from_chars(line.data() + digit, line.data() + line.size(), number);
  }
  return number;
}

/// The dump also lists the edges that an exception takes, and those are left out.
void read_blocks(std::string_view body, Function& function) {
  Block* block = nullptr;
  std::vector<int> listed;
  bool is_in_list = false;
  while (!body.empty()) {
    const std::string_view line = take_line(body);
    if (const int number = number_after(line, ";;   basic block"); number >= 0) {
      if (block != nullptr && block->successors.empty() &&
          std::ranges::count(listed, number) != 0) {
        block->successors.push_back(number);
      }
      block = &function.blocks[number];
      listed.clear();
      is_in_list = false;
    } else if (block == nullptr) {
      continue;
    } else if (line.starts_with(";;")) {
      const bool begins = line.find("succ:") != npos;
      is_in_list = is_in_list || begins;
      listed.insert(listed.end(), is_in_list ? 1 : 0, number_after(line, begins ? "succ:" : ";;"));
    } else if (const std::size_t at = line.find("gimple_"), open = line.find(" <"),
               close = line.rfind('>');
               at < open && open < close && close != npos) {
      block->statements.push_back({line.substr(at + 7, open - at - 7),
                                   split_operands(line.substr(open + 2, close - open - 2))});
      ++function.statement_count;
    } else if (const int target = number_after(line, "goto <bb"); target >= 0) {
      block->successors.push_back(target);
    }
  }
}

/// A case reads "case 3: <L2> [INV]", and its block begins with that label.
void resolve_switches(Function& function) {
  std::map<std::string_view, int> labelled;
  for (const auto& [number, block] : function.blocks) {
    for (const auto& [kind, operands] : block.statements) {
      if (kind == "label" && !operands.empty()) {
        labelled[operands[0]] = number;
      }
    }
  }
  for (auto& [number, block] : function.blocks) {
    if (block.statements.empty() || block.statements.back().kind != "switch" ||
        block.statements.back().operands.empty()) {
      continue;
    }
    block.successors.clear();
    for (std::string_view each : std::span{block.statements.back().operands}.subspan(1)) {
      each.remove_prefix(std::min(each.find(": ") + 2, each.size()));
      block.successors.push_back(labelled[each.substr(0, each.find(' '))]);
    }
  }
}

/// A parameter "pD.12" is the register "p_3(D)", unless its address is taken.
void find_pointer_uses(const Statement& statement, Parameter& parameter) {
  const std::string start = std::string{without_serial(parameter.name)} + '_';
  for (std::size_t i = 0; i < statement.operands.size(); ++i) {
    const std::string_view operand = statement.operands[i];
    const bool is_register = operand.find(start) != npos && operand.find("(D)") != npos;
    if (!is_register && operand.find(parameter.name) == npos) {
      continue;
    }
    const bool is_access = is_register && statement.kind == "assign" &&
                           (operand.starts_with('*' + start) ||
                            (operand.starts_with(start) && operand.find("(D)->") != npos));
    parameter.is_stored_through = parameter.is_stored_through || (is_access && i == 1);
    parameter.is_only_loaded_through = parameter.is_only_loaded_through && is_access && i > 1;
  }
}

void find_pointer_uses(Function& function) {
  for (Parameter& parameter : function.parameters) {
    for (const auto& [number, block] : function.blocks) {
      for (const Statement& statement : block.statements) {
        find_pointer_uses(statement, parameter);
      }
    }
  }
}

void find_back_edges(Function& function) {
  std::map<int, bool> is_on_path;
  std::vector<std::pair<int, std::size_t>> path{{function.blocks.begin()->first, 0}};
  is_on_path[path[0].first] = true;
  while (!path.empty()) {
    const auto [from, next] = path.back();
    const std::vector<int>& successors = function.blocks[from].successors;
    if (++path.back().second > successors.size()) {
      is_on_path[from] = false;
      path.pop_back();
    } else if (const auto [at, is_new] = is_on_path.try_emplace(successors[next], true); is_new) {
      path.emplace_back(at->first, 0);
    } else if (at->second) {
      function.back_edges.emplace(from, at->first);
    }
  }
}

}  // namespace

std::string_view without_serial(std::string_view name) { return name.substr(0, name.rfind("D.")); }

bool names_variable(std::string_view dump, std::string_view symbol) {
  // nvcc's own code registers each, by its name on the host and then twice by its symbol.
  const std::size_t end = dump.find(fmt::format(R"(, "{0}", "{0}", )", symbol));
  const std::size_t start = dump.rfind('&', end);
  if (end == npos || start == npos) {
    return false;
  }
  const std::string_view name = dump.substr(start + 1, end - start - 1);
  return dump.find(name) != dump.rfind(name);
}

Program::Program(std::string_view dump) {
  constexpr std::string_view heading = ";; Function ";
  for (std::size_t at = dump.find(heading); at != npos;) {
    const std::size_t next = dump.find("\n;; Function ", at + 1);
    std::string_view text = dump.substr(at, next - at);
    const std::size_t end = text.find(", funcdef_no=");
    if (const std::size_t open = text.rfind('(', end); end != npos && open != npos) {
      texts_.emplace(text.substr(open + 1, end - open - 1), text.substr(end));
    }
    at = next;
  }
}

const Function* Program::function(std::string_view symbol) {
  auto found = texts_.find(symbol);
  // A call names a complete object's constructor, C1, which is an alias of the base object's, C2.
  for (std::size_t at = 0; found == texts_.end() && (at = symbol.find("C1", at + 1)) != npos;) {
    found = texts_.find(std::string{symbol}.replace(at, 2, "C2"));
  }
  if (found == texts_.end()) {
    return nullptr;
  }
  const auto [at, is_new] = functions_.try_emplace(found->first);
  Function& function = at->second;
  if (const std::size_t body = found->second.find("\n{\n"); is_new && body != npos) {
    const std::string_view head = found->second.substr(0, body);
    function.parameters = parameters_in(head.substr(head.rfind('\n') + 1));
    read_blocks(found->second.substr(body), function);
    if (!function.blocks.empty()) {
      resolve_switches(function);
      find_back_edges(function);
      find_pointer_uses(function);
    }
  }
  return function.blocks.empty() ? nullptr : &function;
}

Program::Callers Program::callers_of(std::string_view part) const {
  std::unordered_map<std::string_view, std::vector<std::string_view>> named_by;
  Callers callers;
  for (const auto& [symbol, text] : texts_) {
    if (symbol.find(part) != npos) {
      callers.all.insert(symbol);
      callers.by_distance.push_back(symbol);
    }
    // nvcc's own code registers every kernel.
    if (symbol.find("__nv_cudaEntityRegisterCallback") != npos) {
      continue;
    }
    for (std::size_t end = text.find(";;   basic block"); (end = text.find("D.", end)) != npos;
         ++end) {
      const std::size_t start = text.find_last_of(" <&*.>", end) + 1;
      if (const auto named = text.substr(start, end - start);
          named.size() > 1 && texts_.contains(named)) {
        named_by[named].push_back(symbol);
      }
    }
  }
  for (std::size_t i = 0; i < callers.by_distance.size(); ++i) {
    const std::string_view symbol = callers.by_distance[i];
    if (named_by[symbol].empty()) {
      callers.roots.push_back(symbol);
    }
    for (const std::string_view caller : named_by[symbol]) {
      if (callers.all.insert(caller).second) {
        callers.by_distance.push_back(caller);
      }
    }
  }
  return callers;
}

}  // namespace gridtune::cli::gimple
