#include "client/cli/init/launch_lines.hpp"

#include <algorithm>

#include "client/cli/init/toml_lines.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/model/text.hpp"

namespace gridtune::cli {
namespace {

/// Beyond this length of an axis, `index` is the limit.
constexpr std::int64_t longest_in_32_bits = 1 << 30;

/// Is empty for 64 bits.
std::string index_type(const KernelAnalysis& analysis) {
  std::string type;
  for (std::size_t i = 0; i < analysis.types.fields.size(); ++i) {
    if (const Field& field = analysis.types.fields[i];
        field.is_integer() && analysis.uses.fields[i].bounds) {
      if (field.bytes == 8) {
        return "";
      }
      type = type != "int32" && field.type->name == "uint32" ? "uint32" : "int32";
    }
  }
  return type.empty() ? "int32" : type;
}

std::string axis_line(const KernelAnalysis& analysis, ExpressionWriter& writer, unsigned index) {
  constexpr std::array mappings{"thread", "warp", "block_row", "block", "unmapped"};
  const AxisPlan& axis = analysis.plan.axes.at(index);
  TableLine line{writer.axis_name(index)};
  if (axis.mapping != GRIDTUNE_PER_THREAD) {
    line.add("per", toml_string(mappings.at(axis.mapping)));
  }
  if (axis.unknown_blocks) {
    line.add("items", std::nullopt,
             "the number of blocks along this axis does not follow from the host code");
  } else if (axis.items != 1) {
    line.add("items", std::to_string(axis.items));
  }
  if (axis.strides) {
    line.add("grid_stride", "true");
  }
  if (axis.block_divides) {
    line.add("block_divides", "true");
  }
  const auto length_at = [&](std::int64_t value) {
    const Point& usual = analysis.call.usual;
    return axis.length.at(axis.variable ? with_value(usual, *axis.variable, value) : usual);
  };
  if (axis.is_frozen()) {
    line.add("at_least", std::to_string(length_at(axis.most)));
    line.add("at_most", std::to_string(length_at(axis.most)));
    return line.text();
  }
  if (axis.least != 0) {
    line.add("at_least", toml_expression(writer.length_at(index, axis.least)));
  }
  if (axis.most != 0 &&
      (length_at(axis.most) < longest_in_32_bits || index_type(analysis).empty())) {
    line.add("at_most", std::to_string(length_at(axis.most)));
  }
  const bool is_implied = axis.block_divides && length_at(1) == 1 &&
                          axis.multiple == analysis.plan.whole_step(index, analysis.call.usual);
  if (length_at(axis.multiple) != 1 && !is_implied) {
    line.add("multiple_of", toml_expression(writer.length_at(index, axis.multiple)));
  }
  return line.text();
}

/// Returns null if there is a size to tune.
const char* why_no_size(const KernelAnalysis& analysis) {
  if (analysis.execution.is_complete &&
      std::ranges::none_of(analysis.uses.fields, &Use::is_written)) {
    return "the kernel writes through none of its arguments, so no launch could be verified";
  }
  if (analysis.call.site.is_cooperative) {
    return "the program's launch is cooperative, and gridtune's are not";
  }
  return analysis.plan.knows_a_size ? nullptr
                                    : "none was found that the host code and the kernel accept";
}

/// The program's grid for a stride loop may be far from an exact one, so that is not assumed.
bool lacks_only_the_grid(const KernelAnalysis& analysis) {
  const LaunchPlan& plan = analysis.plan;
  return analysis.call.has_site && plan.knows_block && !plan.block_variable && !plan.knows_grid &&
         plan.axes[0].strides;
}

std::string proved_block_lines(const KernelAnalysis& analysis) {
  const LaunchPlan& plan = analysis.plan;
  const Dim3 block = plan.blocks.front().block;
  std::string text;
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (!plan.free_sides.at(axis) && (axis == 0 || block[axis] != 1)) {
      text += fmt::format("block_{0} = [{1}, {1}]\n", "xyz"[axis], block[axis]);
    }
  }
  if (analysis.proof.most_threads < max_block_threads) {
    text += fmt::format("threads = [1, {}]\n", analysis.proof.most_threads);
  }
  if (analysis.proof.most_blocks != 0) {
    text += fmt::format("max_blocks = {}\n", analysis.proof.most_blocks);
  }
  if (lacks_only_the_grid(analysis)) {
    return text + fmt::format(
                      "default_block = {}\ndefault_grid = {}  # the host code's number of blocks "
                      "is not known\n",
                      toml_block(block), blank_value);
  }
  if (!plan.knows_block || !plan.knows_grid || plan.block_variable) {
    return text +
           "# default_block = 256  # what your program launches; until then, this is assumed\n";
  }
  text += fmt::format("default_block = {}\n", toml_block(block));
  text += plan.default_cap != 0 ? fmt::format("default_cap = {}\n", plan.default_cap) : "";
  return text +
         (plan.default_grid != 0 ? fmt::format("default_grid = {}\n", plan.default_grid) : "");
}

std::string obstacle_text(const KernelAnalysis& analysis) {
  if (!analysis.proof.obstacle) {
    return "no other is proved for this launch";
  }
  // A draft names a line only if it is one of the source.
  const ptx::Obstacle& obstacle = *analysis.proof.obstacle;
  return analysis.module.locate(obstacle.place, analysis.kernel).file.empty()
             ? obstacle.text
             : ptx::reason_text(obstacle, analysis.module, analysis.kernel);
}

}  // namespace

std::string size_lines(const KernelAnalysis& analysis, ExpressionWriter& writer, Draft& draft) {
  const auto& axes = analysis.plan.axes;
  const auto last = std::find_if(axes.rbegin(), axes.rend() - 1, [](const AxisPlan& axis) {
    return axis.mapping != GRIDTUNE_UNMAPPED || axis.items != 1 || axis.variable ||
           axis.unknown_blocks;
  });
  std::string lines;
  std::vector<std::string> smallest;
  std::vector<std::string> largest;
  for (unsigned axis = 0; axis < axes.rend() - last; ++axis) {
    lines += axis_line(analysis, writer, axis);
    smallest.push_back(to_text(Size{axes.at(axis).length.at(analysis.smallest)}));
    largest.push_back(to_text(Size{axes.at(axis).length.at(analysis.largest)}));
  }
  draft.size = joined(largest, "x");
  if (const char* why = why_no_size(analysis)) {
    return fmt::format("axes = [\n{}]\nsizes = {}  # {}\n", lines, blank_value, why);
  }
  return fmt::format("axes = [\n{}]\nsizes = {}\n", lines,
                     smallest == largest ? toml_list({toml_string(draft.size)})
                                         : fmt::format(R"({{ from = "{}", to = "{}" }})",
                                                       joined(smallest, "x"), draft.size));
}

std::string contract_lines(KernelAnalysis& analysis, ExpressionWriter& writer, Draft& draft) {
  const LaunchPlan& plan = analysis.plan;
  const std::string index = index_type(analysis);
  std::string text = "# No launch outside this is tried or served.\n[contract]\n";
  text += index.empty() ? "" : fmt::format("index = \"{}\"\n", index);
  const bool has_block =
      plan.knows_block && (analysis.kernel.required_block ||
                           std::ranges::all_of(analysis.call.site.block, [&](auto side) {
                             return writer.is_determined(side);
                           }));
  if (plan.is_proved()) {
    text += proved_block_lines(analysis);
  } else {
    draft.why_block_is_fixed = obstacle_text(analysis);
    std::vector<BlockChoice> choices = plan.blocks;
    std::ranges::sort(choices, {}, [](const BlockChoice& each) { return each.block.volume(); });
    std::vector<std::string> blocks;
    std::ranges::transform(choices, std::back_inserter(blocks),
                           [](auto& each) { return toml_block(each.block); });
    if (!has_block) {
      text += fmt::format(
          "block = {}  # the host code does not show it, and the kernel may need a certain one\n",
          blank_value);
    } else if (blocks.size() > 1) {
      text += fmt::format("blocks = {}  # those that the program launches\n", toml_list(blocks));
    } else {
      text +=
          fmt::format("block = {}\n", blocks[0].starts_with('[') ? blocks[0] : toml_list(blocks));
    }
  }
  const auto& shared = analysis.lengths.shared_bytes;
  const auto formula = shared ? writer.plain_polynomial(*shared) : std::nullopt;
  if (formula ? formula != "0" : analysis.uses.has_dynamic_shared) {
    text += fmt::format("shared_bytes = {}{}\n", toml_expression(formula),
                        formula ? "" : "  # the host code does not show it");
  }
  draft.is_launch_assumed = plan.is_proved()
                                ? !plan.knows_block || !plan.knows_grid || plan.block_variable
                                : plan.blocks.size() > 1;
  if (lacks_only_the_grid(analysis)) {
    draft.is_launch_assumed = false;
  } else if ((plan.is_proved() || has_block) &&
             std::ranges::none_of(plan.axes,
                                  [](auto& axis) { return axis.unknown_blocks.has_value(); }) &&
             !draft.is_launch_assumed) {
    draft.launch = plan.launch(analysis.largest, plan.blocks.front().block);
  }
  if (draft.launch) {
    Dim3& grid = draft.launch->grid;
    grid.x = plan.default_grid != 0
                 ? plan.default_grid
                 : std::min(grid.x, plan.default_cap != 0 ? plan.default_cap : grid.x);
    draft.launch->shared_bytes =
        formula ? static_cast<std::uint32_t>(shared->at(analysis.largest)) : 0;
  }
  return text;
}

}  // namespace gridtune::cli
