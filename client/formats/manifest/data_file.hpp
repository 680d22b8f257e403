#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "client/formats/manifest/element_type.hpp"

namespace gridtune {

/// The values of a .npy or raw file as `type`, little-endian and in C's order. Files of any other
/// kind are refused. Errors end a sentence about the file.
std::string read_data_file(std::string bytes, const ElementType& type, std::string_view name = {});

// These tell raw values, which have no header to know them by, from files of other kinds.

/// Whether a checkout left this in the place of a large file, as Git LFS and git-annex do.
bool is_large_file_pointer(std::string_view bytes);

/// The archive, image or array format that the bytes have, such as "a gzip file".
std::optional<std::string_view> binary_format(std::string_view bytes);

/// Whether the file begins with no control character: as bytes, or as UTF-16 if it has that mark.
bool is_printable(std::string_view bytes);

/// Whether the bytes look like text. Being printable is not enough, since the float 0.7 is "333?"
/// and 0.54 is "q=\n?".
bool is_text(std::string_view bytes);

}  // namespace gridtune
