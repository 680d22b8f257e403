#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "client/ptx/syntax/excerpt.hpp"

namespace gridtune::ptx {
namespace {

class ModuleWriter {
 public:
  std::string write(const Excerpt& excerpt) && {
    print("{}\n\n", excerpt.header);
    std::unordered_set<std::string_view> written;  // One declaration may have several variables.
    for (const auto& [name, global] : excerpt.globals) {
      if (global.text.empty()) {
        write_variable(global.variable, name);
        print(";\n");
      } else if (written.insert(global.text).second) {
        print("{}\n", global.text);
      }
    }
    for (const Function& function : std::span{excerpt.functions}.subspan(1)) {
      write_heading(function);
      print(";\n");
    }
    for (const Function& function : excerpt.functions) {
      if (function.has_body) {
        print("\n");
        write_heading(function);
        write_body(function);
      }
    }
    return std::move(text_);
  }

 private:
  template <class... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Args>(args)...);
  }

  static std::string name_of(const Function& function, std::uint32_t variable) {
    const bool is_register = function.variables[variable].space == Space::registers;
    return fmt::format("{}v{}", is_register ? '%' : '$', variable);
  }

  /// Untyped bits suit every instruction.
  void write_variable(const Variable& variable, std::string_view name) {
    static constexpr std::array spaces{"", "reg", "param", "local", "shared", "global", "const"};
    const std::uint32_t element_bytes = variable.type.bits / 8;
    print("{}.{} ", variable.is_array && variable.bytes == 0 ? ".extern " : "",
          spaces.at(static_cast<std::size_t>(variable.space)));
    if (variable.type.is_predicate()) {
      print(".pred {}", name);
    } else if (!variable.is_array && variable.bytes == element_bytes &&
               variable.alignment <= element_bytes) {
      print(".b{} {}", variable.type.bits, name);
    } else {
      print(".align {} .b8 {}[{}]", std::max(variable.alignment, element_bytes), name,
            variable.bytes != 0 ? std::to_string(variable.bytes) : "");
    }
  }

  void write_parameters(const Function& function, std::uint32_t first, std::uint32_t count) {
    print("(");
    for (std::uint32_t i = first; i < first + count; ++i) {
      print("{}", i != first ? ", " : "");
      write_variable(function.variables[i], name_of(function, i));
    }
    print(")");
  }

  void write_heading(const Function& function) {
    print("{} ",
          function.is_kernel ? ".visible .entry" : (function.has_body ? ".func" : ".extern .func"));
    if (function.result_count != 0) {
      write_parameters(function, 0, function.result_count);
      print(" ");
    }
    print("{}", function.name);
    write_parameters(function, function.result_count, function.parameter_count);
    for (const auto& [directive, block] :
         {std::pair{"reqntid", function.required_block}, {"maxntid", function.largest_block}}) {
      if (block) {
        print("\n.{} {}, {}, {}", directive, block->x, block->y, block->z);
      }
    }
    if (function.resident_blocks != 0) {
      print("\n.minnctapersm {}", function.resident_blocks);
    }
  }

  void write_body(const Function& function) {
    print("\n{{\n");
    for (auto i = function.result_count + function.parameter_count; i < function.variables.size();
         ++i) {
      print("  ");
      write_variable(function.variables[i], name_of(function, i));
      print(";\n");
    }
    std::vector<std::uint32_t> labels(function.labels.size());
    std::iota(labels.begin(), labels.end(), 0);
    std::ranges::stable_sort(labels, {}, [&](auto i) { return function.labels[i].instruction; });
    auto label = labels.begin();
    for (std::size_t i = 0; i <= function.instructions.size(); ++i) {
      for (; label != labels.end() && function.labels[*label].instruction == i; ++label) {
        write_label(function, *label);
      }
      if (i < function.instructions.size()) {
        write_instruction(function, function.instructions[i]);
      }
    }
    print("}}\n");
  }

  void write_label(const Function& function, std::uint32_t index) {
    const Label& label = function.labels[index];
    print("$L{}:", index);
    for (const char* before = " .branchtargets "; const std::uint32_t target : label.targets) {
      print("{}", std::exchange(before, ", "));
      write_operand(function, function.operands[target]);
    }
    print("{}\n{}", label.targets.empty() ? "" : ";",
          label.is_not_unrolled ? "  .pragma \"nounroll\";\n" : "");
  }

  void write_instruction(const Function& function, const Instruction& instruction) {
    print("  ");
    if (instruction.guard != none) {
      print("@{}{} ", instruction.is_guard_negated ? "!" : "",
            name_of(function, instruction.guard));
    }
    print("{}", instruction.opcode);
    const std::span<const Operand> operands = function.operands_of(instruction);
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const Operand& operand = operands[i];
      // Whether the operand has these brackets, and the one at `other` does not share them.
      const auto ends = [&](bool Operand::* is_within, std::size_t other) {
        return operand.*is_within &&
               (other >= operands.size() || operands[other].position != operand.position ||
                !(operands[other].*is_within));
      };
      print("{}", i == 0 ? " " : (operand.follows_bar ? "|" : ", "));
      print("{}{}{}", ends(&Operand::is_in_list, i - 1) ? "(" : "",
            ends(&Operand::is_address, i - 1) ? "[" : "",
            ends(&Operand::is_in_vector, i - 1) ? "{" : "");
      write_operand(function, operand);
      print("{}{}{}", ends(&Operand::is_in_vector, i + 1) ? "}" : "",
            ends(&Operand::is_address, i + 1) ? "]" : "",
            ends(&Operand::is_in_list, i + 1) ? ")" : "");
    }
    print(";\n");
  }

  void write_operand(const Function& function, const Operand& operand) {
    using enum Operand::Kind;
    if (operand.kind == label) {
      print("$L{}", operand.index);
    } else if (operand.kind == variable || operand.kind == symbol) {
      print("{}", operand.is_negated ? "!" : "");
      operand.kind == symbol
          ? print("{}", operand.text)
          : print("{}{}", name_of(function, operand.index),
                  operand.is_part ? operand.text.substr(operand.text.find('.')) : "");
      if (operand.number != 0) {
        print("+{}", operand.number);
      }
    } else {
      operand.text.empty() ? print("{}", operand.number) : print("{}", operand.text);
    }
  }

  std::string text_;
};

}  // namespace

std::string write_module(const Excerpt& excerpt) { return ModuleWriter{}.write(excerpt); }

}  // namespace gridtune::ptx
