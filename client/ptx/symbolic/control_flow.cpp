#include "client/ptx/symbolic/control_flow.hpp"

#include <algorithm>
#include <ranges>

#include "client/model/error.hpp"

namespace gridtune::ptx {
namespace {

using Indices = std::vector<std::uint32_t>;

/// Each level of loops costs another pass over the registers in it.
constexpr std::size_t deepest_loop = 32;

bool ends_a_block(std::string_view name) {
  return name == "bra" || name == "brx" || name == "ret" || name == "exit" || name == "trap";
}

/// The instructions that a jump may lead to.
Indices destinations(const Function& function, const Instruction& jump) {
  const auto label_of = [&](const Operand& operand) -> const Label& {
    if (operand.kind != Operand::Kind::label) {
      throw Error("it jumps to a label that it does not have");
    }
    return function.labels[operand.index];
  };
  if (jump.name() == "ret") {
    return {static_cast<std::uint32_t>(function.instructions.size())};
  }
  if (jump.name() != "bra" && jump.name() != "brx") {
    return {};
  }
  const Label& label =
      label_of(jump.operand_count != 0 ? function.operands_of(jump).back() : Operand{});
  Indices found;
  for (const std::uint32_t target : label.targets) {
    found.push_back(label_of(function.operands[target]).instruction);
  }
  return jump.name() == "bra" ? Indices{label.instruction} : found;
}

std::vector<ControlFlow::Block> blocks_of(const Function& function) {
  const auto count = static_cast<std::uint32_t>(function.instructions.size());
  std::vector<bool> is_first(count + 1);
  is_first.front() = is_first.back() = true;
  for (const Label& label : function.labels) {
    is_first[label.instruction] = true;
  }
  for (std::uint32_t i = 0; i < count; ++i) {
    is_first[i + 1] = is_first[i + 1] || ends_a_block(function.instructions[i].name());
  }
  std::vector<ControlFlow::Block> blocks(1);
  Indices block_at(count + 1);
  for (std::uint32_t i = 0; i <= count; ++i) {
    if (is_first[i]) {
      block_at[i] = static_cast<std::uint32_t>(blocks.size());
      blocks.push_back({i, i});
    }
    blocks.back().end = std::min(i + 1, count);
  }
  for (ControlFlow::Block& block : blocks) {
    if (block.end > block.begin && ends_a_block(function.instructions[block.end - 1].name())) {
      const Instruction& last = function.instructions[block.end - 1];
      block.falls_through = last.guard != none;
      for (const std::uint32_t instruction : destinations(function, last)) {
        block.targets.push_back(block_at[instruction]);
      }
    }
  }
  blocks.back().falls_through = false;
  return blocks;
}

/// A depth-first search from the first block.
struct Search {
  Indices postorder;
  Indices entered;  ///< when each block was reached and left; `none` if it never is
  Indices left;
  std::vector<Indices> predecessors;

  explicit Search(const std::vector<ControlFlow::Block>& blocks)
      : entered(blocks.size(), none), left(blocks.size(), none), predecessors(blocks.size()) {
    std::uint32_t clock = 0;
    entered[0] = clock++;
    for (std::vector<std::pair<std::uint32_t, std::size_t>> path{{0, 0}}; !path.empty();) {
      const std::uint32_t at = path.back().first;
      const ControlFlow::Block& block = blocks[at];
      const std::size_t edge = path.back().second++;
      if (edge == block.targets.size() + (block.falls_through ? 1 : 0)) {
        left[at] = clock++;
        postorder.push_back(at);
        path.pop_back();
        continue;
      }
      const std::uint32_t next = edge < block.targets.size() ? block.targets[edge] : at + 1;
      predecessors[next].push_back(at);
      if (entered[next] == none) {
        entered[next] = clock++;
        path.emplace_back(next, 0);
      }
    }
  }

  [[nodiscard]] bool is_below(std::uint32_t block, std::uint32_t ancestor) const {
    return entered[ancestor] <= entered[block] && left[block] <= left[ancestor];
  }
};

/// Finds inner loops first, and walks back from each loop's last blocks to its header.
void find_loops(ControlFlow& flow, const Search& search) {
  const auto outermost = [&flow](std::uint32_t region) {
    for (std::size_t depth = 1; flow.regions[region].parent != 0; ++depth) {
      if (depth > deepest_loop) {
        throw Error("its loops are nested over {} deep", deepest_loop);
      }
      region = flow.regions[region].parent;
    }
    return region;
  };
  for (const std::uint32_t header : search.postorder) {
    Indices open;
    std::ranges::copy_if(search.predecessors[header], std::back_inserter(open),
                         [&](std::uint32_t from) { return search.is_below(from, header); });
    if (open.empty()) {
      continue;
    }
    const auto loop = static_cast<std::uint32_t>(flow.regions.size());
    flow.regions.push_back({header});
    flow.blocks[header].region = loop;
    while (!open.empty()) {
      std::uint32_t block = open.back();
      open.pop_back();
      const std::uint32_t inner = outermost(flow.blocks[block].region);
      if (!search.is_below(block, header)) {
        throw Error("one of its loops can be entered at two places");
      }
      if (inner == loop) {
        continue;
      }
      block = inner != 0 ? flow.regions[inner].header : block;
      (inner != 0 ? flow.regions[inner].parent : flow.blocks[block].region) = loop;
      open.insert(open.end(), search.predecessors[block].begin(), search.predecessors[block].end());
    }
  }
  std::ranges::for_each(flow.blocks, outermost, &ControlFlow::Block::region);
}

bool is_written(const Operand& operand) {
  return operand.kind == Operand::Kind::variable && operand.position == 0 && !operand.is_address;
}

/// Whether each variable may be read without having been written earlier in the same block.
std::vector<bool> exposed_variables(const Function& function, const ControlFlow& flow) {
  std::vector<bool> is_exposed(function.variables.size());
  std::fill_n(is_exposed.begin(), function.result_count, true);
  Indices written_in(function.variables.size(), none);
  for (std::uint32_t b = 0; b < flow.blocks.size(); ++b) {
    for (std::uint32_t i = flow.blocks[b].begin; i < flow.blocks[b].end; ++i) {
      const Instruction& instruction = function.instructions[i];
      const auto read = [&](std::uint32_t variable) {
        is_exposed[variable] = is_exposed[variable] || written_in[variable] != b;
      };
      if (instruction.guard != none) {
        read(instruction.guard);
      }
      for (const Operand& operand : function.operands_of(instruction) | std::views::reverse) {
        if (is_written(operand) && !operand.is_part && instruction.guard == none &&
            instruction.name() != "brx") {
          written_in[operand.index] = b;
        } else if (operand.kind == Operand::Kind::variable) {
          read(operand.index);
        }
      }
    }
  }
  return is_exposed;
}

void find_carried(ControlFlow& flow, const Function& function) {
  const std::vector<bool> is_exposed = exposed_variables(function, flow);
  for (const ControlFlow::Block& block : flow.blocks) {
    for (std::uint32_t i = block.begin; block.region != 0 && i < block.end; ++i) {
      for (const Operand& operand : function.operands_of(function.instructions[i])) {
        if (is_written(operand) && is_exposed[operand.index]) {
          flow.regions[block.region].carried.push_back(operand.index);
        }
      }
    }
  }
  for (ControlFlow::Region& region : flow.regions | std::views::drop(1)) {
    std::ranges::sort(region.carried);
    region.carried.erase(std::ranges::unique(region.carried).begin(), region.carried.end());
    if (region.parent != 0) {
      std::ranges::copy(region.carried, std::back_inserter(flow.regions[region.parent].carried));
    }
  }
}

}  // namespace

ControlFlow::ControlFlow(const Function& function) : blocks(blocks_of(function)), regions(1) {
  const Search search{blocks};
  find_loops(*this, search);
  for (const std::uint32_t block : search.postorder | std::views::reverse) {
    Region& region = regions[blocks[block].region];
    region.blocks.push_back(block);
    if (block != 0 && block == region.header) {
      regions[region.parent].blocks.push_back(block);
    }
  }
  if (regions.size() > 1) {
    find_carried(*this, function);
  }
}

bool ControlFlow::is_in(std::uint32_t block, std::uint32_t region) const {
  std::uint32_t at = blocks[block].region;
  while (at != region && at != 0) {
    at = regions[at].parent;
  }
  return at == region;
}

}  // namespace gridtune::ptx
