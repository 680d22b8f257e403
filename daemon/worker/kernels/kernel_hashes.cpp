#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "client/device_code/declared_steps.hpp"
#include "client/device_code/device_code.hpp"
#include "client/device_code/format_1_hash.hpp"
#include "client/device_code/host_code.hpp"
#include "client/model/add_once.hpp"
#include "client/system/files/mapped_file.hpp"
#include "daemon/worker/kernels/plugin_library.hpp"

namespace gridtune::worker {
namespace {

/// For all calls of a plugin's `declare` together. By default the daemon waits 13 s for the answer.
constexpr std::chrono::seconds declare_time_limit{8};

struct DeclaredKernel {
  const gridtune_plugin_kernel* abi;
  Functions functions;
  std::optional<DeclaredSteps> steps;
};

/// Where a kernel's steps or its device code cannot be found, its hashes cover all that they
/// might be.
class Hasher {
 public:
  Hasher(const ElfImage& library, std::uint64_t base_address,
         const std::vector<DeclaredKernel>& kernels)
      : library_(library), base_address_(base_address), device_(library), format_1_(library) {
    std::set<std::uint64_t> stubs;
    for (const DeclaredKernel& kernel : kernels) {
      const DeclaredSteps steps = kernel.steps.value_or(DeclaredSteps{});
      for (const Functions& functions :
           {kernel.functions, steps.finish, steps.setup, steps.reference}) {
        std::ranges::copy(stubs_of(functions), std::inserter(stubs, stubs.end()));
      }
      if (const char* fingerprint = kernel.abi->fingerprint; is_hash(fingerprint)) {
        fingerprints_.insert(fingerprint);
      }
    }
    std::set<std::string> names = device_.kernels();
    names_ = names_from_symbols(library, stubs, names);
    guesses_ = names_from_registration(library, stubs, names);
    for (const auto& [stub, declared] : names_) {
      for (const std::string& name : declared) {
        names.erase(name);
      }
    }
    undeclared_kernels_ = hash_names(names);
  }

  KernelHashes hashes(const DeclaredKernel& kernel) {
    return {code(kernel), criteria(kernel), format_1_.hash(stubs_of(kernel.functions)),
            format_1_coverage(kernel)};
  }

  /// Of the kernel's instances whose names are known, and that have PTX.
  [[nodiscard]] std::vector<std::string> contradictions_of(const DeclaredKernel& kernel,
                                                           const Contract& contract,
                                                           LaunchInArguments passed) const {
    std::vector<std::string> found;
    const std::uint32_t* threads = kernel.abi->function_threads;
    for (const std::uint64_t stub : stubs_of(kernel.functions)) {
      const std::uint32_t own_threads = threads != nullptr ? *threads++ : 0;
      if (const std::optional<LaunchUse> use = launch_use_of(stub)) {
        std::vector<Dim3> blocks = candidate_blocks(contract, max_block_threads);
        std::erase_if(
            blocks, [=](Dim3 block) { return own_threads != 0 && block.volume() != own_threads; });
        for (const std::string& sentence : contradictions(contract, blocks, *use, passed)) {
          add_once(found, sentence);
        }
      }
    }
    return found;
  }

 private:
  [[nodiscard]] std::optional<LaunchUse> launch_use_of(std::uint64_t stub) const {
    std::optional<LaunchUse> all;
    const auto named = names_.find(stub);
    for (const std::string& name :
         named != names_.end() ? named->second : std::set<std::string>{}) {
      for (const KernelBuild& build : device_.builds(name)) {
        if (build.launch_use) {
          (all ? *all : all.emplace(*build.launch_use)).merge(*build.launch_use);
        }
      }
    }
    return all;
  }

  /// As `gridtune_fingerprint` makes it. It follows comments too.
  static bool is_hash(const char* fingerprint) {
    const std::string_view text = fingerprint != nullptr ? fingerprint : "";
    return text.size() == 16 && text.find_first_not_of("0123456789abcdef") == text.npos;
  }

  [[nodiscard]] std::vector<std::uint64_t> stubs_of(const Functions& functions) const {
    std::vector<std::uint64_t> stubs;
    for (const void* function : functions) {
      stubs.push_back(reinterpret_cast<std::uint64_t>(function) - base_address_);
    }
    return stubs;
  }

  std::uint64_t host_code() {
    if (!host_code_) {
      host_code_ = hash_host_code(library_, fingerprints_);
    }
    return *host_code_;
  }

  [[nodiscard]] std::uint64_t hash_names(const std::set<std::string>& names) const {
    std::multiset<std::uint64_t> hashes;
    for (const std::string& name : names) {
      hashes.insert(device_.hash(name));
    }
    return Digest{}.add_all(hashes).value();
  }

  std::uint64_t hash_stub(std::uint64_t stub) {
    if (const auto named = names_.find(stub); named != names_.end()) {
      return hash_names(named->second);
    }
    // A guess may be wrong, so it only notices that another of the kernels is now declared.
    if (const auto guessed = guesses_.find(stub); guessed != guesses_.end()) {
      return Digest{}.add(hash_names(guessed->second), device_.hash_of_all_kernels()).value();
    }
    if (Dl_info owner{};
        ::dladdr(reinterpret_cast<const void*>(base_address_ + stub), &owner) != 0 &&
        reinterpret_cast<std::uint64_t>(owner.dli_fbase) != base_address_) {
      return hash_in_other_library(owner);
    }
    return Digest{}.add(device_.hash_of_everything(), host_code()).value();
  }

  /// With a shared CUDA runtime, a kernel may be in a library that the plugin links.
  std::uint64_t hash_in_other_library(const Dl_info& owner) {
    const auto [library, is_new] = other_libraries_.try_emplace(owner.dli_fbase);
    if (is_new) {
      const DeviceCode code{ElfImage{MappedFile{owner.dli_fname}.bytes()}};
      library->second =
          code.kernels().empty() ? code.hash_of_everything() : code.hash_of_all_kernels();
    }
    return Digest{}
        .add(library->second, source_name(owner.dli_sname != nullptr ? owner.dli_sname : ""))
        .value();
  }

  void add_functions(Digest& digest, const Functions& functions) {
    digest.add(functions.size());
    for (const std::uint64_t stub : stubs_of(functions)) {
      digest.add(hash_stub(stub));
    }
  }

  std::uint64_t code(const DeclaredKernel& kernel) {
    // Sorted, since the order in which instances are listed means nothing.
    std::multiset<std::uint64_t> instances;
    const std::uint32_t* threads = kernel.abi->function_threads;
    for (const std::uint64_t stub : stubs_of(kernel.functions)) {
      instances.insert(Digest{}.add(threads != nullptr ? *threads++ : 0, hash_stub(stub)).value());
    }
    Digest digest;
    digest.add_all(instances);
    if (kernel.steps) {
      add_functions(digest, kernel.steps->finish);
    } else {
      digest.add(device_.hash_of_all_kernels());
    }
    return digest.value();
  }

  [[nodiscard]] std::uint32_t format_1_coverage(const DeclaredKernel& kernel) const {
    if (!kernel.steps || !kernel.steps->finish.empty()) {
      return 0;
    }
    std::uint32_t coverage = UINT32_MAX;
    for (const std::uint64_t stub : stubs_of(kernel.functions)) {
      const auto named = names_.find(stub);
      if (named == names_.end() && !guesses_.contains(stub)) {
        return 0;
      }
      // A guess may be wrong, so in a stripped library every kernel must be covered.
      for (const std::string& name : named != names_.end() ? named->second : device_.kernels()) {
        coverage &= format_1_.coverage(device_.builds(name));
      }
    }
    return coverage;
  }

  std::uint64_t criteria(const DeclaredKernel& kernel) {
    const gridtune_plugin_kernel& abi = *kernel.abi;
    Digest digest;
    digest.add(std::bit_cast<std::uint64_t>(abi.relative_tolerance),
               std::bit_cast<std::uint64_t>(abi.absolute_tolerance), abi.check != nullptr);
    if (abi.check != nullptr) {
      // It may call any host code, and that may launch kernels of its own.
      digest.add(host_code(), undeclared_kernels_);
    }
    if (!kernel.steps) {
      return digest.add(host_code()).value();
    }
    digest.add(kernel.steps->buffers);
    const DeclaredSteps& steps = *kernel.steps;
    if (!steps.reference.empty()) {
      add_functions(digest, steps.reference);
    }
    if (!steps.reference.empty() || !steps.finish.empty()) {
      digest.add(steps.step_values ? *steps.step_values : host_code());
    }
    return digest.value();
  }

  const ElfImage& library_;
  std::uint64_t base_address_;
  DeviceCode device_;
  Format1Hash format_1_;
  std::set<std::string> fingerprints_;
  StubNames names_;
  StubNames guesses_;
  std::uint64_t undeclared_kernels_ = 0;
  std::optional<std::uint64_t> host_code_;
  std::map<const void*, std::uint64_t> other_libraries_;
};

}  // namespace

std::vector<KernelHashes> hash_kernels(const ElfImage& library, std::uint64_t base_address,
                                       std::span<const gridtune_plugin_kernel* const> kernels,
                                       std::span<const KernelSpec> specs) {
  const auto deadline = std::chrono::steady_clock::now() + declare_time_limit;
  std::vector<DeclaredKernel> declared;
  declared.reserve(kernels.size());
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const gridtune_plugin_kernel& abi = *kernels[i];
    declared.push_back({&abi, Functions(abi.functions, abi.functions + abi.function_count),
                        declared_steps(abi, specs[i], deadline)});
  }
  Hasher hasher{library, base_address, declared};
  std::vector<KernelHashes> hashes;
  hashes.reserve(declared.size());
  for (std::size_t i = 0; i < declared.size(); ++i) {
    hashes.push_back(hasher.hashes(declared[i]));
    // Looking at the arguments costs a process, so it is done only where they might matter.
    if (const Contract& contract = specs[i].contract;
        !hasher.contradictions_of(declared[i], contract, {}).empty()) {
      hashes.back().contradictions = hasher.contradictions_of(
          declared[i], contract, launch_in_arguments(*kernels[i], specs[i], deadline));
    }
  }
  return hashes;
}

}  // namespace gridtune::worker
