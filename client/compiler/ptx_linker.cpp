#include <nvJitLink.h>

#include <algorithm>

#include "client/compiler/tools.hpp"
#include "client/cuda/toolkit/toolkit_library.hpp"

#define GRIDTUNE_LINKER(name) GRIDTUNE_FUNCTION_OF(linker_library(), name)

namespace gridtune {
namespace {

const ToolkitLibrary& linker_library() {
  static const ToolkitLibrary linker{"nvJitLink", "libnvJitLink"};
  return linker;
}

}  // namespace

std::string ptx_linker_path() { return linker_library().path(); }

std::string assemble_ptx(std::string_view ptx, const std::vector<std::string>& options) {
  std::vector<const char*> words(options.size());
  std::ranges::transform(options, words.begin(), &std::string::c_str);
  nvJitLinkHandle link = nullptr;
  const std::string text{ptx};
  std::size_t length = 0;
  const bool linked =
      GRIDTUNE_LINKER(nvJitLinkCreate)(&link, words.size(), words.data()) == NVJITLINK_SUCCESS &&
      GRIDTUNE_LINKER(nvJitLinkAddData)(link, NVJITLINK_INPUT_PTX, text.c_str(), text.size() + 1,
                                        "PTX") == NVJITLINK_SUCCESS &&
      GRIDTUNE_LINKER(nvJitLinkComplete)(link) == NVJITLINK_SUCCESS &&
      GRIDTUNE_LINKER(nvJitLinkGetLinkedCubinSize)(link, &length) == NVJITLINK_SUCCESS;
  if (!linked) {
    GRIDTUNE_LINKER(nvJitLinkGetErrorLogSize)(link, &length);
  }
  std::string output(length, '\0');
  linked ? GRIDTUNE_LINKER(nvJitLinkGetLinkedCubin)(link, output.data())
         : GRIDTUNE_LINKER(nvJitLinkGetErrorLog)(link, output.data());
  GRIDTUNE_LINKER(nvJitLinkDestroy)(&link);
  if (!linked) {
    throw CompileError("{}", output.empty() ? "nvJitLink refuses the options" : output.c_str());
  }
  return output;
}

}  // namespace gridtune
