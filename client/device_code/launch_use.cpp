#include "client/device_code/launch_use.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "client/model/text.hpp"
#include "client/ptx/syntax/module.hpp"

namespace gridtune {
namespace {

constexpr std::string_view axis_letters = "xyz";

/// Whether the callee is in this module, or is one of the driver's that ignore the launch.
bool has_known_callee(const ptx::Module& module, std::span<const ptx::Operand> call) {
  constexpr std::array<std::string_view, 4> drivers{"vprintf", "__assertfail", "malloc", "free"};
  return std::ranges::any_of(call, [&](const ptx::Operand& operand) {
    const ptx::Function* callee = module.function(operand.text);
    return callee != nullptr &&
           (callee->has_body || std::ranges::count(drivers, callee->name) != 0);
  });
}

/// Whether the function may find its work otherwise: through code that is not here, or by taking
/// tickets from a counter.
bool may_find_work_otherwise(const ptx::Module& module, const ptx::Function& function) {
  std::vector<std::uint32_t> mentions(function.variables.size());
  for (const ptx::Operand& operand : function.operands) {
    if (operand.kind == ptx::Operand::Kind::variable) {
      ++mentions[operand.index];
    }
  }
  return std::ranges::any_of(function.instructions, [&](const ptx::Instruction& instruction) {
    const std::span<const ptx::Operand> operands = function.operands_of(instruction);
    if (instruction.name() == "atom" && !operands.empty()) {
      return operands[0].kind == ptx::Operand::Kind::variable && mentions[operands[0].index] > 1;
    }
    return instruction.name() == "clusterlaunchcontrol" ||
           (instruction.name() == "call" && !has_known_callee(module, operands));
  });
}

/// Sets the axis of a special register such as %ctaid.y, or all axes for the whole vector.
void add_axis(std::bitset<3>& axes, std::string_view operand, std::string_view special) {
  if (operand == special) {
    axes.set();
  } else if (operand.starts_with(special) && operand.size() == special.size() + 2) {
    const std::size_t axis = axis_letters.find(operand.back());
    axis < 3 ? axes.set(axis) : axes.set();
  }
}

/// Whether every allowed size takes only one block on this axis.
bool has_one_block(const Contract& contract, std::span<const Dim3> blocks, unsigned index) {
  const gridtune_axis& axis = contract.axes[index];
  return contract.block_limit == 1 || std::ranges::all_of(blocks, [&](Dim3 block) {
           const std::array<std::uint64_t, 4> workers_by_mapping{
               block[index], block.volume() / warp_size, block.y, 1};
           return axis.max_size <= axis.items * workers_by_mapping.at(axis.mapping);
         });
}

std::optional<std::string> block_contradiction(const Contract& contract,
                                               std::span<const Dim3> blocks, const LaunchUse& use) {
  if (use.required_block) {
    const auto other =
        std::ranges::find_if(blocks, [&use](Dim3 block) { return block != *use.required_block; });
    if (other != blocks.end()) {
      return fmt::format(
          "the kernel requires a block of {} (.reqntid), but the contract allows {}; declare only "
          "that block",
          to_text(*use.required_block), to_text(*other));
    }
  }
  // A sweep leaves larger blocks out, which is fine unless the application is said to use one.
  const Dim3 usual = contract.default_launch.block;
  if (use.largest_block && usual.volume() > use.largest_block->volume() &&
      std::ranges::count(blocks, usual) != 0) {
    return fmt::format("the kernel's launch bounds allow {} threads, but the default block is {}",
                       use.largest_block->volume(), to_text(usual));
  }
  return std::nullopt;
}

}  // namespace

void LaunchUse::merge(const LaunchUse& other) {
  block_index |= other.block_index;
  block_size |= other.block_size;
  grid_size |= other.grid_size;
  required_block = required_block == other.required_block ? required_block : std::nullopt;
  largest_block = largest_block == other.largest_block ? largest_block : std::nullopt;
}

LaunchUse launch_use(const ptx::Module& module, const ptx::Function& kernel) {
  LaunchUse use{.required_block = kernel.required_block, .largest_block = kernel.largest_block};
  std::bitset<3> thread_index;
  bool is_unknown = kernel.has_clusters;
  for (const ptx::Function* function : module.reachable_from(kernel)) {
    is_unknown = is_unknown || may_find_work_otherwise(module, *function);
    for (const ptx::Operand& operand : function->operands) {
      if (operand.kind == ptx::Operand::Kind::symbol) {
        add_axis(thread_index, operand.text, "%tid");
        add_axis(use.block_size, operand.text, "%ntid");
        add_axis(use.block_index, operand.text, "%ctaid");
        add_axis(use.grid_size, operand.text, "%nctaid");
        is_unknown = is_unknown || operand.text.find("clusterid") != std::string_view::npos;
      }
    }
  }
  // A body that reads no index at all may be the stub for an architecture that it does not support.
  if (is_unknown || (thread_index.none() && use.block_index.none())) {
    use.block_index = use.block_size = use.grid_size.set();
  }
  return use;
}

std::vector<std::string> contradictions(const Contract& contract, std::span<const Dim3> blocks,
                                        const LaunchUse& use, LaunchInArguments passed) {
  std::vector<std::string> found;
  if (auto sentence = block_contradiction(contract, blocks, use)) {
    found.push_back(std::move(*sentence));
  }
  for (unsigned i = 0; i < contract.dimensions; ++i) {
    const gridtune_axis& axis = contract.axes[i];
    if (axis.mapping == GRIDTUNE_UNMAPPED || has_one_block(contract, blocks, i)) {
      continue;
    }
    if (!use.block_index[i]) {
      found.push_back(fmt::format(
          "the contract spreads axis {0} over blocks, but the kernel never reads blockIdx.{0}; "
          "declare the axis unmapped",
          axis_letters[i]));
      continue;
    }
    if (axis.grid_stride != 0 && !use.grid_size[i] && !passed.grid) {
      found.push_back(fmt::format(
          "the contract has grid_stride on axis {0}, but the kernel never reads gridDim.{0}; "
          "remove grid_stride",
          axis_letters[i]));
    }
    const auto differs = [&](Dim3 block) { return block[i] != blocks.front()[i]; };
    if (axis.mapping == GRIDTUNE_PER_THREAD && !use.block_size[i] && !passed.block &&
        !use.required_block && std::ranges::any_of(blocks, differs)) {
      found.push_back(fmt::format(
          "the contract allows several values of blockDim.{0}, but the kernel reads blockIdx.{0} "
          "and never blockDim.{0}; declare the one block that it is written for",
          axis_letters[i]));
    }
  }
  return found;
}

}  // namespace gridtune
