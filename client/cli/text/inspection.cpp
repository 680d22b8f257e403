#include "client/cli/text/inspection.hpp"

#include <algorithm>
#include <set>

#include "client/cli/text/phrases.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/model/kernel_name.hpp"
#include "client/model/text.hpp"

namespace gridtune::cli {
namespace {

/// What is proved short of the three freedoms.
std::string partial_freedoms(const InspectedKernel& kernel) {
  const auto total_text = [](const ptx::AxisProof& axis) {
    return axis.any_grid ? ", on any grid" : (axis.bounds_guard ? ", with a bounds guard" : "");
  };
  switch (kernel.unit) {
    case ptx::Unit::warp:
      return fmt::format("any block of whole warps{}", total_text(kernel.axes[0]));
    case ptx::Unit::block_row:
      return fmt::format("any number of rows in a block{}", total_text(kernel.axes[0]));
    case ptx::Unit::thread_within_block:
      return "any blockDim.x on the same grid";
    case ptx::Unit::thread_in_1d_launch:
      return fmt::format("any block, if the launch is one-dimensional{}",
                         total_text(kernel.axes[0]));
    case ptx::Unit::thread:
      break;
  }
  std::vector<std::string> parts;
  for (unsigned i = 0; i < 3; ++i) {
    const ptx::AxisProof& axis = kernel.axes.at(i);
    if (axis.is_read && axis.any_block &&
        (!kernel.any_block || axis.bounds_guard != kernel.bounds_guard ||
         axis.any_grid != kernel.any_grid)) {
      parts.push_back(fmt::format("any blockDim.{}{}", "xyz"[i], total_text(axis)));
    }
  }
  return joined(parts, "; ");
}

}  // namespace

InspectedKernel inspect_kernel(const ptx::Module& module, const ptx::Function& kernel) {
  const ptx::Proof proof = ptx::prove(module, kernel);
  const std::string symbol{kernel.name};
  InspectedKernel found{kernel_name(symbol).unqualified(),
                        symbol,
                        std::string{module.target},
                        proof.any_block(),
                        proof.bounds_guard(),
                        proof.any_grid(),
                        proof.unit,
                        proof.axes};
  if (proof.obstacle) {
    found.reason = ptx::reason_text(*proof.obstacle, module, kernel);
    found.location = module.locate(proof.obstacle->place, kernel);
  }
  return found;
}

std::string inspection_text(const std::vector<InspectedKernel>& kernels) {
  TextTable table{{{"kernel"}, {"any block"}, {"bounds guard"}, {"any grid"}, {"also proved"}}};
  std::map<std::string_view, int> uses;
  for (const InspectedKernel& each : kernels) {
    ++uses[each.kernel];
  }
  std::string reasons;
  std::set<std::string> said;
  for (const InspectedKernel& each : kernels) {
    const auto word = [](bool is_proved) { return is_proved ? "proved" : "not proved"; };
    const std::string name =
        uses[each.kernel] > 1 ? kernel_name(each.symbol).declaration() : each.kernel;
    table.add({table_name(name), word(each.any_block), word(each.bounds_guard), word(each.any_grid),
               partial_freedoms(each)});
    // The instances of a template mostly share one reason.
    const std::string remark =
        line(fmt::format("{}: {}", each.kernel.substr(0, each.kernel.find('<')), each.reason));
    reasons += !each.reason.empty() && said.insert(remark).second ? remark : "";
  }
  const auto count = [&](bool InspectedKernel::* freedom) {
    return std::ranges::count(kernels, true, freedom);
  };
  const bool lacks_lines = std::ranges::any_of(kernels, [](const InspectedKernel& each) {
    return each.location && each.location->file.empty();
  });
  return table.text() + "\n" + reasons +
         (lacks_lines ? "Compile with -lineinfo to see lines of source.\n" : "") +
         (reasons.empty() ? "" : "\n") +
         fmt::format(
             "any block ({1} of {0}): the block's shape may change, if each axis keeps its total "
             "number of threads\n"
             "bounds guard ({2} of {0}): the total may change too, if it reaches the kernel's "
             "bound\n"
             "any grid ({3} of {0}): the block and the grid may change freely\n",
             kernels.size(), count(&InspectedKernel::any_block),
             count(&InspectedKernel::bounds_guard), count(&InspectedKernel::any_grid));
}

}  // namespace gridtune::cli
