// Guesses at how a kernel uses its parameters. A sweep's verification shows up any that is wrong.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "client/formats/manifest/signature.hpp"

namespace gridtune::cli {

struct KernelTraits {
  /// For each axis, the integer parameter that bounds it; empty if there is none.
  std::vector<std::string> extents;
  std::array<bool, 3> strides{};
  bool has_dynamic_shared = false;
  bool cooperates = false;  ///< its threads share memory, or wait for each other
};

KernelTraits traits_of(const Signature& kernel);

/// "in", "out" or "inout".
const char* role_of(const Signature& kernel, const SignatureParameter& pointer);

}  // namespace gridtune::cli
