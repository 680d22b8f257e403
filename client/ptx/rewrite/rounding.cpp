#include "client/ptx/rewrite/rounding.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "client/ptx/rewrite/approximations.hpp"

namespace gridtune::ptx {
namespace {

/// What follows its name, such as ".ftz.f32".
std::string_view modifiers_of(const Operation& operation) {
  return operation.opcode.substr(operation.name().size());
}

/// Whether it is the named arithmetic on floats, and leaves its rounding open.
bool is_open(const Operation& operation, std::string_view name) {
  const std::string_view modifiers = modifiers_of(operation);
  const auto has = [modifiers](std::string_view part) {
    return modifiers.find(part) != std::string_view::npos;
  };
  return operation.name() == name && operation.operands.size() == 3 && !has(".r") &&
         (has(".f") || has(".bf"));
}

bool is_open_sum(const Operation& operation) {
  return is_open(operation, "add") || is_open(operation, "sub");
}

/// The machine code of an approximation, such as a fast division, may end in a multiplication.
bool may_give_product(const Operation& operation) {
  return is_open(operation, "mul") || is_approximation(operation);
}

/// Fuses as ptxas does: a product is fused only if every instruction that uses it is a sum that
/// fuses it. A sum of two products fuses the first.
class Pinner {
 public:
  Pinner(Excerpt& excerpt, Function& function, Fusion fusion)
      : out_(excerpt, function), fusion_(fusion), writers_(function.variables.size()) {
    std::vector<bool> begins_block(function.instructions.size() + 1);
    for (const Label& label : function.labels) {
      begins_block[label.instruction] = true;
    }
    for (std::uint32_t block = 0; const Instruction& instruction : function.instructions) {
      const std::size_t i = code_.size();
      block += begins_block[i] ? 1 : 0;
      begins_block[i + 1] = begins_block[i + 1] || instruction.name() == "bra";
      code_.push_back({{function, instruction}, block});
      for (const std::uint32_t destination : code_[i].operation.destinations()) {
        writers_[destination].push_back(i);
      }
    }
  }

  bool pin() && {
    find_needed_products();
    for (Line& line : code_) {
      if (!is_open(line.operation, "mul") || line.is_needed) {
        continue;
      }
      for (const Operand& factor : std::span{line.operation.operands}.last(2)) {
        const bool may_change = factor.kind == Operand::Kind::variable;
        line.factors.push_back(may_change ? out_.add_register(out_.bits_of(factor)) : factor);
      }
    }
    auto line = code_.cbegin();
    out_.edit_body([&](const Operation& /*operation*/) { write(*line++); });
    out_.finish();
    return has_fused_;
  }

 private:
  struct Line {
    Operation operation;
    std::uint32_t block = 0;
    bool is_needed = false;        ///< of a product: something takes its rounded value
    std::vector<Operand> factors;  ///< of any other product, as they were when it was computed
  };
  struct Term {
    Line* product = nullptr;
    bool is_negated = false;
  };

  Line* only_writer(const Operand& operand) {
    return operand.kind == Operand::Kind::variable && writers_[operand.index].size() == 1
               ? &code_[writers_[operand.index].front()]
               : nullptr;
  }

  Term term_of(const Operand& operand) {
    Line* writer = only_writer(operand);
    const bool is_negated = writer != nullptr && writer->operation.name() == "neg";
    writer = is_negated ? only_writer(writer->operation.operands.back()) : writer;
    return {writer != nullptr && is_open(writer->operation, "mul") ? writer : nullptr, is_negated};
  }

  [[nodiscard]] bool can_take(const Line& sum, const Line& product) const {
    return fusion_ != Fusion::never && is_open_sum(sum.operation) &&
           modifiers_of(sum.operation) == modifiers_of(product.operation) &&
           (fusion_ == Fusion::across_blocks || sum.block == product.block);
  }

  Term fused_term(const Line& sum, std::size_t position) {
    const Term term = term_of(sum.operation.operands[position]);
    return term.product != nullptr && !term.product->is_needed ? term : Term{};
  }

  void find_needed_products() {
    for (const Line& line : code_) {
      for (const Operand& operand : line.operation.operands) {
        const Term term = line.operation.writes(operand) ? Term{} : term_of(operand);
        if (term.product != nullptr && line.operation.name() != "neg" &&
            !can_take(line, *term.product)) {
          term.product->is_needed = true;
        }
      }
    }
    for (const Line& line : code_) {
      if (is_open_sum(line.operation) && fused_term(line, 1).product != nullptr) {
        Line* const second = fused_term(line, 2).product;
        if (second != nullptr) {
          second->is_needed = true;
        }
      }
    }
  }

  void write(const Line& line) {
    const Operation& operation = line.operation;
    for (std::size_t i = 0; i < line.factors.size(); ++i) {
      if (line.factors[i].kind == Operand::Kind::variable) {
        out_.move(line.factors[i], operation.operands[i + 1], operation.guard);
      }
    }
    if (!is_open_sum(operation) && !is_open(operation, "mul")) {
      out_.add(operation);
    } else if (!is_open_sum(operation) || !(fuse(line, 1) || fuse(line, 2))) {
      out_.add(fmt::format("{}.rn{}", operation.name(), modifiers_of(operation)),
               operation.operands, operation.guard);
    }
  }

  bool fuse(const Line& sum, std::size_t position) {
    const Term term = fused_term(sum, position);
    if (term.product == nullptr) {
      return false;
    }
    const Operation& operation = sum.operation;
    const auto negated_if = [&](bool negates, const Operand& value) {
      if (!negates) {
        return value;
      }
      const Operand result = out_.add_register(out_.bits_of(operation.operands[0]));
      out_.add(fmt::format("neg{}", operation.opcode.substr(operation.opcode.rfind('.'))),
               {result, value});
      return result;
    };
    const bool subtracts = operation.name() == "sub";
    const std::vector<Operand>& factors = term.product->factors;
    const Operand factor = negated_if(term.is_negated != (subtracts && position == 2), factors[1]);
    const Operand rest = negated_if(subtracts && position == 1, operation.operands[3 - position]);
    out_.add(fmt::format("fma.rn{}", modifiers_of(operation)),
             {operation.operands[0], factors[0], factor, rest}, operation.guard);
    return has_fused_ = true;
  }

  Editor out_;
  Fusion fusion_;
  std::vector<Line> code_;
  std::vector<std::vector<std::size_t>> writers_;  // of each variable
  bool has_fused_ = false;
};

}  // namespace

/// Unrolling, inlining or a folded argument may bring any product to any sum. Two products become
/// one instruction if a factor is a power of two, which changes what overflows.
bool may_fuse(const Excerpt& excerpt) {
  std::size_t products = 0;
  bool has_open_product = false;
  bool has_sum = false;
  for (const Function& function : excerpt.functions) {
    for (const Instruction& instruction : function.instructions) {
      const Operation operation{function, instruction};
      products += may_give_product(operation) ? 1 : 0;
      has_open_product = has_open_product || is_open(operation, "mul");
      has_sum = has_sum || is_open_sum(operation);
    }
  }
  return (products > 0 && has_sum) || (products > 1 && has_open_product);
}

std::optional<Place> find_unpinnable_fusion(const Excerpt& excerpt) {
  std::optional<Place> product;
  bool has_sum = false;
  for (const Function& function : excerpt.functions) {
    for (const Instruction& instruction : function.instructions) {
      if (instruction.opcode.ends_with(".f32x2")) {
        product = instruction.name() == "mul" ? instruction.place : product;
        has_sum = has_sum || instruction.name() == "add" || instruction.name() == "sub";
      }
    }
  }
  return has_sum ? product : std::nullopt;
}

bool pin_rounding(Excerpt& excerpt, Fusion fusion) {
  bool has_fused = false;
  for (Function& function : excerpt.functions) {
    has_fused = Pinner{excerpt, function, fusion}.pin() || has_fused;
  }
  return has_fused;
}

}  // namespace gridtune::ptx
