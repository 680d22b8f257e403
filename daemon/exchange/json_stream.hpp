// Reads a JSON file of any size, plain or gzipped, and builds only the values that are asked for.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "client/protocol/json_fields.hpp"
#include "client/system/files/whole_file.hpp"

namespace gridtune {

/// The keys that lead to a value. An item of a list has the empty key.
using JsonPath = std::vector<std::string>;

enum class JsonStep : std::uint8_t {
  enter,  ///< visit its members or items, if it has any
  take,
  skip,
  stop,  ///< read no further
};

struct JsonVisitor {
  /// Decides what to do with the document, and with each value inside one that is entered.
  std::function<JsonStep(const JsonPath&, Json::value_t)> begin;
  std::function<void(const JsonPath&, Json)> take;
  /// Called at the end of a list or an object that was entered. The function may be empty.
  std::function<void(const JsonPath&)> leave;
};

class JsonSyntaxError : public Error {
 public:
  using Error::Error;
};

/// Throws `Error` for a value of over 64 MiB that is taken, and for more than 32 levels.
void stream_json(const OpenFile& file, const JsonVisitor& visitor);

}  // namespace gridtune
