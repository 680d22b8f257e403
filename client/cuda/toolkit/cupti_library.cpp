#include "client/cuda/toolkit/cupti_library.hpp"

namespace gridtune {

const ToolkitLibrary& cupti_library() {
  // Never destroyed, since CUPTI calls back while a process exits.
  static const auto* const cupti = new ToolkitLibrary{"CUPTI", "libcupti"};
  return *cupti;
}

void check_cupti(CUptiResult result, const char* name) {
  if (result != CUPTI_SUCCESS) {
    const char* text = "an unknown error";
    GRIDTUNE_CUPTI_FUNCTION(cuptiGetResultString)(result, &text);
    throw CuptiError(result, fmt::format("{} gave {}", name, text));
  }
}

}  // namespace gridtune
