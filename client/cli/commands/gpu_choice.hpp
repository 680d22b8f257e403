// `--device`, resolved here because ordinals mean something only in the caller's environment.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/cuda/driver.hpp"

namespace gridtune::cli {

/// Whether `typed` has the form of an ordinal or a UUID, rather than of a model's name.
bool names_a_gpu(std::string_view typed);

/// Finds a GPU by its ordinal, or by the start of its UUID.
Gpu find_gpu(const GpuList& list, std::string_view typed);

/// The UUID to tune on. It is empty, and the driver is not started, where the daemon's first GPU
/// is also the caller's.
std::string gpu_to_tune_on(const std::string& typed);

/// The UUIDs of several GPUs, or "all". Empty if none was typed and the daemon sees the caller's
/// GPUs.
std::vector<std::string> gpus_to_tune_on(const std::vector<std::string>& typed);

/// The model of the GPU that `typed` names; any other text is a model's name already.
std::string model_name(const std::string& typed);

}  // namespace gridtune::cli
