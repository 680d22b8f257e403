// A kernel that a file declares: one of our TOML manifests, or another tuner's T1 file.
// docs/manifests.md is the manual.
#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "client/formats/expression/expression.hpp"
#include "client/formats/manifest/element_type.hpp"
#include "client/model/model.hpp"
#include "client/model/parameter_space.hpp"

namespace gridtune {

/// The initial contents of a buffer. If none of these is set, it gets the usual random values.
struct Contents {
  std::optional<Expression> formula;                       ///< of the index `i`, or a constant
  std::optional<std::pair<Expression, Expression>> range;  ///< random values in [first, second)
  std::string file;                                        ///< as it was written
  Place place;
};

/// A value, a pointer to a buffer, or a struct of those. A `__constant__` variable is a buffer.
struct Argument {
  std::string name;
  Place place;
  ElementType type;
  std::vector<Expression> lanes;      ///< of a value
  std::vector<Argument> fields;       ///< of a struct
  std::optional<gridtune_role> role;  ///< of a buffer, like all that follow
  std::optional<Expression> length;   ///< none: that of its file
  Contents fill;
  std::optional<Contents> expected;
  std::uint32_t alignment = 0;
  bool restored = false;

  /// The argument's alignment as a kernel parameter.
  [[nodiscard]] std::uint32_t passed_alignment() const;
  [[nodiscard]] ArgumentType passed_type() const;
};

/// The parts of an axis that may depend on the parameters.
struct AxisTerms {
  std::string name;
  std::optional<Expression> items;
  std::optional<Expression> at_least;
  std::optional<Expression> multiple_of;
};

/// The names that an expression may use. Each scope includes those before it, except the last two.
enum class Scope : std::uint8_t {
  parameters,
  block,   ///< also the size and the block
  launch,  ///< also the grid
  data,    ///< what all variants agree on: the size, and parameters with only one value
  fill,    ///< that, and `i`
};

struct Manifest {
  std::string name;
  std::string kernel;  ///< the function, with any template arguments
  Place kernel_place;
  std::string source;  ///< as it was written, like the folders
  Place source_place;
  std::vector<std::string> include_folders;
  std::vector<std::string> first_headers;  ///< of -include
  std::vector<std::string> options;        ///< without -I and -D
  Place options_place;
  std::vector<std::pair<std::string, std::string>> definitions;
  std::vector<std::pair<std::string, Expression>> computed_macros;
  std::vector<std::string> unit_macros;  ///< that are 1, unless the source provides them itself

  std::vector<Parameter> parameters;
  /// The parameters that a TOML file names only once, so that the source must use them.
  std::vector<std::pair<std::string, Place>> for_the_source;
  std::vector<Expression> restrictions;
  Configuration reference;  ///< the variant whose default launch gives the right output
  bool has_default = true;  ///< otherwise the reference is only that, and no baseline of speed
  std::optional<std::uint32_t> evaluations;
  std::optional<double> share_to_evaluate;
  std::optional<std::chrono::duration<double>> time_limit;

  Contract fixed;  ///< all of the contract but the terms below
  Place contract_place;
  std::array<AxisTerms, 3> axes;
  std::vector<Expression> block;  ///< if any, the one block of each variant
  std::optional<Expression> shared_bytes;

  SizeRange range;
  std::vector<Size> sizes;
  std::vector<Argument> arguments;
  std::vector<Argument> constants;
  double relative_tolerance = -1;  ///< as in `gridtune_plugin_kernel`
  double absolute_tolerance = 0;

  /// Errors for keys that conflict or are ambiguous. `pack` refuses these; a stored package opens.
  std::vector<std::string> faults;

  /// The names of a scope, once the parameters and axes are set. Those out of scope are empty.
  [[nodiscard]] std::vector<std::string> names(Scope scope) const;
  /// The values of those names, in the same order. `i` is the last.
  [[nodiscard]] Value::List values(const Configuration& configuration, const Size& size = {},
                                   const Launch& launch = {}) const;

  /// A variant's contract, with its defaults filled in. Throws `Error` if no kernel could keep it.
  [[nodiscard]] Contract contract(const Configuration& configuration) const;

  /// The arguments, fields and constants that have contents.
  [[nodiscard]] std::vector<const Argument*> buffers() const;

  /// Takes a list of options, and sorts them into folders, definitions and the rest.
  void add_options(const std::vector<std::string>& given, const Place& place);
  /// Throws `Error` if some parameter's value would make more of an option than a value.
  void check_values_in_options() const;
  void add_parameter(const std::string& parameter, const Value::List& allowed, const Place& place);
};

/// Sets `reference` to `wanted`, or else to the allowed configuration that is nearest to it, and
/// returns whether `wanted` is allowed.
bool choose_reference(Manifest& manifest, const Configuration& wanted, const Place& place);

/// All configurations that the restrictions allow, in rising order. Throws `Error` past the limits.
ParameterSpace enumerate_space(const Manifest& manifest);

/// `file` only names it in errors. The text is plain, as from `plain_text`.
Manifest read_toml_manifest(const std::string& text, const std::string& file);
Manifest read_t1_file(const std::string& text, const std::string& file);

}  // namespace gridtune
