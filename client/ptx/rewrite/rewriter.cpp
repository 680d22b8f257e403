#include "client/ptx/rewrite/rewriter.hpp"

#include <algorithm>

#include "client/model/text.hpp"
#include "client/ptx/proof/proof.hpp"
#include "client/ptx/rewrite/approximations.hpp"
#include "client/ptx/rewrite/barriers.hpp"
#include "client/ptx/rewrite/cooperation.hpp"
#include "client/ptx/rewrite/coordinates.hpp"
#include "client/ptx/rewrite/fold.hpp"
#include "client/ptx/rewrite/variables.hpp"
#include "client/ptx/rewrite/weave.hpp"

namespace gridtune::ptx {
namespace {

/// A longer kernel has enough work for a thread, and its woven form takes long to assemble.
constexpr std::size_t most_woven_instructions = 4000;
constexpr std::uint32_t usual_block = 256;
constexpr std::size_t steps_for_sizes = 10'000'000;

std::string obstacle_in_operand(const Excerpt& excerpt, const Function& function,
                                const Instruction& instruction, const Operand& operand) {
  const Variable* variable = excerpt.variable(function, operand);
  if (operand.kind == Operand::Kind::unknown ||
      (variable != nullptr && variable->type.kind == Type::Kind::unknown)) {
    return fmt::format("its operand {} is not understood", printable(operand.text));
  }
  if (operand.kind == Operand::Kind::variable && variable->space >= Space::global) {
    return fmt::format("its variable {} is declared within a function", operand.text);
  }
  if (variable != nullptr || operand.kind != Operand::Kind::symbol || operand.text == "_" ||
      operand.text.starts_with('%')) {
    return "";
  }
  const auto callee = std::ranges::find(excerpt.functions, operand.text, &Function::name);
  if (callee == excerpt.functions.end() || instruction.name() != "call") {
    return fmt::format("it takes the address of {}", demangled(operand.text));
  }
  return callee->has_body || callee->name == "__assertfail"
             ? ""
             : fmt::format("it calls {}, whose code is in another module, or in the driver",
                           callee->name == "vprintf" ? "printf" : demangled(callee->name));
}

/// Finds what cannot be written again, or would mean something else in another module.
std::optional<Obstacle> obstacle_to_copying(const Excerpt& excerpt) {
  if (excerpt.header.find("debug") != std::string_view::npos) {
    return Obstacle{"it is compiled for debugging", excerpt.kernel().place};
  }
  if (excerpt.kernel().parameter_count >= max_rewritten_parameters) {
    return Obstacle{"it has too many parameters", excerpt.kernel().place};
  }
  if (const std::optional<Place> place = find_unpinnable_fusion(excerpt)) {
    return Obstacle{"the assembler may fuse its pairs of floats", *place};
  }
  const bool has_constant_memory = std::ranges::any_of(excerpt.globals, [](const auto& each) {
    return each.second.variable.space == Space::constant;
  });
  for (const Function& function : excerpt.functions) {
    for (const Instruction& instruction : function.instructions) {
      const std::span<const Operand> operands = function.operands_of(instruction);
      if (instruction.name() == "call" &&
          std::ranges::count(operands, Operand::Kind::symbol, &Operand::kind) == 0) {
        return Obstacle{"it calls a function through a pointer", instruction.place};
      }
      if (instruction.name() == "isspacep" && has_constant_memory) {
        return Obstacle{"it asks which memory a pointer is in", instruction.place};
      }
      if (instruction.name() == "setmaxnreg") {
        return Obstacle{"it sets its own number of registers", instruction.place};
      }
      for (const Operand& operand : operands) {
        if (std::string text = obstacle_in_operand(excerpt, function, instruction, operand);
            !text.empty()) {
          return Obstacle{std::move(text), instruction.place};
        }
      }
    }
  }
  return std::nullopt;
}

std::optional<Obstacle> obstacle_to_interleaving(const Function& kernel) {
  if (kernel.instructions.size() > most_woven_instructions) {
    return Obstacle{fmt::format("it has over {} instructions", most_woven_instructions),
                    kernel.place};
  }
  for (const Instruction& instruction : kernel.instructions) {
    if (instruction.name() == "call" || instruction.name() == "brx" ||
        decode(instruction.opcode).writes_carry) {
      return Obstacle{fmt::format("its {} cannot be interleaved", instruction.opcode),
                      instruction.place};
    }
  }
  return std::nullopt;
}

class Rewriter {
 public:
  Rewriter(const Module& module, const Function& kernel) : module_(module), kernel_(kernel) {
    const Excerpt excerpt{module, kernel};
    for (const Function& function : excerpt.functions) {
      offer_.instructions += static_cast<std::uint32_t>(function.instructions.size());
    }
    offer_.obstacle =
        first_of({obstacle_in_declaration(module, kernel), obstacle_to_copying(excerpt)});
    if (!offer_.obstacle.empty()) {
      return;
    }
    execution_ = execute(module, kernel, Unit::thread, AtObstacle::go_on);
    const Cooperation found = find_cooperation(excerpt, execution_);
    offer_.obstacle = first_of({found.to_other_code});
    const auto use = [](const std::optional<Place>& place, const char* text) {
      return place ? std::optional{Obstacle{text, *place}} : std::nullopt;
    };
    const auto interleaving = obstacle_to_interleaving(kernel);
    offer_.has_shared_memory = found.shared_memory.has_value();
    offer_.has_barrier = found.barrier.has_value();
    offer_.uses_warps = found.warps.has_value();
    offer_.order_obstacle = first_of({found.to_moving});
    offer_.loop_obstacle = first_of({found.to_moving, found.to_going_on});
    offer_.pack_obstacle =
        first_of({found.to_moving, use(found.shared_variable_in_a_call,
                                       "a function that it calls names shared memory")});
    offer_.split_obstacle =
        first_of({found.to_moving, use(found.shared_memory, "it uses shared memory"),
                  use(found.barrier, "it has a barrier")});
    offer_.weave_obstacle = first_of({found.to_moving, found.to_going_on, interleaving});
    offer_.neighbours_obstacle =
        first_of({found.to_moving, use(found.warps, "the threads of a warp work together"),
                  found.to_going_on, interleaving});
  }

  /// Weaving shows the last of its obstacles only when it is tried.
  RewriteOffer offer() && {
    if (!offer_.obstacle.empty()) {
      return offer_;
    }
    const auto attempt = [this](std::string& obstacle, Rewrite rewrite) {
      rewrite.dimensions = 3;
      try {
        Excerpt excerpt{module_, kernel_};
        return obstacle.empty() ? apply(rewrite, excerpt) : 0;
      } catch (const Error& error) {
        obstacle = error.what();
        return 0U;
      }
    };
    if (offer_.has_barrier || offer_.uses_warps) {
      const std::uint32_t block = offer_.has_barrier ? warp_size : usual_block;
      const std::uint32_t pack = offer_.pack_obstacle.empty() ? 2 : 1;
      for (const Partners partners : {Partners::blocks_along_x, Partners::blocks_along_y}) {
        attempt(offer_.weave_obstacle,
                {.block = block, .pack = pack, .weave = max_weave, .partners = partners});
      }
    }
    offer_.merged_bytes =
        attempt(offer_.neighbours_obstacle,
                {.block = usual_block, .weave = 4, .partners = Partners::neighbours});
    try {
      execution_.values->grant(steps_for_sizes);
      offer_.sizes = size_arguments(execution_);
    } catch (const TooComplex&) {
      offer_.sizes.clear();
    }
    for (FoldedArgument& each : offer_.sizes) {
      const Variable& parameter = kernel_.parameters()[each.parameter];
      each.is_real = !parameter.is_array && parameter.type.kind == Type::Kind::real;
    }
    return offer_;
  }

  /// Returns the fewest bytes of a merged access.
  std::uint32_t apply(const Rewrite& rewrite, Excerpt& excerpt) const {
    if (const std::string obstacle = obstacle_to(rewrite, offer_); !obstacle.empty()) {
      throw Error("{}", obstacle);
    }
    share_program_variables(excerpt);
    hide_approximated_values(excerpt);
    fold_arguments(excerpt, rewrite.folded);
    Function& kernel = excerpt.kernel();
    add_asked_launch(kernel);
    kernel.required_block = rewrite.real_block();
    kernel.largest_block.reset();
    kernel.resident_blocks = rewrite.resident_blocks;
    separate_variables(excerpt, rewrite);
    const std::uint32_t body_ends = remap_coordinates(excerpt, rewrite, offer_.has_shared_memory);
    const std::uint32_t merged_bytes =
        rewrite.weave > 1 ? weave_copies(excerpt, rewrite.weave, body_ends) : 0;
    if (rewrite.pack > 1 && offer_.has_barrier) {
      separate_barriers(excerpt, rewrite.threads_for_a_block());
    }
    return merged_bytes;
  }

 private:
  [[nodiscard]] std::string first_of(std::initializer_list<std::optional<Obstacle>> all) const {
    const auto* const found = std::ranges::find(all, true, &std::optional<Obstacle>::has_value);
    return found != all.end() ? reason_text(**found, module_, kernel_) : "";
  }

  const Module& module_;
  const Function& kernel_;
  RewriteOffer offer_;
  Execution execution_;
};

}  // namespace

bool is_rewritable(const Module& module, const Function& kernel) {
  return !obstacle_in_declaration(module, kernel) && !obstacle_to_copying({module, kernel});
}

RewriteOffer offer_rewrites(const Module& module, const Function& kernel) {
  return Rewriter{module, kernel}.offer();
}

std::string rewritten_ptx(const Module& module, const Function& kernel, const Rewrite& rewrite,
                          std::optional<Fusion> fusion) {
  Excerpt excerpt{module, kernel};
  if (fusion) {
    pin_rounding(excerpt, *fusion);
  }
  Rewriter{module, kernel}.apply(rewrite, excerpt);
  return write_module(excerpt);
}

}  // namespace gridtune::ptx
