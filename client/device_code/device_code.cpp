#include "client/device_code/device_code.hpp"

#include <sstream>

#include "client/device_code/ptx_graph.hpp"
#include "client/model/error.hpp"

namespace gridtune {
namespace {

Digest digest_of_header(const FatBinaryEntry& entry) {
  Digest digest;
  digest.add(static_cast<std::uint16_t>(entry.kind), entry.architecture);
  std::istringstream options{std::string{entry.options}};
  for (std::string option; options >> option;) {
    if (option != "--generate-line-info") {
      digest.add(option);
    }
  }
  return digest;
}

}  // namespace

std::uint32_t architecture_of(const FatBinaryEntry& entry) {
  return static_cast<std::uint32_t>(std::stoul(entry.architecture));
}

DeviceCode::DeviceCode(const ElfImage& library) {
  CodeGraph graph;
  std::map<const CodeNode*, KernelBuild> modules;
  Digest whole;
  for (const ElfSection& section : library.sections()) {
    const bool relocatable = section.name == relocatable_fat_binary_section;
    if (section.name != fat_binary_section && !relocatable) {
      continue;
    }
    whole.add(section.bytes);
    const FatBinaries found = read_fat_binaries(section.bytes);
    if (!found.unread.empty()) {
      unread_.add(found.unread);
    }
    for (const FatBinaryEntry& entry : found.entries) {
      // LTO-IR is the device linker's input. What runs is its output, which is another entry.
      if (!relocatable || entry.kind != CodeKind::lto_ir) {
        modules[&add(graph, entry)] = {entry.kind, architecture_of(entry),
                                       entry.compression != Compression::none, relocatable};
      }
    }
  }

  std::multiset<std::uint64_t> all;
  for (const auto& [name, nodes] : graph.kernels()) {
    std::set<std::uint64_t> versions;
    for (const CodeNode* node : nodes) {
      versions.insert(hash_reachable(*node));
      for (const CodeNode* used : node->uses) {
        if (const auto module = modules.find(used); module != modules.end()) {
          KernelBuild& build = builds_[name].emplace_back(module->second);
          build.has_cluster_dimensions = node->has_cluster_dimensions;
          build.launch_use = node->launch_use;
        }
      }
    }
    all.insert(kernels_[name] = Digest{unread_}.add_all(versions).value());
  }
  all_kernels_ = Digest{}.add_all(all).value();
  // A library with no fat binary must hold its device code as plain data.
  everything_ = whole.value() != Digest{}.value() ? whole.value() : hash_bytes(library.bytes());
}

const CodeNode& DeviceCode::add(CodeGraph& graph, const FatBinaryEntry& entry) {
  CodeNode& module = graph.add_node();
  module.digest = digest_of_header(entry);
  try {
    if (entry.kind == CodeKind::ptx) {
      add_ptx(graph, module, unpack(entry));
    } else {
      add_cubin(graph, module, unpack(entry));
    }
  } catch (const Error&) {
    unread_.add(module.digest.value(), entry.stored);
  }
  return module;
}

std::vector<KernelBuild> DeviceCode::builds(const std::string& kernel) const {
  const auto found = builds_.find(kernel);
  return found != builds_.end() && unread_.value() == Digest{}.value() ? found->second
                                                                       : std::vector<KernelBuild>{};
}

std::set<std::string> DeviceCode::kernels() const {
  std::set<std::string> names;
  for (const auto& [name, hash] : kernels_) {
    names.insert(name);
  }
  return names;
}

std::uint64_t DeviceCode::hash(const std::string& kernel) const { return kernels_.at(kernel); }

}  // namespace gridtune
