#include "client/compiler/rewritable_kernel.hpp"

#include <filesystem>

#include "client/compiler/tool_options.hpp"
#include "client/cuda/nvcc/nvcc.hpp"
#include "client/cuda/toolkit/toolkit_folders.hpp"
#include "client/model/error.hpp"
#include "client/model/keys/hash.hpp"
#include "client/ptx/rewrite/rewriter.hpp"
#include "client/ptx/syntax/reader.hpp"
#include "client/system/files/scratch_directory.hpp"
#include "client/system/files/whole_file.hpp"

namespace gridtune {
namespace {

/// nvJitLink would assemble for separate linking, in which every division is a slower call.
std::string ptxas_path() { return toolkit_program("ptxas", toolkit_program_folders()); }

}  // namespace

RewritableKernel::RewritableKernel(std::string ptx, const std::string& symbol)
    : text_(!ptx.empty() ? std::move(ptx) : throw Error("it has no PTX")),
      module_(ptx::read_module(text_)),
      kernel_(module_.function(symbol)) {
  if (kernel_ == nullptr || !kernel_->is_kernel || !kernel_->has_body) {
    throw Error("it is not in its PTX");
  }
}

RewriteOffer RewritableKernel::offer() const {
  return ptxas_path().empty()
             ? RewriteOffer{"there is no ptxas; add the toolkit's bin folder to the daemon's PATH"}
             : ptx::offer_rewrites(module_, *kernel_);
}

Binary RewritableKernel::compile(const Rewrite& rewrite, std::uint32_t architecture,
                                 const CubinCache& cache) const {
  Binary binary{.symbol = std::string{kernel_->name},
                .ptx = ptx::rewritten_ptx(module_, *kernel_, rewrite)};
  const std::string ptxas = ptxas_path();
  const std::string target =
      options_for(Tool::ptx_linker, {fmt::format("-arch={}", module_.target)}, architecture).back();
  const std::uint64_t key = hash_bytes(stamp_of(ptxas) + target, hash_bytes(binary.ptx));
  if (std::optional<Binary> known = cache.find(key)) {
    return std::move(*known);
  }
  const ScratchDirectory scratch{std::filesystem::temp_directory_path(), "gridtune-ptxas"};
  replace_file(scratch.path() + "/kernel.ptx", binary.ptx);
  const ProgramRun run =
      run_toolkit_program({ptxas, target, "kernel.ptx", "-o", "kernel.cubin"}, scratch.path());
  if (!run.succeeded) {
    throw Error("{}", compiler_errors(run.log));
  }
  binary.cubin = OpenFile{scratch.path() + "/kernel.cubin"}.read(SIZE_MAX);
  cache.keep(key, binary);
  return binary;
}

}  // namespace gridtune
