#include "daemon/worker/kernels/plugin_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <span>

#include "client/formats/elf/elf_image.hpp"
#include "client/model/error.hpp"
#include "client/model/text.hpp"
#include "daemon/worker/kernels/kernel_spec.hpp"

namespace gridtune::worker {
namespace {

constexpr std::string_view entry_prefix = "gridtune_plugin_v";
constexpr const char* entry_name = "gridtune_plugin_v1";

#if defined(__aarch64__)
constexpr std::uint16_t this_machine = EM_AARCH64;
#else
constexpr std::uint16_t this_machine = EM_X86_64;
#endif

void require_plugin(const ElfImage& image) {
  if (image.type() != ET_DYN) {
    throw Error("is not a shared library; build a plugin with gridtune_add_plugin()");
  }
  if (image.machine() != this_machine) {
    throw Error("was built for another kind of processor; build it again on this machine");
  }
  std::string_view other_version;
  for (const ElfSymbol& symbol : image.functions(SHT_DYNSYM)) {
    if (symbol.name == entry_name) {
      return;
    }
    if (symbol.name.starts_with(entry_prefix)) {
      other_version = symbol.name.substr(entry_prefix.size());
    }
  }
  if (!other_version.empty()) {
    throw Error(
        "has plugin ABI version {}, and this gridtune loads version 1; build it again "
        "with this release's headers",
        printable(other_version));
  }
  throw Error("is not a gridtune plugin: it does not export {}; declare one with GRIDTUNE_PLUGIN",
              entry_name);
}

const gridtune_plugin* enter(void* library) {
  const auto entry = reinterpret_cast<decltype(&gridtune_plugin_v1)>(::dlsym(library, entry_name));
  const gridtune_plugin* plugin = entry != nullptr ? entry() : nullptr;
  if (plugin == nullptr || plugin->struct_size < sizeof(gridtune_plugin)) {
    throw Error("returns null from {}, or a struct_size that is too small", entry_name);
  }
  if (plugin->error != nullptr) {
    throw Error("failed to declare its kernels: {}", printable(plugin->error));
  }
  if (plugin->kernel_count == 0 || plugin->kernels == nullptr) {
    throw Error("declares no kernel");
  }
  if (plugin->find_function == nullptr || plugin->find_symbol == nullptr) {
    throw Error("lacks find_function or find_symbol");
  }
  return plugin;
}

std::uint64_t base_address(void* library) {
  const link_map* mapping = nullptr;
  return ::dlinfo(library, RTLD_DI_LINKMAP, &mapping) == 0 ? mapping->l_addr : 0;
}

}  // namespace

PluginLibrary::PluginLibrary(const std::string& path) : Plugin(path) {
  const ElfImage image{bytes()};
  require_plugin(image);
  void* const library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw Error("cannot be loaded: {}", printable(::dlerror()));
  }
  abi_ = enter(library);
  base_address_ = base_address(library);

  for (const gridtune_plugin_kernel* kernel : std::span{abi_->kernels, abi_->kernel_count}) {
    KernelSpec spec = read_kernel_spec(kernel);
    if (std::ranges::count(specs(), spec.name, &KernelSpec::name) != 0) {
      throw Error("declares \"{}\" twice; give each contract its own name", printable(spec.name));
    }
    add(std::move(spec));
  }
}

void PluginLibrary::inspect(const WorkerRequest& /*request*/) {
  const std::vector<KernelHashes> all =
      hash_kernels(ElfImage{bytes()}, base_address_, {abi_->kernels, abi_->kernel_count}, specs());
  for (std::size_t i = 0; i < all.size(); ++i) {
    KernelSpec& spec = spec_at(i);
    spec.code_hash = hash_text(all[i].code);
    spec.criteria_hash = hash_text(all[i].criteria);
    spec.format_1_code_hash = hash_text(all[i].format_1_code);
    spec.format_1_coverage = all[i].format_1_coverage;
    spec.contradictions = all[i].contradictions;
  }
}

const Kernel& PluginLibrary::kernel(std::size_t index, const WorkerRequest& /*request*/,
                                    const DeviceModel& device) {
  if (!variables_) {
    variables_.emplace(ElfImage{bytes()}, device.architecture());
  }
  return kernels_.try_emplace(index, specs()[index], *abi_, *abi_->kernels[index], *variables_)
      .first->second;
}

}  // namespace gridtune::worker
