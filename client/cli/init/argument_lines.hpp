// A draft's arguments and constants.
#pragma once

#include "client/cli/init/draft.hpp"
#include "client/cli/init/kernel_analysis.hpp"
#include "client/cli/init/plan/expression_writer.hpp"

namespace gridtune::cli {

/// It also lists the buffers in `draft`, and any captured data, in files that begin with `stem`.
std::string argument_lines(KernelAnalysis& analysis, ExpressionWriter& writer,
                           const std::string& stem, Draft& draft);

/// For a kernel of which only the types are known.
std::string blank_argument_lines(const KernelTypes& types);

}  // namespace gridtune::cli
