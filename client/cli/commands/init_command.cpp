#include <filesystem>

#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/paths.hpp"
#include "client/cli/commands/plugin_paths.hpp"
#include "client/cli/init/draft_report.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cuda/driver.hpp"
#include "client/formats/manifest/source_text.hpp"
#include "client/model/error.hpp"
#include "client/system/files/output_file.hpp"

namespace gridtune::cli {
namespace {

namespace fs = std::filesystem;

/// A capture, with the bytes that it points into.
struct OpenCapture {
  explicit OpenCapture(const std::string& path) : bytes(OpenFile{path}.read(SIZE_MAX)) {
    try {
      if (plugin_kind(bytes) != PluginKind::capture) {
        throw Error("is no capture; `gridtune record --tune -o DIR` writes those");
      }
      const Archive archive{bytes};
      archive.verify();
      capture = read_capture(archive);
    } catch (const Error& error) {
      throw Error("{} {}", path, error.what());
    }
  }

  std::string bytes;
  Capture capture;
};

void require_free(const fs::path& path, const std::string& typed) {
  if (std::error_code absent; fs::is_regular_file(path, absent)) {
    throw Error("{} exists already; delete it, or name another with -o", typed);
  }
}

Draft chosen_draft(const CompiledSource& source, const Signature* kernel,
                   const DraftRequest& request) {
  return kernel != nullptr ? draft_manifest(source, *kernel, request)
                           : draft_for_template(source.templates.front(), request);
}

/// Returns null for the one template that has no instance.
const Signature* chosen_kernel(const CompiledSource& source,
                               const std::optional<std::string>& wanted, const std::string& path) {
  if (source.templates.size() == 1) {
    return nullptr;
  }
  if (!source.instance.empty() || wanted) {
    return &find_kernel(source.kernels, source.instance.empty() ? *wanted : source.instance);
  }
  std::vector<std::string> names = source.templates;
  std::ranges::transform(
      source.kernels, std::back_inserter(names),
      [&source](const Signature& each) { return distinct_name(each, source.kernels); });
  if (names.empty()) {
    throw Error("{} defines no kernel; name the file that has the __global__ function's body",
                path);
  }
  if (names.size() > 1) {
    throw UsageError("{} has several kernels; choose with --kernel among {}", path, joined(names));
  }
  return &source.kernels.front();
}

}  // namespace

Output init(const Arguments& arguments) {
  if (!arguments.file.empty() && fs::path{arguments.file}.extension() != ".toml") {
    throw UsageError("a manifest's name ends in .toml, and {} does not", arguments.file);
  }
  std::string typed = arguments.file.empty() && arguments.kernels.empty()
                          ? manifest_beside(arguments.name)
                          : arguments.file;
  require_free(typed, typed);
  DraftRequest request{.source = absolute_path(arguments.name), .gpu = gpu_attribute};
  if (source_kind(request.source) == SourceKind::cuda) {
    request.flags = compiler_flags(request.source, arguments.compiler);
  }
  std::optional<std::string> wanted;
  std::optional<OpenCapture> captured;
  if (!arguments.capture.empty()) {
    request.capture = &captured.emplace(arguments.capture).capture;
    wanted = kernel_name(request.capture->symbol).declaration();
  }
  wanted = arguments.kernels.empty() ? wanted : arguments.kernels.front();

  // A manifest's source may include gridtune's own headers.
  CompilerFlags with_own_headers = request.flags;
  with_own_headers.include_folders.push_back(header_folder());
  const CompiledSource source = compile_source(request.source, with_own_headers, wanted);
  const Signature* kernel = chosen_kernel(source, wanted, arguments.name);
  if (captured && (kernel == nullptr || source.ptx.empty() ||
                   kernel_name(kernel->symbol).declaration() !=
                       kernel_name(request.capture->symbol).declaration())) {
    throw Error("{} is a capture of {}; name the CUDA source or the PTX of that kernel",
                arguments.capture, kernel_name(request.capture->symbol).function);
  }
  if (typed.empty()) {
    const std::string name =
        kernel_name(kernel != nullptr ? kernel->symbol : source.templates.front()).brief();
    typed = is_identifier(name) ? fs::path{arguments.name}.replace_filename(name + ".toml").string()
                                : manifest_beside(arguments.name);
    require_free(typed, typed);
  }
  request.manifest = absolute_path(typed);
  const DraftReport report{request.manifest, typed, request.flags.compile_commands,
                           chosen_draft(source, kernel, request)};
  const auto beside = [&request](const DraftFile& file) {
    return fs::path{request.manifest}.replace_filename(file.name);
  };
  for (const DraftFile& file : report.draft.files) {
    require_free(beside(file), beside(file));
  }
  for (const DraftFile& file : report.draft.files) {
    OutputFile data{beside(file), Readers::owner};
    data.file().write(file.bytes);
    data.commit();
  }
  write_output(request.manifest, report.draft.text);
  return output(draft_text(report), report);
}

}  // namespace gridtune::cli
