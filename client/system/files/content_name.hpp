#pragma once

#include <string>

#include "client/system/files/whole_file.hpp"

namespace gridtune {

/// The name that the daemon gives its copy of `file`: a hash of the content, and the length.
std::string content_name(const OpenFile& file);

}  // namespace gridtune
