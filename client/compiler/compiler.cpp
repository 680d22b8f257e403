#include "client/compiler/compiler.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "client/compiler/tool_options.hpp"
#include "client/cuda/nvcc/nvcc.hpp"
#include "client/device_code/kernel_variables.hpp"
#include "client/formats/manifest/signature.hpp"
#include "client/formats/manifest/source_text.hpp"
#include "client/model/keys/hash.hpp"
#include "client/model/text.hpp"
#include "client/ptx/syntax/reader.hpp"
#include "client/system/files/scratch_directory.hpp"

namespace gridtune {
namespace {

namespace fs = std::filesystem;

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// What follows ".target" in the PTX, such as "sm_90a".
std::string target_of(std::string_view ptx) {
  const std::string code = without_comments(std::string{ptx});
  const std::size_t start = std::min(code.find(".target"), code.size());
  return code.substr(start, code.find('\n', start) - start);
}

Recipe spelt_for(Tool tool, Recipe recipe, std::uint32_t architecture) {
  recipe.options = options_for(tool, recipe.options, architecture);
  return recipe;
}

std::uint64_t cache_key(const Package& package, const Recipe& recipe, std::uint32_t architecture) {
  const std::string tools = package.kind() == SourceKind::ptx
                                ? stamp_of(ptx_linker_path())
                                : stamp_of(nvrtc_path()) + stamp_of(nvcc_path());
  return hash_bytes(fmt::format("{}\n{}\n{}\n{}\n{}\n{}", GRIDTUNE_VERSION, tools, architecture,
                                recipe.prelude, recipe.kernel, fmt::join(recipe.options, "\n")),
                    package.source_hash());
}

Translation translate_source(const Package& package, Recipe recipe, std::uint32_t architecture) {
  try {
    return compile_with_nvrtc(package, spelt_for(Tool::nvrtc, recipe, architecture));
  } catch (const CompileError& error) {
    const std::string_view log = error.what();
    // Since CUDA 13, headers such as cooperative_groups.h take no older dialect.
    if (const char* dialect = "-std=c++17";
        has(log, "requires at least C++") && std::ranges::count(recipe.options, dialect) == 0) {
      recipe.options.emplace_back(dialect);
      return translate_source(package, recipe, architecture);
    }
    const bool has_host_code = has(log, "JIT mode") || has(log, "open source file");
    if (has_host_code && nvcc_path().empty()) {
      throw Error("{}; host code and the host's headers need nvcc, and there is none",
                  compiler_errors(error.what()));
    }
    // nvcc includes headers unasked, which bring such names as M_PI and INFINITY.
    const bool lacks_a_name = has(log, "is undefined") || has(log, "\"std\" has no member");
    if (!has_host_code && (!lacks_a_name || nvcc_path().empty())) {
      throw;
    }
  }
  return compile_with_nvcc(package, spelt_for(Tool::nvcc, recipe, architecture),
                           ScratchDirectory{fs::temp_directory_path(), "gridtune-nvcc"}.path());
}

const Signature& named_kernel(const std::vector<Signature>& kernels, const std::string& name,
                              const Package& package) {
  try {
    return find_kernel(kernels, name);
  } catch (const Error& error) {
    throw Error("{}: {}", package.manifest().kernel_place, error.what());
  }
}

std::vector<Signature> kernels_in_ptx(const std::string& code, const Package& package) {
  try {
    return signatures_in(ptx::read_module(code));
  } catch (const Error& error) {
    throw Error("{}: {}", package.manifest().source_place, error.what());
  }
}

std::vector<Signature> kernels_in_cubin(const Package& package) {
  try {
    return signatures_in_cubin(package.source());
  } catch (const Error& error) {
    throw Error("{}: it {}", package.manifest().source_place, error.what());
  }
}

/// For a name that the compiler has refused. If one kernel has it, then so has a host function, and
/// this returns the kernel's declaration. It throws if several have it, or nothing has. Any other
/// fault is left to the compiler's message.
std::optional<std::string> declaration_meant(const Package& package, Recipe recipe,
                                             std::uint32_t architecture) {
  const std::string wanted = std::exchange(recipe.kernel, "");
  std::vector<Signature> kernels =
      kernels_in_ptx(translate_source(package, recipe, architecture).ptx, package);
  if (!kernels_named(kernels, wanted).empty()) {
    const KernelName found = kernel_name(named_kernel(kernels, wanted, package).symbol);
    return found.has_parameter_list && found.declaration() != wanted
               ? std::optional{found.declaration()}
               : std::nullopt;
  }
  if (const std::string name = kernel_name(wanted).brief(); !package.mentions(name)) {
    // A template with no instance leaves no code, so the message takes its name from the text.
    const std::vector<std::string_view> words = tokens_of(package.source());
    for (std::size_t i = 3; i + 1 < words.size(); ++i) {
      if (words[i - 3] == ">" && words[i - 2] == "__global__" && words[i + 1] == "(") {
        kernels.push_back({std::string{words[i]}});
      }
    }
    named_kernel(kernels, name, package);
  }
  return std::nullopt;
}

std::string remedy_for(const std::string& summary, const Package& package) {
  if (summary.ends_with("No such file or directory")) {
    return "; name its folder with `include`, and the file itself in the #include";
  }
  const std::vector<std::string_view> tokens = tokens_of(package.source());
  for (std::size_t i = 0; has(summary, "expected an identifier") && i + 2 < tokens.size(); ++i) {
    if (tokens[i + 1] == "=" && tokens[i + 2] != "=" &&
        std::ranges::count(package.manifest().parameters, tokens[i], &Parameter::name) != 0) {
      return fmt::format("; {0} comes as a macro, so declare it with `#define {0}`", tokens[i]);
    }
  }
  return "";
}

Binary translate(const Package& package, const Recipe& recipe, std::uint32_t architecture) {
  Translation made{.ptx = std::string{package.source()}, .symbol = recipe.kernel};
  try {
    if (package.kind() == SourceKind::ptx) {
      made.cubin =
          assemble_ptx(made.ptx, options_for(Tool::ptx_linker, recipe.options, architecture));
    } else {
      made = translate_source(package, recipe, architecture);
    }
  } catch (const CompileError& error) {
    const std::string summary = compiler_errors(error.what());
    // The two compilers' names for the line that names the kernel.
    if (summary.starts_with("__nv_name_map(") || summary.starts_with("kernel(1)")) {
      if (const auto meant = declaration_meant(package, recipe, architecture)) {
        return translate(package, {recipe.prelude, *meant, recipe.options}, architecture);
      }
      throw CompileError("{}: {}", package.manifest().kernel_place, summary);
    }
    throw CompileError("{} does not compile: {}{}", package.manifest().source, summary,
                       remedy_for(summary, package));
  }
  const std::vector<Signature> kernels = kernels_in_ptx(made.ptx, package);
  const Signature& kernel = named_kernel(kernels, made.symbol, package);
  HostFilledVariables variables = variables_of(kernel.symbol, made.ptx, made.cubin);
  return {std::move(made.cubin), kernel.symbol, kernel.parameter_bytes, std::move(variables),
          made.ptx};
}

}  // namespace

Binary compile(const Package& package, const Configuration& configuration,
               std::uint32_t architecture, const CubinCache& cache) {
  Recipe recipe = package.recipe(configuration);
  if (package.kind() == SourceKind::cubin) {
    if (!package.source().starts_with(ELFMAG)) {
      throw Error("{}: it is no cubin; `nvcc --cubin` makes one", package.manifest().source_place);
    }
    const Signature kernel = named_kernel(kernels_in_cubin(package), recipe.kernel, package);
    return {.cubin = std::string{package.source()},
            .symbol = kernel.symbol,
            .parameter_bytes = kernel.parameter_bytes,
            .variables = variables_of(kernel.symbol, "", package.source())};
  }
  if (package.kind() == SourceKind::ptx) {
    recipe.options.push_back("-arch=" + target_of(package.source()));
  }
  const std::uint64_t key = cache_key(package, recipe, architecture);
  std::optional<Binary> binary = cache.find(key);
  if (!binary) {
    binary = translate(package, recipe, architecture);
    cache.keep(key, *binary);
  }
  return std::move(*binary);
}

void check_arguments(const Manifest& manifest, const std::vector<std::uint32_t>& parameter_bytes) {
  if (parameter_bytes.size() != manifest.arguments.size()) {
    throw Error("{}: it takes {} arguments, and {} are declared", manifest.kernel_place,
                parameter_bytes.size(), manifest.arguments.size());
  }
  for (std::size_t i = 0; i < parameter_bytes.size(); ++i) {
    const Argument& argument = manifest.arguments[i];
    if (const ArgumentType type = argument.passed_type(); type.bytes != parameter_bytes[i]) {
      throw Error("{}: \"{}\" is declared as {}, of {} bytes, but the kernel's parameter {} has {}",
                  argument.place, argument.name, type.name, type.bytes, i + 1, parameter_bytes[i]);
    }
  }
}

}  // namespace gridtune
