#include "client/cli/init/compiled_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "client/cli/compile/compilation.hpp"
#include "client/cli/init/host/gimple.hpp"
#include "client/formats/manifest/source_text.hpp"
#include "client/model/add_once.hpp"
#include "client/ptx/syntax/reader.hpp"
#include "client/system/files/encodings.hpp"

namespace gridtune::cli {
namespace {

constexpr std::string_view address_variable = "gridtune_kernel_address";

/// The symbol that the variable is initialised with. It may spell a template's arguments in another
/// way than the user does, as `(Mode)0` for an enumerator.
std::string addressed_kernel(std::string_view ptx) {
  const std::string mark = fmt::format(" {} = ", address_variable);
  const std::size_t at = ptx.find(mark);
  ptx.remove_prefix(at != std::string_view::npos ? at + mark.size() : ptx.size());
  return std::string{ptx.substr(0, ptx.find(';'))};
}

/// A launch within a kernel's namespace leaves that out of the name and of the arguments.
std::string using_directives(const std::vector<Signature>& kernels, const std::string& wanted) {
  std::vector<std::string> directives;
  for (const Signature* instance : kernels_named(kernels, wanted.substr(0, wanted.find('<')))) {
    const std::string name = kernel_name(instance->symbol).function;
    for (std::size_t end = 0; (end = name.find("::", end + 1)) < name.find('<');) {
      add_once(directives, fmt::format("using namespace ::{}; ", name.substr(0, end)));
    }
  }
  return fmt::format("{}", fmt::join(directives, ""));
}

/// nvcc writes a host function of this name for each template of a kernel.
std::vector<std::string> templates_in(std::string_view host_code) {
  constexpr std::string_view mark = "__wrapper__device_stub_";
  std::vector<std::string> names;
  for (std::size_t at = 0; (at = host_code.find(mark, at)) != std::string_view::npos;) {
    at += mark.size();
    add_once(names, std::string{host_code.substr(at, host_code.find_first_of("(< \n", at) - at)});
  }
  return names;
}

/// The debug build and the host code only add to what the PTX tells, so either may fail: the host's
/// compiler need not be GCC.
CompiledSource compile_cuda(const std::string& path, const CompilerFlags& flags,
                            const std::string& appended) {
  const Compilation optimised{path, flags};
  const Compilation debug{path, flags};
  auto cubin = std::async(std::launch::async, [&] {
    debug.run({"--cubin", "-G", "-o", "unit.cubin"}, appended);
    return debug.read("unit.cubin");
  });
  CompiledSource compiled;
  const auto has = [&optimised](const char* name) {
    return std::filesystem::exists(optimised.folder() + '/' + name);
  };
  try {
    optimised.run({"-c", "--keep", "-lineinfo", "-Xcompiler=" + std::string{gimple::dump_options}},
                  appended);
    compiled.host_dump = has("host.gimple") ? optimised.read("host.gimple") : "";
  } catch (const Error&) {
    optimised.run({"--ptx", "--keep", "-lineinfo", "-o", "unit.ptx"}, appended);
  }
  compiled.ptx = optimised.read("unit.ptx");
  compiled.preprocessed = has("unit.cpp1.ii") ? optimised.read("unit.cpp1.ii") : "";
  compiled.kernels = signatures_in(ptx::read_module(compiled.ptx));
  compiled.templates =
      templates_in(has("unit.cudafe1.cpp") ? optimised.read("unit.cudafe1.cpp") : "");
  try {
    compiled.cubin = cubin.get();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the types then come from the symbols.
  }
  return compiled;
}

CompiledSource read_compiled(const std::string& path) {
  CompiledSource compiled{source_kind(path)};
  std::string bytes = OpenFile{path}.read(ptx::max_module_bytes);
  if (compiled.kind == SourceKind::ptx) {
    compiled.ptx = source_code(bytes, path);
  } else {
    compiled.cubin = std::move(bytes);
  }
  try {
    compiled.kernels = compiled.kind == SourceKind::ptx
                           ? signatures_in(ptx::read_module(compiled.ptx))
                           : signatures_in_cubin(compiled.cubin);
  } catch (const Error& error) {
    throw Error("{}{} {}", path, compiled.kind == SourceKind::ptx ? ":" : "", error.what());
  }
  return compiled;
}

}  // namespace

CompiledSource compile_source(const std::string& path, const CompilerFlags& flags,
                              const std::optional<std::string>& wanted) {
  if (source_kind(path) != SourceKind::cuda) {
    return read_compiled(path);
  }
  CompiledSource compiled = compile_cuda(path, flags, "");
  const std::string name =
      wanted.value_or(compiled.templates.size() == 1 ? compiled.templates[0] : "");
  const bool is_found =
      wanted ? !kernels_named(compiled.kernels, *wanted).empty() : !compiled.kernels.empty();
  if (is_found || std::ranges::count(compiled.templates, kernel_name(name).brief()) == 0) {
    compiled.templates.resize(compiled.kernels.empty() && !wanted ? compiled.templates.size() : 0);
    return compiled;
  }
  const bool has_arguments = name.find('<') != std::string::npos;
  try {
    CompiledSource with_instance =
        compile_cuda(path, flags,
                     fmt::format("#line 1 \"--kernel\"\n{}__device__ void* {} = (void*){}{};\n",
                                 using_directives(compiled.kernels, name), address_variable,
                                 kernel_name(name).address(), has_arguments ? "" : "<>"));
    with_instance.instance = addressed_kernel(with_instance.ptx);
    with_instance.templates.clear();
    return with_instance;
  } catch (const Error&) {
    if (has_arguments) {
      throw;
    }
  }
  compiled.templates = {name};
  return compiled;
}

}  // namespace gridtune::cli
