#include "client/cli/compile/compilation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "client/cuda/driver.hpp"
#include "client/cuda/nvcc/nvcc.hpp"
#include "client/formats/manifest/compiler_options.hpp"
#include "client/formats/manifest/source_text.hpp"
#include "client/system/files/encodings.hpp"
#include "client/system/files/whole_file.hpp"

namespace gridtune::cli {
namespace {

constexpr std::size_t max_file_bytes = 1 << 30;
constexpr std::uint32_t usual_architecture = 90;

/// Of several that are named, it is the newest that this machine's GPU can run.
std::string architecture_for(const CompilerFlags& flags) {
  std::map<std::uint32_t, std::string> named;
  for (const std::string& text : flags.options) {
    const CompilerOption option = parse_compiler_option(text).value();
    for (const std::string_view word : tokens_of(option.value)) {
      if (option.name == "gpu-architecture" &&
          (word.starts_with("sm_") || word.starts_with("compute_"))) {
        const std::string version{word.substr(word.find('_') + 1)};
        std::string& longest = named[std::strtoul(version.c_str(), nullptr, 10)];
        longest = std::max(longest, version);
      }
    }
  }
  const std::vector<Gpu> gpus = named.size() == 1 ? std::vector<Gpu>{} : list_gpus().gpus;
  const std::uint32_t here = gpus.empty() ? usual_architecture : gpus[0].model.architecture();
  if (named.empty()) {
    return fmt::format("sm_{}", here);
  }
  const auto newer = named.upper_bound(here);
  return "sm_" + (newer == named.begin() ? newer : std::prev(newer))->second;
}

/// nvcc hands its options to a shell, so the user's paths and macros reach the preprocessor in a
/// response file.
std::string response_file(const CompilerFlags& flags, const std::string& source_folder) {
  std::string text;
  const auto add = [&text](const std::string& word) {
    for (const char c : word) {
      text += {'\\', c};
    }
    text += '\n';
  };
  add("-iquote" + source_folder);
  for (const std::string& folder : flags.include_folders) {
    add("-I" + folder);
  }
  for (const auto& [name, value] : flags.definitions) {
    add(fmt::format("-D{}={}", name, value));
  }
  return text;
}

std::string quoted_path(const std::string& path) {
  if (path.find_first_of("\"\\\n") != std::string::npos) {
    throw Error("cannot compile {}: its path has a quote, a backslash or a line feed", path);
  }
  return '"' + path + '"';
}

/// The compiler reads no UTF-16, so it is given the text of such a source.
std::string unit_text(const std::string& source_path, const CompilerFlags& flags) {
  std::string text;
  for (const std::string& header : flags.first_headers) {
    text += fmt::format("#include {}\n", quoted_path(header));
  }
  const std::string bytes = OpenFile{source_path}.read(max_file_bytes);
  const std::string path = quoted_path(std::filesystem::absolute(source_path));
  return has_utf16_mark(bytes)
             ? fmt::format("{}#line 1 {}\n{}\n", text, path, source_code(bytes, source_path))
             : fmt::format("{}#include {}\n", text, path);
}

bool suits_analysis(const std::string& option) {
  constexpr std::array unsuited{"gpu-architecture", "device-debug", "dopt", "device-int128",
                                "device-as-default-execution-space"};
  return std::ranges::count(unsuited, parse_compiler_option(option).value().name) == 0;
}

}  // namespace

Compilation::Compilation(std::string source_path, CompilerFlags flags)
    : source_path_(std::move(source_path)),
      flags_(std::move(flags)),
      architecture_(architecture_for(flags_)),
      scratch_(std::filesystem::temp_directory_path(), "gridtune-nvcc"),
      guard_({scratch_.path()}) {}

void Compilation::run(const std::vector<std::string>& options, const std::string& appended) const {
  replace_file(folder() + "/unit.cu", unit_text(source_path_, flags_) + appended);
  replace_file(folder() + "/flags",
               response_file(flags_, std::filesystem::absolute(source_path_).parent_path()));
  std::vector<std::string> words{"unit.cu", "-arch=" + architecture_, "-Xcompiler=@flags"};
  std::ranges::copy_if(flags_.options, std::back_inserter(words), suits_analysis);
  words.insert(words.end(), options.begin(), options.end());
  ProgramRun result = run_nvcc(words, folder());
  const auto says = [&result](const char* part) {
    return !result.succeeded && result.log.find(part) != std::string::npos;
  };
  if (says("separate compilation")) {
    words.emplace_back("-rdc=true");
    result = run_nvcc(words, folder());
  }
  if (!result.succeeded) {
    throw Error("{} does not compile: {}{}", source_path_, compiler_errors(result.log),
                says("No such file or directory")
                    ? "; name the header's folder with -I, or the build with --compile-commands"
                    : "");
  }
}

std::string Compilation::read(const std::string& name) const {
  return OpenFile{folder() + '/' + name}.read(max_file_bytes);
}

std::string compile_to_ptx(const std::string& source_path, const CompilerFlags& flags) {
  const Compilation compilation{source_path, flags};
  compilation.run({"--ptx", "-lineinfo", "-o", "unit.ptx"});
  return compilation.read("unit.ptx");
}

}  // namespace gridtune::cli
