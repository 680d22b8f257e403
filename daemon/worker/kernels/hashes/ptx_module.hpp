// Splits the text of a PTX module into tokens and statements.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

namespace gridtune::worker {

/// Without comments and line information. A whole opcode, such as "ld.global.u32", is one token.
using Tokens = std::span<const std::string_view>;

bool is_number(std::string_view token);
/// Neither a directive, a number, a register nor punctuation. Opcodes look like names.
bool is_name(std::string_view token);

/// A statement at the module's level.
struct Statement {
  Tokens tokens;
  const std::string_view* name = nullptr;  ///< among `tokens`, if it declares just one thing
  bool is_function = false;
  bool has_body = false;

  [[nodiscard]] bool is_marked(std::string_view directive) const {
    return std::find(tokens.data(), name, directive) != name;
  }
};

class PtxModule {
 public:
  /// The text must outlive this. Throws `Error` if it is not PTX.
  explicit PtxModule(std::string_view text);
  PtxModule(const PtxModule&) = delete;
  PtxModule& operator=(const PtxModule&) = delete;

  /// The version, the target and the address size.
  [[nodiscard]] Tokens header() const { return header_; }
  /// All that follows, except for debugging sections.
  [[nodiscard]] const std::vector<Statement>& statements() const { return statements_; }

 private:
  std::vector<std::string_view> tokens_;
  Tokens header_;
  std::vector<Statement> statements_;
};

}  // namespace gridtune::worker
