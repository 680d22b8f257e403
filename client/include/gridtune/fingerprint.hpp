// The fingerprint of a kernel's source and options, where the build has put one in.
#pragma once

namespace gridtune {

// Not `inline`: each translation unit has its own, since targets differ in their fingerprints.
#ifdef GRIDTUNE_FINGERPRINT
constexpr const char* source_fingerprint = GRIDTUNE_FINGERPRINT;
#else
constexpr const char* source_fingerprint = nullptr;
#endif

}  // namespace gridtune
