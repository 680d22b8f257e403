// One kernel of a module, with all that it needs, and its text.
#pragma once

#include <string>
#include <unordered_set>

#include "client/ptx/syntax/module.hpp"

namespace gridtune::ptx {

/// It can be changed, and outlasts the module, but not the module's text.
struct Excerpt {
  struct Global {
    Variable variable;
    std::string_view text;  ///< its whole declaration, if that has an initialiser
  };

  Excerpt(const Module& module, const Function& kernel);
  Excerpt(const Excerpt&) = delete;
  Excerpt& operator=(const Excerpt&) = delete;

  [[nodiscard]] Function& kernel() { return functions.front(); }
  [[nodiscard]] const Function& kernel() const { return functions.front(); }
  /// Of the variable that an operand of `function` names, or null.
  [[nodiscard]] const Variable* variable(const Function& function, const Operand& operand) const;
  /// Returns a view that lasts as long as this.
  std::string_view keep(std::string text) { return *texts_.insert(std::move(text)).first; }

  std::string_view header;
  std::map<std::string_view, Global> globals;  ///< the module's variables that the code names
  std::vector<Function> functions;             ///< the kernel, and then those that it names

 private:
  std::unordered_set<std::string> texts_;
};

/// A module of PTX, without line information. Registers and labels are named by their places, so
/// the text does not change with a file's other kernels.
std::string write_module(const Excerpt& excerpt);

}  // namespace gridtune::ptx
