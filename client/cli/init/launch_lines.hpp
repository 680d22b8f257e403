// A draft's axes, sizes and contract.
#pragma once

#include "client/cli/init/draft.hpp"
#include "client/cli/init/kernel_analysis.hpp"
#include "client/cli/init/plan/expression_writer.hpp"

namespace gridtune::cli {

/// These also fill in what `draft` says of the size and the launch.
std::string size_lines(const KernelAnalysis& analysis, ExpressionWriter& writer, Draft& draft);
std::string contract_lines(KernelAnalysis& analysis, ExpressionWriter& writer, Draft& draft);

}  // namespace gridtune::cli
