// The kernels of compiled code, and the names by which a manifest or a user may call them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "client/model/kernel_name.hpp"
#include "client/ptx/syntax/module.hpp"

namespace gridtune {

struct Signature {
  std::string symbol;
  std::vector<std::uint32_t> parameter_bytes;
};

std::vector<Signature> signatures_in(const ptx::Module& module);
/// Throws an `Error` that ends a sentence about the file.
std::vector<Signature> signatures_in_cubin(std::string_view cubin);

/// The kernels whose names match `wanted` exactly, or failing those, loosely.
std::vector<const Signature*> kernels_named(const std::vector<Signature>& kernels,
                                            const std::string& wanted);

/// The shortest name that tells `kernel` from the others, as a manifest's `kernel` takes it.
std::string distinct_name(const Signature& kernel, const std::vector<Signature>& kernels);

/// Throws `Error` unless `wanted` names just one kernel.
const Signature& find_kernel(const std::vector<Signature>& kernels, const std::string& wanted);

}  // namespace gridtune
