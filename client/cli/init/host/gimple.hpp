// Reads GCC's dump of the host code, in its intermediate language GIMPLE. Macros, templates and
// conditional code are resolved there, and each statement does one thing.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace gridtune::cli::gimple {

/// The options with which GCC writes the dump to the file "host.gimple".
inline constexpr std::string_view dump_options =
    "-O0,-fdump-tree-optimized-raw-blocks-asmname-uid=host.gimple";

/// "gimple_assign <plus_expr, _2, n_1, 255, NULL>" has the kind "assign" and five operands.
struct Statement {
  std::string_view kind;
  std::vector<std::string_view> operands;
};

struct Block {
  std::vector<Statement> statements;
  std::vector<int> successors;  ///< in the order of a switch's cases; true comes before false
};

struct Parameter {
  std::string_view name;  ///< with its serial number: "nD.1234"
  bool is_pointer = false;
  bool is_const = false;
  bool is_stored_through = false;      ///< by the function itself, and not by one that it calls
  bool is_only_loaded_through = true;  ///< it is not passed on, copied or stored through
};

struct Function {
  std::vector<Parameter> parameters;
  std::map<int, Block> blocks;
  std::set<std::pair<int, int>> back_edges;
  std::size_t statement_count = 0;
};

/// "n" of "nD.1234".
std::string_view without_serial(std::string_view name);

/// Whether the host code names a `__device__` or `__constant__` variable, as it must to set it.
bool names_variable(std::string_view dump, std::string_view symbol);

/// Its names point into the dump. A function is read when it is first asked for.
class Program {
 public:
  explicit Program(std::string_view dump);

  /// Returns null if the dump has no body for the symbol.
  const Function* function(std::string_view symbol);

  struct Callers {
    std::set<std::string_view> all;       ///< that name the function, directly or through others
    std::vector<std::string_view> roots;  ///< of those, the ones that no other names
    std::vector<std::string_view> by_distance;

    [[nodiscard]] bool has(std::string_view name) const {
      return all.contains(without_serial(name));
    }
  };
  /// Of the functions whose symbols contain `part`.
  [[nodiscard]] Callers callers_of(std::string_view part) const;

 private:
  std::map<std::string_view, std::string_view> texts_;
  std::unordered_map<std::string_view, Function> functions_;
};

}  // namespace gridtune::cli::gimple
