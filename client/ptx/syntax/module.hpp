// A module of PTX as data. Its names point into the text that it was read from.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <gridtune/geometry.hpp>

namespace gridtune::ptx {

inline constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

enum class Space : std::uint8_t { generic, registers, parameter, local, shared, global, constant };
/// The space that a word such as "global" or "shared::cta" names.
std::optional<Space> space_named(std::string_view word);

struct Type {
  enum class Kind : std::uint8_t {
    unknown,
    predicate,
    bits,
    unsigned_integer,
    signed_integer,
    real
  };

  Kind kind = Kind::unknown;
  std::uint16_t bits = 0;

  [[nodiscard]] bool is_signed() const { return kind == Kind::signed_integer; }
  [[nodiscard]] bool is_predicate() const { return kind == Kind::predicate; }
  /// One whole number of up to 64 bits.
  [[nodiscard]] bool is_integer() const {
    return kind >= Kind::bits && kind < Kind::real && bits <= 64;
  }
};
/// The type that a word such as "u32" names. Packed types such as "u16x2" count as real, since
/// nothing follows their arithmetic.
std::optional<Type> type_named(std::string_view word);

/// A parameter, a variable in memory or a register.
struct Variable {
  std::string_view name;
  Space space = Space::registers;
  Type type;                ///< of one element; unknown for a texture or a vector register
  std::uint64_t bytes = 0;  ///< of all elements; 0 if the length is left open
  std::uint32_t alignment = 0;
  bool is_array = false;
  bool is_pointer = false;  ///< a kernel's parameter that is marked .ptr
  bool is_managed = false;
  bool is_initialised = false;
};

/// One name or number among an instruction's operands. A vector such as {a, b} gives several.
struct Operand {
  enum class Kind : std::uint8_t {
    integer,   ///< or the bits of a float; `text` spells it, if it was read
    real,      ///< a decimal fraction, which `text` spells
    variable,  ///< `index` is among the function's variables
    label,     ///< `index` is among the function's labels
    symbol,    ///< `text` names something outside the function, such as %tid.x or a global variable
    unknown,
  };

  std::string_view text;
  std::int64_t number = 0;  ///< the integer, or what is added to an address
  std::uint32_t index = none;
  Kind kind = Kind::integer;
  std::uint8_t position = 0;  ///< which of the operands between the commas it belongs to
  bool is_negated = false;
  bool is_address = false;    ///< it stands in square brackets
  bool is_part = false;       ///< it names a part of its register, as in v.x
  bool is_in_vector = false;  ///< it stands in braces
  bool is_in_list = false;    ///< it stands in the parentheses of a call
  bool follows_bar = false;   ///< it is the second destination of `a|b`
};

/// A line of PTX, and the line of source that it came from.
struct Place {
  std::uint32_t ptx_line = 0;
  std::uint32_t source = none;  ///< among `Module::source_lines`
};

struct Instruction {
  std::string_view opcode;  ///< with its modifiers
  std::uint32_t first_operand = 0;
  std::uint32_t operand_count = 0;
  std::uint32_t guard = none;  ///< the variable of its predicate
  bool is_guard_negated = false;
  Place place;

  /// "ld" of "ld.global.u32".
  [[nodiscard]] std::string_view name() const { return opcode.substr(0, opcode.find('.')); }
};

struct Label {
  std::uint32_t instruction = 0;       ///< the one that follows it
  std::vector<std::uint32_t> targets;  ///< of a .branchtargets list, as indices of operands
  bool is_not_unrolled = false;        ///< it begins a loop that has .pragma "nounroll"
};

struct Function {
  std::string_view name;
  bool is_kernel = false;
  bool has_body = false;
  Place place;
  /// Its results come first, then its parameters, and then what its body declares.
  std::vector<Variable> variables;
  std::uint32_t result_count = 0;
  std::uint32_t parameter_count = 0;
  std::vector<Instruction> instructions;
  std::vector<Operand> operands;
  std::vector<Label> labels;
  std::optional<Dim3> required_block;  ///< .reqntid
  std::optional<Dim3> largest_block;   ///< .maxntid, of which only the product counts
  std::uint32_t resident_blocks = 0;   ///< .minnctapersm
  bool has_clusters = false;

  [[nodiscard]] std::span<const Variable> parameters() const {
    return std::span{variables}.subspan(result_count, parameter_count);
  }
  [[nodiscard]] std::span<const Operand> operands_of(const Instruction& instruction) const {
    return std::span{operands}.subspan(instruction.first_operand, instruction.operand_count);
  }
};

enum class Linkage : std::uint8_t { internal, exported, imported };

/// A statement at the module's level.
struct Statement {
  enum class Kind : std::uint8_t { function, variable, section, other };

  Kind kind = Kind::other;
  std::string_view name;
  std::string_view text;
  Linkage linkage = Linkage::internal;
  std::uint32_t index = none;              ///< among the module's functions or variables
  std::vector<std::string_view> mentions;  ///< the names in a variable's initialiser
};

struct SourceLine {
  std::uint32_t file = 0;
  std::uint32_t line = 0;
  std::uint32_t inlined_at = none;  ///< an earlier one
};

/// A place as people name it. `file` is empty without line information.
struct Location {
  std::string file;
  std::uint32_t line = 0;
  std::uint32_t ptx_line = 0;
};

struct Module {
  std::pair<std::uint32_t, std::uint32_t> version;
  std::string_view target;  ///< such as "sm_90a"
  std::string_view header;  ///< the text of the version, the target and the address size
  std::vector<Statement> statements;
  std::vector<Function> functions;
  std::vector<Variable> variables;
  /// The statement that defines each name, or else that declares it.
  std::unordered_map<std::string_view, std::uint32_t> symbols;
  std::map<std::uint32_t, std::string_view> files;
  std::vector<SourceLine> source_lines;

  /// These return null if there is none of that name.
  [[nodiscard]] const Function* function(std::string_view name) const;
  [[nodiscard]] const Variable* variable(std::string_view name) const;
  [[nodiscard]] std::vector<const Function*> kernels() const;
  /// `function` itself, and every function that it names, directly or through others.
  [[nodiscard]] std::vector<const Function*> reachable_from(const Function& function) const;
  /// Of inlined code, this gives the innermost line in the file that has `kernel`.
  [[nodiscard]] Location locate(Place place, const Function& kernel) const;
};

}  // namespace gridtune::ptx
