// The kernels of a file and their parameters, as far as its text tells.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/formats/manifest/element_type.hpp"

namespace gridtune {

struct SignatureParameter {
  std::string name;      ///< may be empty
  std::string spelling;  ///< of its type, without qualifiers and stars
  std::optional<ElementType> type;
  bool is_pointer = false;
  bool is_const = false;
  std::uint32_t bytes = 0;  ///< only PTX tells this
};

struct Signature {
  std::string name;  ///< with its namespaces
  std::vector<SignatureParameter> template_parameters;
  std::vector<SignatureParameter> parameters;
  std::string body;  ///< its tokens with a space between any two; only CUDA source has one
};

/// Macros are not expanded, and conditions not evaluated. Type parameters are taken for float.
std::vector<Signature> cuda_signatures(const std::string& source);
std::vector<Signature> ptx_signatures(const std::string& ptx);
/// Only kernels with mangled names have parameters.
std::vector<Signature> cubin_signatures(std::string_view cubin);

/// The symbol that `kernel` names, as it is, demangled or by a pattern. Throws `Error` unless there
/// is just one.
const Signature& find_kernel(const std::vector<Signature>& kernels, const std::string& kernel);

}  // namespace gridtune
