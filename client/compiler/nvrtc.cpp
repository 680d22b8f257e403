#include <nvrtc.h>

#include <array>
#include <filesystem>
#include <memory>

#include "client/compiler/tools.hpp"
#include "client/cuda/toolkit/toolkit_folders.hpp"
#include "client/cuda/toolkit/toolkit_library.hpp"
#include "client/formats/manifest/signature.hpp"

#define GRIDTUNE_NVRTC(name) GRIDTUNE_FUNCTION_OF(library(), name)

namespace gridtune {
namespace {

const ToolkitLibrary& library() {
  static const ToolkitLibrary nvrtc{"NVRTC", "libnvrtc"};
  return nvrtc;
}

/// NVRTC has no standard library, and even a file with nothing but kernels tends to want these.
/// libcu++ needs C++17, so older dialects get the same types and limits spelt out.
constexpr const char* integer_types = R"(#pragma once
#if __cplusplus >= 201703L
#include <cuda/std/cstddef>
#include <cuda/std/cstdint>
#define GRIDTUNE_TYPE(name, type) using cuda::std::name; namespace std { using cuda::std::name; }
#else
#define GRIDTUNE_TYPE(name, type) typedef type name; namespace std { using ::name; }
#define INT8_MAX 127
#define INT16_MAX 32767
#define INT32_MAX 2147483647
#define INT64_MAX 9223372036854775807LL
#define INT8_MIN (-INT8_MAX - 1)
#define INT16_MIN (-INT16_MAX - 1)
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295U
#define UINT64_MAX 18446744073709551615ULL
#define SIZE_MAX UINT64_MAX
#define INT32_C(n) n
#define INT64_C(n) n##LL
#define UINT32_C(n) n##U
#define UINT64_C(n) n##ULL
#endif
GRIDTUNE_TYPE(int8_t, signed char) GRIDTUNE_TYPE(uint8_t, unsigned char)
GRIDTUNE_TYPE(int16_t, short) GRIDTUNE_TYPE(uint16_t, unsigned short)
GRIDTUNE_TYPE(int32_t, int) GRIDTUNE_TYPE(uint32_t, unsigned)
GRIDTUNE_TYPE(int64_t, long long) GRIDTUNE_TYPE(uint64_t, unsigned long long)
GRIDTUNE_TYPE(intptr_t, long long) GRIDTUNE_TYPE(uintptr_t, unsigned long long)
GRIDTUNE_TYPE(ptrdiff_t, long) GRIDTUNE_TYPE(size_t, unsigned long)
)";
constexpr std::array integer_headers{"cstdint", "stdint.h", "cstddef", "stddef.h"};

void require(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) {
    throw Error("NVRTC failed: {}", GRIDTUNE_NVRTC(nvrtcGetErrorString)(result));
  }
}

class Program {
 public:
  Program(const std::string& source, const std::vector<Header>& headers) {
    std::vector<std::string> copies;
    copies.reserve(headers.size());
    std::vector<const char*> names{integer_headers.begin(), integer_headers.end()};
    std::vector<const char*> texts(names.size(), integer_types);
    for (const Header& header : headers) {
      names.push_back(header.name.c_str());
      texts.push_back(copies.emplace_back(header.text).c_str());
    }
    require(GRIDTUNE_NVRTC(nvrtcCreateProgram)(&program_, source.c_str(), "kernel.cu",
                                               static_cast<int>(names.size()), texts.data(),
                                               names.data()));
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { destroy_(&program_); }

  [[nodiscard]] nvrtcProgram get() const { return program_; }

  template <class Measure, class Copy>
  std::string output(Measure measure, Copy copy) const {
    std::size_t length = 0;
    require(measure(program_, &length));
    std::string bytes(length, '\0');
    require(copy(program_, bytes.data()));
    return bytes;
  }

 private:
  decltype(&nvrtcDestroyProgram) destroy_ = GRIDTUNE_NVRTC(nvrtcDestroyProgram);
  nvrtcProgram program_ = nullptr;
};

std::vector<std::string> all_options(std::vector<std::string> options) {
  for (const std::filesystem::path& folder : toolkit_header_folders(nvrtc_path())) {
    options.push_back("-I" + folder.string());
  }
  int major = 0;
  int minor = 0;
  require(GRIDTUNE_NVRTC(nvrtcVersion)(&major, &minor));
  if (std::pair{major, minor} >= std::pair{12, 9}) {
    options.emplace_back("--no-cache");  // Its own cache would start the driver in every process.
  }
  return options;
}

}  // namespace

std::string nvrtc_path() { return library().path(); }

Translation compile_with_nvrtc(const Package& package, const Recipe& recipe) {
  const Program program{recipe.prelude + std::string{package.source()}, package.headers()};
  const std::string address = kernel_name(recipe.kernel).address();
  if (!recipe.kernel.empty()) {
    require(GRIDTUNE_NVRTC(nvrtcAddNameExpression)(program.get(), address.c_str()));
  }
  const std::vector<std::string> options = all_options(recipe.options);
  std::vector<const char*> words(options.size());
  std::ranges::transform(options, words.begin(), &std::string::c_str);
  const nvrtcResult result = GRIDTUNE_NVRTC(nvrtcCompileProgram)(
      program.get(), static_cast<int>(words.size()), words.data());
  if (result == NVRTC_ERROR_COMPILATION || result == NVRTC_ERROR_INVALID_OPTION) {
    throw CompileError(
        "{}",
        program.output(GRIDTUNE_NVRTC(nvrtcGetProgramLogSize), GRIDTUNE_NVRTC(nvrtcGetProgramLog))
            .c_str());
  }
  require(result);
  const char* symbol = "";
  if (!recipe.kernel.empty()) {
    require(GRIDTUNE_NVRTC(nvrtcGetLoweredName)(program.get(), address.c_str(), &symbol));
  }
  return {program.output(GRIDTUNE_NVRTC(nvrtcGetCUBINSize), GRIDTUNE_NVRTC(nvrtcGetCUBIN)),
          program.output(GRIDTUNE_NVRTC(nvrtcGetPTXSize), GRIDTUNE_NVRTC(nvrtcGetPTX)), symbol};
}

}  // namespace gridtune
