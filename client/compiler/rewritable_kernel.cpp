#include "client/compiler/rewritable_kernel.hpp"

#include <filesystem>
#include <future>

#include "client/compiler/machine_code.hpp"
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

RewritableKernel::RewritableKernel(std::string ptx, const std::string& symbol,
                                   std::uint32_t architecture, CubinCache cache,
                                   std::string_view own_cubin)
    : text_(!ptx.empty() ? std::move(ptx) : throw Error("it has no PTX")),
      module_(ptx::read_module(text_)),
      kernel_(module_.function(symbol)),
      architecture_(architecture),
      cache_(std::move(cache)) {
  if (kernel_ == nullptr || !kernel_->is_kernel || !kernel_->has_body) {
    throw Error("it is not in its PTX");
  }
  if (ptxas_path().empty()) {
    obstacle_ = "there is no ptxas; add the toolkit's bin folder to the daemon's PATH";
  } else if (ptx::is_rewritable(module_, *kernel_) && ptx::may_fuse({module_, *kernel_})) {
    try {
      fusion_ = find_fusion(own_cubin);
      obstacle_ =
          fusion_ ? "" : "its rounding is left to the assembler, and a rewrite might change it";
    } catch (const Error& error) {
      obstacle_ = error.what();
    }
  }
}

/// A guess is right if it assembles to the machine code that the original does. The user's own
/// build may still have been told to fuse nothing, or come from another assembler.
std::optional<ptx::Fusion> RewritableKernel::find_fusion(std::string_view own_cubin) const {
  using ptx::Fusion;
  const auto cubin_of = [this](const ptx::Excerpt& excerpt) {
    return assemble(ptx::write_module(excerpt)).cubin;
  };
  const auto is_like_own = [&](const std::string& cubin) {
    return own_cubin.empty() || has_same_arithmetic(own_cubin, cubin, std::string{kernel_->name});
  };
  const auto original = std::async([&] { return cubin_of({module_, *kernel_}); }).share();
  for (const Fusion guess : {Fusion::across_blocks, Fusion::within_blocks, Fusion::never}) {
    ptx::Excerpt pinned{module_, *kernel_};
    const bool fuses = ptx::pin_rounding(pinned, guess);
    const std::string cubin = cubin_of(pinned);
    if (guess == Fusion::never
            ? !own_cubin.empty() && is_like_own(cubin)
            : has_same_code(cubin, original.get()) && (!fuses || is_like_own(cubin))) {
      return guess;
    }
  }
  return std::nullopt;
}

RewriteOffer RewritableKernel::offer() const {
  return obstacle_.empty() ? ptx::offer_rewrites(module_, *kernel_) : RewriteOffer{obstacle_};
}

Binary RewritableKernel::compile(const Rewrite& rewrite) const {
  return obstacle_.empty() ? assemble(ptx::rewritten_ptx(module_, *kernel_, rewrite, fusion_))
                           : throw Error("{}", obstacle_);
}

Binary RewritableKernel::assemble(std::string ptx) const {
  Binary binary{.symbol = std::string{kernel_->name}, .ptx = std::move(ptx)};
  const std::string ptxas = ptxas_path();
  const std::string target =
      options_for(Tool::ptx_linker, {fmt::format("-arch={}", module_.target)}, architecture_)
          .back();
  const std::uint64_t key = hash_bytes(stamp_of(ptxas) + target, hash_bytes(binary.ptx));
  if (std::optional<Binary> known = cache_.find(key)) {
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
  cache_.keep(key, binary);
  return binary;
}

}  // namespace gridtune
