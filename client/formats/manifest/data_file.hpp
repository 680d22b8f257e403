#pragma once

#include <string>
#include <string_view>

#include "client/formats/manifest/element_type.hpp"

namespace gridtune {

/// The values of a .npy or raw file as `type`, little-endian and in C's order. Files of any other
/// kind are refused. Errors end a sentence about the file.
std::string read_data_file(std::string bytes, const ElementType& type, std::string_view name = {});

}  // namespace gridtune
