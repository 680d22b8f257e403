// The lengths and values of a manifest's buffers, on the host.
#pragma once

#include <map>
#include <string>

#include "client/formats/manifest/package.hpp"

namespace gridtune {

/// Writes one lane of a value or a fill. If it does not fit, the error gives the place and any `i`.
void store_element(const ElementType& type, const Expression& formula, Expression::Values values,
                   char* bytes);

/// The ends of a random range. Throws `Error` unless the type holds all that lies between them.
std::pair<double, double> range_of(const ElementType& type,
                                   const std::pair<Expression, Expression>& range,
                                   Expression::Values values);

/// In elements of its type. Throws `Error` if a file of its contents is too short.
std::uint64_t length_of(const Package& package, const Argument& buffer, Expression::Values values);

/// Computes each buffer's values once, for as long as they still suit the size.
class HostValues {
 public:
  explicit HostValues(const Package& package) : package_(package) {}

  /// The view is valid until the next call for the same contents.
  std::string_view of(const Argument& buffer, const Contents& contents, const Value::List& values);

 private:
  struct Computed {
    Value::List inputs;  ///< the values of the names that it uses
    std::string bytes;
  };

  const Package& package_;
  std::map<const Contents*, Computed> computed_;
};

}  // namespace gridtune
