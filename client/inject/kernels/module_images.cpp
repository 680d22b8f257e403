#include "client/inject/kernels/module_images.hpp"

#include <elf.h>
#include <fatbinary_section.h>
#include <link.h>

#include <algorithm>
#include <cstring>

#include "client/cuda/driver.hpp"
#include "client/inject/kernels/own_calls.hpp"
#include "client/ptx/syntax/reader.hpp"
#include "client/system/files/whole_file.hpp"

namespace gridtune::inject {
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

/// A cubin ends with one of its two tables of headers.
std::string_view cubin_at(const void* image) {
  Elf64_Ehdr header{};
  std::memcpy(&header, image, sizeof header);
  return {static_cast<const char*>(image),
          std::max(header.e_shoff + (std::size_t{header.e_shnum} * header.e_shentsize),
                   header.e_phoff + (std::size_t{header.e_phnum} * header.e_phentsize))};
}

/// Whether the bytes are a read-only part of the program or of a library that is loaded.
bool is_constant(std::string_view bytes) {
  const auto holds = [](dl_phdr_info* object, std::size_t /*size*/, void* address) {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - object->dlpi_addr;
    return static_cast<int>(std::ranges::any_of(
        std::span{object->dlpi_phdr, object->dlpi_phnum}, [offset](const auto& segment) {
          return segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0 &&
                 offset - segment.p_vaddr < segment.p_memsz;
        }));
  };
  return ::dl_iterate_phdr(holds, const_cast<char*>(bytes.data())) != 0;
}

std::shared_ptr<const KernelCode> code_lacking(std::string problem) {
  const auto code = std::make_shared<KernelCode>();
  code->problem = std::move(problem);
  return code;
}

std::shared_ptr<const KernelCode> proved_code(const std::shared_ptr<PtxModule>& module,
                                              int compiled_from, const std::string& symbol) {
  const auto code = std::make_shared<KernelCode>();
  try {
    if (!module->read) {
      module->read = ptx::read_module(module->text);
    }
    // CUDA_FORCE_PTX_JIT makes the driver take other code than it usually would.
    const std::string_view target = module->read->target;
    if (target.substr(0, target.find_first_of("af")) != fmt::format("sm_{}", compiled_from)) {
      return code_lacking(
          fmt::format("its PTX is for {}, but its machine code was compiled from compute_{}",
                      target, compiled_from));
    }
    code->module = module;
    code->reach.emplace(code->proved.emplace(*module->read, symbol));
  } catch (const Error& error) {
    code->proved.reset();
    code->problem = fmt::format("its PTX cannot be read: {}", error.what());
  }
  return code;
}

}  // namespace

void ModuleImages::note_image(void* handle, bool is_library, const void* image) {
  const auto kept = std::make_shared<Image>();
  kept->context_id = is_library ? std::nullopt : std::optional{current_context_id()};
  kept->parts = fat_binaries_at(image);
  if (kept->parts.empty()) {
    kept->parts = {std::memcmp(image, ELFMAG, SELFMAG) == 0 ? cubin_at(image)
                                                            : static_cast<const char*>(image)};
  }
  for (std::string_view& part : kept->parts) {
    part = is_constant(part) ? part : kept->copies.emplace_back(part);
  }
  const std::lock_guard lock{mutex_};
  images_[handle] = kept;
}

void ModuleImages::note_file(void* handle, bool is_library, const char* path) {
  note_image(handle, is_library, OpenFile{path}.read(max_unpacked_bytes).c_str());
}

void ModuleImages::forget(void* handle) {
  const std::lock_guard lock{mutex_};
  images_.erase(handle);
}

std::shared_ptr<ModuleImages::Image> ModuleImages::image_of(const LaunchCall& call,
                                                            const std::string& symbol) {
  CUlibrary library = nullptr;
  CUmodule module = nullptr;
  require(GRIDTUNE_DRIVER(cuFuncGetModule, &module, call.function()), "find its module");
#if CUDA_VERSION >= 12050
  if (call.function() != call.handle) {
    GRIDTUNE_DRIVER(cuKernelGetLibrary, &library, reinterpret_cast<CUkernel>(call.handle));
  }
#endif
  const unsigned long long context_id = current_context_id();
  std::unique_lock lock{mutex_};
  if (const auto found = images_.find(library != nullptr ? static_cast<void*>(library) : module);
      found != images_.end() && found->second->context_id.value_or(context_id) == context_id) {
    return found->second;
  }
  const auto all = images_;
  lock.unlock();
  // A function does not know its library, but each library knows its module.
  for (const auto& [handle, image] : all) {
    CUkernel kernel = nullptr;  // Asking for a module loads it, so the name is looked up first.
    if (CUmodule own = nullptr;
        library == nullptr && !image->context_id &&
        GRIDTUNE_DRIVER(cuLibraryGetKernel, &kernel, static_cast<CUlibrary>(handle),
                        symbol.c_str()) == CUDA_SUCCESS &&
        GRIDTUNE_DRIVER(cuLibraryGetModule, &own, static_cast<CUlibrary>(handle)) == CUDA_SUCCESS &&
        own == module) {
      return image;
    }
  }
  return nullptr;
}

ptx::CubinPtx ModuleImages::ptx_in(const Image& image, unsigned architecture) {
  std::vector<FatBinaryEntry> entries;
  for (const std::string_view part : image.parts) {
    const auto is_its_copy = [part](const std::string& copy) { return copy.data() == part.data(); };
    if (std::ranges::none_of(image.copies, is_its_copy) && !is_constant(part)) {
      throw Error("the library that held it has been closed");
    }
    if (!part.starts_with(fat_binary_magic)) {
      return part.starts_with(ELFMAG) ? ptx::ptx_of_cubin(part, {}, nullptr)
                                      : ptx::CubinPtx{{std::string{part}}};
    }
    std::ranges::move(read_fat_binaries(part).entries, std::back_inserter(entries));
  }
  const FatBinaryEntry* loaded = ptx::entry_for(entries, architecture);
  if (loaded == nullptr) {
    throw Error("its binary has no code for this GPU that gridtune can read");
  }
  return ptx::ptx_of_cubin(loaded->kind == CodeKind::cubin ? unpack(*loaded) : "", entries, loaded);
}

std::shared_ptr<const KernelCode> ModuleImages::code_of(const LaunchCall& call,
                                                        const std::string& symbol) try {
  const std::optional<Gpu> gpu = current_gpu();
  const std::shared_ptr<Image> image = gpu ? image_of(call, symbol) : nullptr;
  if (image == nullptr) {
    throw Error("gridtune did not see its module being loaded");
  }
  const unsigned architecture = gpu->model.architecture();
  int compiled_from = 0;
  GRIDTUNE_DRIVER(cuFuncGetAttribute, &compiled_from, CU_FUNC_ATTRIBUTE_PTX_VERSION,
                  call.function());
  const std::lock_guard lock{image->mutex};
  if (!image->by_architecture.contains(architecture)) {
    ptx::CubinPtx found = ptx_in(*image, architecture);
    OnArchitecture& made =
        image->by_architecture[architecture] = {.problem = std::move(found.problem)};
    for (std::string& text : found.modules) {
      made.modules.push_back(std::make_shared<PtxModule>(std::move(text)));
    }
  }
  OnArchitecture& known = image->by_architecture.at(architecture);
  std::shared_ptr<const KernelCode>& code = known.kernels[symbol];
  if (!code) {
    const auto module = std::ranges::find_if(
        known.modules, [&](const auto& each) { return ptx::has_kernel(each->text, symbol); });
    code = module != known.modules.end() ? proved_code(*module, compiled_from, symbol)
                                         : code_lacking(known.problem);
  }
  return code;
} catch (const Error& error) {
  return code_lacking(fmt::format("its PTX cannot be found: {}", error.what()));
}

}  // namespace gridtune::inject
