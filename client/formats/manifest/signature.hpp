// The kernels of compiled code, and the names by which a manifest or a user may call them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "client/ptx/syntax/module.hpp"

namespace gridtune {

struct Signature {
  std::string symbol;
  std::vector<std::uint32_t> parameter_bytes;
};

std::vector<Signature> signatures_in(const ptx::Module& module);
/// Throws an `Error` that ends a sentence about the file.
std::vector<Signature> signatures_in_cubin(std::string_view cubin);

/// A kernel as its own source names it, so without the namespaces that have no name there.
struct KernelName {
  std::string function;  ///< "audio::mix<float, 4>"
  bool has_parameter_list = false;
  std::vector<std::string> parameter_types;

  /// "mix".
  [[nodiscard]] std::string brief() const;
  /// "audio::mix<float, 4>(float const*, int)".
  [[nodiscard]] std::string declaration() const;
  /// A C++ expression for its address, which picks among overloads if it has a parameter list.
  [[nodiscard]] std::string address() const;
};

/// Takes a symbol, or a name with or without a parameter list.
KernelName kernel_name(const std::string& text);

/// The kernels that `wanted` names: by symbol, by declaration, or by a pattern. Failing those, it
/// may leave out namespaces and template arguments.
std::vector<const Signature*> kernels_named(const std::vector<Signature>& kernels,
                                            const std::string& wanted);

/// The shortest name that tells `kernel` from the others, as a manifest's `kernel` takes it.
std::string distinct_name(const Signature& kernel, const std::vector<Signature>& kernels);

/// Throws `Error` unless `wanted` names just one kernel.
const Signature& find_kernel(const std::vector<Signature>& kernels, const std::string& wanted);

}  // namespace gridtune
