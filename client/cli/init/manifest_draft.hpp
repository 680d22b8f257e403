#pragma once

#include <string>

#include "client/formats/manifest/signature.hpp"

namespace gridtune::cli {

/// A commented manifest for `kernel`, with what its signature and body suggest.
std::string draft_manifest(const Signature& kernel, const std::string& source);

}  // namespace gridtune::cli
