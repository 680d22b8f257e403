#include "client/inject/module_images.hpp"

#include <elf.h>
#include <fatbinary_section.h>

#include <algorithm>
#include <cstring>

#include "client/cuda/driver.hpp"
#include "client/ptx/binaries/cubin_ptx.hpp"
#include "client/system/files/whole_file.hpp"

namespace gridtune::recorder {
namespace {

/// The runtime wraps its fat binary. With -rdc, the wrapper also lists those of the linked objects.
std::vector<std::string_view> fat_binaries_at(const void* image) {
  if (std::memcmp(image, fat_binary_magic.data(), fat_binary_magic.size()) == 0) {
    return {fat_binary_at(image)};
  }
  __fatBinC_Wrapper_t wrapper{};
  if (std::memcpy(&wrapper, image, sizeof wrapper.magic); wrapper.magic != FATBINC_MAGIC) {
    return {};
  }
  std::memcpy(&wrapper, image, sizeof wrapper);
  std::vector<std::string_view> all{fat_binary_at(wrapper.data)};
  for (const auto* linked = static_cast<const void* const*>(wrapper.filename_or_fatbins);
       wrapper.version == FATBINC_LINK_VERSION && linked != nullptr && *linked != nullptr;
       ++linked) {
    all.push_back(fat_binary_at(*linked));
  }
  return all;
}

bool has_ptx(std::string_view fat_binary) {
  return std::ranges::count(read_fat_binaries(fat_binary).entries, CodeKind::ptx,
                            &FatBinaryEntry::kind) != 0;
}

}  // namespace

/// The image is copied, since the program may free it. Those with no PTX, such as the large ones of
/// cuBLAS, are not.
void ModuleImages::note_image(void* handle, bool is_library, const void* image) {
  const std::vector<std::string_view> fat_binaries = fat_binaries_at(image);
  std::string code;
  if (std::ranges::any_of(fat_binaries, has_ptx)) {
    std::ranges::for_each(fat_binaries, [&code](std::string_view each) { code += each; });
  } else if (fat_binaries.empty() && std::memcmp(image, ELFMAG, SELFMAG) != 0) {
    code = static_cast<const char*>(image);
  }
  forget(handle);
  if (const std::lock_guard lock{mutex_}; !code.empty()) {
    images_[handle] = {is_library, std::move(code)};
  }
}

void ModuleImages::note_file(void* handle, bool is_library, const char* path) {
  note_image(handle, is_library, OpenFile{path}.read(max_unpacked_bytes).c_str());
}

void ModuleImages::forget(void* handle) {
  const std::lock_guard lock{mutex_};
  images_.erase(handle);
}

std::string ModuleImages::code_of(const LaunchCall& call, const std::string& symbol) {
  CUlibrary library = nullptr;
  CUmodule module = nullptr;
  require(GRIDTUNE_DRIVER(cuFuncGetModule, &module, call.function()), "find its module");
#if CUDA_VERSION >= 12050
  if (call.function() != call.handle) {
    GRIDTUNE_DRIVER(cuKernelGetLibrary, &library, reinterpret_cast<CUkernel>(call.handle));
  }
#endif
  const std::lock_guard lock{mutex_};
  if (const auto found = images_.find(library != nullptr ? static_cast<void*>(library) : module);
      found != images_.end()) {
    return found->second.code;
  }
  // A function does not know its library, but each library knows its module.
  for (const auto& [handle, image] : images_) {
    CUkernel kernel = nullptr;  // Asking for a module loads it, so the name is looked up first.
    if (CUmodule own = nullptr;
        library == nullptr && image.is_library &&
        GRIDTUNE_DRIVER(cuLibraryGetKernel, &kernel, static_cast<CUlibrary>(handle),
                        symbol.c_str()) == CUDA_SUCCESS &&
        GRIDTUNE_DRIVER(cuLibraryGetModule, &own, static_cast<CUlibrary>(handle)) == CUDA_SUCCESS &&
        own == module) {
      return image.code;
    }
  }
  return {};
}

CapturedPtx ModuleImages::ptx_of(const LaunchCall& call, const std::string& symbol,
                                 std::string_view cubin) try {
  std::string code = code_of(call, symbol);
  if (!code.empty() && !code.starts_with(fat_binary_magic)) {
    return {std::move(code)};
  }
  const std::uint32_t architecture = current_gpu().value().model.architecture();
  const std::vector<FatBinaryEntry> entries = read_fat_binaries(code).entries;
  ptx::CubinPtx found = ptx::ptx_of_cubin(cubin, entries, ptx::entry_for(entries, architecture));
  const auto module = std::ranges::find_if(
      found.modules, [&](const std::string& text) { return ptx::has_kernel(text, symbol); });
  return module != found.modules.end() ? CapturedPtx{std::move(*module)}
                                       : CapturedPtx{.problem = std::move(found.problem)};
} catch (const Error& error) {
  return {.problem = fmt::format("its PTX cannot be found: {}", error.what())};
}

}  // namespace gridtune::recorder
