#include "client/cli/init/draft.hpp"

#include <filesystem>

#include "client/cli/init/argument_lines.hpp"
#include "client/cli/init/launch_lines.hpp"
#include "client/cli/init/toml_lines.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/formats/manifest/source_text.hpp"

namespace gridtune::cli {
namespace {

/// It is relative, unless it has only the root in common with the manifest.
std::string path_in_manifest(const std::filesystem::path& path, const DraftRequest& request) {
  const std::filesystem::path folder =
      std::filesystem::weakly_canonical(std::filesystem::path{request.manifest}.parent_path());
  if (path.is_relative()) {
    return path;
  }
  const std::filesystem::path whole =
      std::filesystem::weakly_canonical(path.parent_path()) / path.filename();
  const auto shared = std::mismatch(whole.begin(), whole.end(), folder.begin(), folder.end());
  return shared.second == folder.end() || std::distance(whole.begin(), shared.first) > 1
             ? whole.lexically_relative(folder)
             : whole;
}

std::string source_lines(const std::string& kernel, const std::string& remark,
                         const DraftRequest& request) {
  std::string text = fmt::format(
      "# Derived from the compiled kernel. Fill in each {}; docs/manifests.md has every key.\n"
      "source = {}\nkernel = {}{}\n",
      blank_value, toml_string(path_in_manifest(request.source, request)), toml_string(kernel),
      remark);
  if (kernel.find('(') != std::string::npos ||
      (source_kind(request.source) != SourceKind::cuda && !is_identifier(kernel))) {
    text += fmt::format("name = {}\n", toml_string(kernel_name(kernel).brief()));
  }
  std::vector<std::string> folders;
  folders.reserve(request.flags.include_folders.size());
  for (const std::string& folder : request.flags.include_folders) {
    folders.push_back(toml_string(path_in_manifest(folder, request)));
  }
  std::vector<std::string> options;
  options.reserve(request.flags.first_headers.size());
  for (const std::string& header : request.flags.first_headers) {
    options.push_back(toml_string("-include " + path_in_manifest(header, request)));
  }
  for (const auto& [name, value] : request.flags.definitions) {
    options.push_back(toml_string(fmt::format("-D{}={}", name, value)));
  }
  std::ranges::transform(request.flags.options, std::back_inserter(options), toml_string);
  text += folders.empty() ? "" : fmt::format("include = {}\n", toml_list(folders));
  return text + (options.empty() ? "" : fmt::format("options = {}\n", toml_list(options)));
}

std::string parameter_lines(const ExpressionWriter& writer) {
  std::string text;
  for (const auto& [name, value] : writer.parameters()) {
    text += value ? fmt::format("{} = [{}]\n", name, *value)
                  : fmt::format("{} = {}  # the host code gives it no known value\n", name,
                                blank_value);
  }
  return text.empty()
             ? ""
             : "\n# These change the result, so each has one value.\n[parameters]\n" + text;
}

std::vector<std::string> assumptions_of(const KernelCall& call, const ExpressionWriter& writer) {
  std::vector<std::string> sentences;
  if (call.asks_gpu) {
    sentences.emplace_back(
        "The program fits this launch to its GPU, so draft it again for another model.");
  }
  if (call.has_packed_arrays) {
    sentences.emplace_back(
        "The caller chooses the strides. These are those of contiguous arrays, whose "
        "dimensions may be in another order than your program's.");
  }
  for (std::size_t second = 0; second < call.fields.size(); ++second) {
    const ptx::Value pointer = call.site.fields[second];
    const auto first = std::ranges::find(call.site.fields, pointer) - call.site.fields.begin();
    if (call.fields[second].is_pointer && pointer != ptx::zero && std::cmp_less(first, second)) {
      sentences.push_back(fmt::format(
          "The program passes one array as {} and {}. Here each has its own, which needs more of "
          "the cache; `gridtune record --tune` measures the call as it is.",
          call.fields[first].name, call.fields[second].name));
    }
  }
  if (const auto names = writer.parameter_names(call.examples); !names.empty()) {
    sentences.push_back(
        fmt::format("The caller chooses {}, as it does the size. Put in your own.", joined(names)));
  }
  return sentences;
}

}  // namespace

Draft draft_manifest(const CompiledSource& source, const Signature& kernel,
                     const DraftRequest& request) {
  Draft draft{distinct_name(kernel, source.kernels)};
  // In compiled code, the name is a pattern.
  const bool needs_symbol = source.kind != SourceKind::cuda &&
                            kernels_named(source.kernels, draft.kernel) != std::vector{&kernel};
  draft.text = source_lines(needs_symbol ? kernel.symbol : draft.kernel, "", request);
  if (source.kind == SourceKind::cubin) {
    draft.text += fmt::format(
        "sizes = {0}  # a cubin does not tell; its source or its PTX would\n\n{1}\n"
        "[contract]\nblock = {0}  # a cubin does not tell\n",
        blank_value, blank_argument_lines(kernel_types(source, kernel)));
    return draft;
  }
  KernelAnalysis analysis{source, kernel, request.capture, request.gpu};
  ExpressionWriter writer{analysis.call, analysis.plan, analysis.unknown,
                          [&source](const std::string& name) {
                            return !word_positions(source.preprocessed, name).empty();
                          }};
  const std::string sizes = size_lines(analysis, writer, draft);
  const std::string arguments =
      argument_lines(analysis, writer, std::filesystem::path{request.manifest}.stem(), draft);
  const std::string contract = contract_lines(analysis, writer, draft);
  draft.assumptions = assumptions_of(analysis.call, writer);
  for (const std::string& each : draft.assumptions) {
    draft.text += fmt::format("# {}\n", each);
  }
  draft.text += fmt::format("\n{}\n{}\n{}{}", sizes, arguments, contract, parameter_lines(writer));
  return draft;
}

Draft draft_for_template(const std::string& name, const DraftRequest& request) {
  const std::string remark = fmt::format(
      "  # the file has no instance of it; run `gridtune init` with --kernel '{}<ARGUMENTS>'",
      kernel_name(name).brief());
  return {name, fmt::format("{0}sizes = {1}\narguments = {1}\n",
                            source_lines(name + "<?>", remark, request), blank_value)};
}

}  // namespace gridtune::cli
