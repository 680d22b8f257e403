#include <filesystem>

#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/paths.hpp"
#include "client/cli/commands/plugin_paths.hpp"
#include "client/cli/init/manifest_draft.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/formats/manifest/package.hpp"
#include "client/model/error.hpp"
#include "client/model/text.hpp"
#include "client/system/files/encodings.hpp"
#include "client/system/files/output_file.hpp"

namespace gridtune::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_source_bytes = 256 << 20;

std::vector<Signature> kernels_in(const std::string& path) {
  const std::string bytes = OpenFile{path}.read(max_source_bytes);
  switch (source_kind(path)) {
    case SourceKind::cubin:
      return cubin_signatures(bytes);
    case SourceKind::ptx:
      return ptx_signatures(source_code(bytes, path));
    default:
      return cuda_signatures(source_code(bytes, path));
  }
}

Signature chosen_kernel(const std::string& path, const std::vector<std::string>& wanted) {
  const std::vector<Signature> kernels = kernels_in(path);
  if (kernels.empty()) {
    throw Error("{} defines no kernel; name the file that has the __global__ function's body",
                path);
  }
  if (!wanted.empty()) {
    return find_kernel(kernels, wanted.front());
  }
  if (kernels.size() > 1) {
    std::vector<std::string> names;
    std::ranges::transform(kernels, std::back_inserter(names),
                           [](const Signature& each) { return demangled(each.name); });
    throw UsageError("{} has several kernels; choose with --kernel among {}", path, joined(names));
  }
  return kernels.front();
}

}  // namespace

Output init(const Arguments& arguments) {
  const fs::path source = absolute_path(arguments.name);
  const Signature kernel = chosen_kernel(source, arguments.kernels);
  std::string typed = arguments.file;
  if (typed.empty()) {
    const bool by_kernel =
        !arguments.kernels.empty() && arguments.kernels[0].find('/') == std::string::npos;
    typed = by_kernel
                ? fs::path{arguments.name}.replace_filename(arguments.kernels[0] + ".toml").string()
                : manifest_beside(arguments.name);
  }
  const fs::path target = absolute_path(typed);
  if (target.extension() != ".toml") {
    throw UsageError("a manifest's name ends in .toml, and {} does not", typed);
  }
  if (std::error_code absent; fs::is_regular_file(target, absent)) {
    throw Error("{} exists already; delete it, or name another with -o", typed);
  }
  const std::string text = draft_manifest(kernel, source.lexically_relative(target.parent_path()));
  write_output(target, text);
  return output(line(fmt::format("Wrote {0} for {1}. Look it over, then run `gridtune tune {0}`.",
                                 typed, demangled(kernel.name))),
                Written{target, text.size()});
}

}  // namespace gridtune::cli
