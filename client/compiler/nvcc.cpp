// For a file that NVRTC cannot take, because it has host code or the host's headers in it.
#include "client/cuda/nvcc/nvcc.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "client/compiler/tools.hpp"
#include "client/formats/manifest/signature.hpp"
#include "client/formats/manifest/source_text.hpp"
#include "client/system/files/whole_file.hpp"

namespace gridtune {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_output_bytes = 1 << 30;
/// A variable that holds the kernel's address. That instantiates a template, and shows its symbol.
constexpr std::string_view marker = "gridtune_kernel_address";

void write(const fs::path& path, std::string_view text) {
  if (!(std::ofstream{path} << text).flush()) {
    throw Error("cannot write {}: {}", path.string(), std::strerror(errno));
  }
}

/// Unlike NVRTC, nvcc expands no macro in `#pragma unroll`. There, the name finds a constant.
std::string unroll_constants(const Package& package, const std::string& prelude) {
  std::set<std::string_view> factors;
  const auto scan = [&factors](std::string_view text) {
    for (std::size_t at = 0; (at = text.find("pragma unroll", at)) != std::string_view::npos;
         ++at) {
      std::ranges::copy(tokens_of(text.substr(at, text.find('\n', at) - at)),
                        std::inserter(factors, factors.end()));
    }
  };
  scan(package.source());
  std::ranges::for_each(package.headers(), scan, &Header::text);
  std::string constants;
  std::istringstream lines{prelude};
  for (std::string word, name, value; lines >> word >> name && std::getline(lines, value);) {
    if (factors.contains(name)) {
      constants += fmt::format("const int {} ={};\n", name, value);
    }
  }
  return constants;
}

std::string marked_symbol(const std::string& ptx) {
  const std::size_t start = ptx.find_first_not_of(" =", ptx.find('=', ptx.find(marker)));
  return start == std::string::npos ? "" : ptx.substr(start, ptx.find(';', start) - start);
}

}  // namespace

Translation compile_with_nvcc(const Package& package, const Recipe& recipe,
                              const std::string& scratch) {
  const fs::path folder{scratch};
  write(folder / "kernel.cu",
        fmt::format("{}{}{}#line 1 \"kernel\"\n__device__ void* {} = (void*){};\n",
                    unroll_constants(package, recipe.prelude), recipe.prelude, package.source(),
                    marker, recipe.kernel.empty() ? "0" : kernel_name(recipe.kernel).address()));
  for (const Header& header : package.headers()) {
    write(folder / header.name, header.text);
  }
  std::vector<std::string> words{"--cubin", "--keep", "-o", "kernel.cubin", "kernel.cu"};
  words.insert(words.end(), recipe.options.begin(), recipe.options.end());
  const auto read = [&folder](const char* name) {
    return OpenFile{folder / name}.read(max_output_bytes);
  };
  if (const ProgramRun run = run_nvcc(words, scratch); !run.succeeded) {
    throw CompileError("{}", run.log);
  }
  const std::string ptx = read("kernel.ptx");
  return {read("kernel.cubin"), ptx, marked_symbol(ptx)};
}

}  // namespace gridtune
