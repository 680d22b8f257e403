// The names by which a user or a manifest may call a kernel.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gridtune {

/// A kernel as its own source names it, so without the namespaces that have no name there.
struct KernelName {
  std::string function;  ///< "audio::mix<float, 4>"
  bool has_parameter_list = false;
  std::vector<std::string> parameter_types;

  /// "mix".
  [[nodiscard]] std::string brief() const;
  /// "mix<float, 4>".
  [[nodiscard]] std::string unqualified() const;
  /// "audio::mix<float, 4>(float const*, int)".
  [[nodiscard]] std::string declaration() const;
  /// A C++ expression for its address, which picks among overloads if it has a parameter list.
  [[nodiscard]] std::string address() const;
};

/// Takes a symbol, or a name with or without a parameter list.
KernelName kernel_name(const std::string& text);

/// An exact match is by symbol, by declaration or by a pattern. A loose one leaves out namespaces
/// or template arguments.
enum class NameMatch : std::uint8_t { none, loose, exact };
NameMatch match_name(const std::string& symbol, const std::string& wanted);

}  // namespace gridtune
