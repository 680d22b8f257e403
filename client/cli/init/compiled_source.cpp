#include "client/cli/init/compiled_source.hpp"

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
    CompiledSource with_instance = compile_cuda(
        path, flags,
        fmt::format(
            "#line 1 \"--kernel\"\n__device__ void* gridtune_kernel_address = (void*){}{};\n",
            kernel_name(name).address(), has_arguments ? "" : "<>"));
    // The user may have spelt the arguments in another way than the symbol does.
    std::vector<Signature> added = with_instance.kernels;
    std::erase_if(added, [&compiled](const Signature& each) {
      return !kernels_named(compiled.kernels, kernel_name(each.symbol).declaration()).empty();
    });
    with_instance.instance = added.size() == 1 ? added[0].symbol : "";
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
