// Bytes as pairs of hex digits, which is how JSON documents carry cubins and arguments.
#pragma once

#include <boost/algorithm/hex.hpp>

#include <string>
#include <string_view>

#include "client/model/error.hpp"

namespace gridtune {

inline std::string to_hex(std::string_view bytes) {
  std::string digits(2 * bytes.size(), '\0');
  boost::algorithm::hex_lower(bytes.begin(), bytes.end(), digits.begin());
  return digits;
}

inline std::string from_hex(std::string_view digits) try {
  std::string bytes;
  boost::algorithm::unhex(digits.begin(), digits.end(), std::back_inserter(bytes));
  return bytes;
} catch (const boost::algorithm::hex_decode_error&) {
  throw Error("bytes are not pairs of hex digits");
}

}  // namespace gridtune
