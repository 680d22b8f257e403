#include "daemon/worker/cuda/manifest_plugin.hpp"

#include <algorithm>
#include <map>

#include <gridtune/plan.hpp>

#include "client/compiler/compiler.hpp"
#include "client/cuda/driver.hpp"
#include "client/device_code/code_graph.hpp"
#include "client/formats/manifest/contents.hpp"
#include "client/model/keys/hash.hpp"
#include "client/model/text.hpp"
#include "client/ptx/syntax/reader.hpp"
#include "daemon/worker/cuda/module.hpp"
#include "daemon/worker/kernels/kernel_spec.hpp"

namespace gridtune::worker {
namespace {

constexpr std::uint64_t most_cache_bytes = std::uint64_t{1} << 30U;
constexpr std::size_t most_loaded_variants = 512;
/// Where there is no GPU to ask, a source is checked for this one.
constexpr std::uint32_t usual_architecture = 90;
constexpr std::uint32_t reference_scratch_ids = 128;

/// Turns a manifest's arguments into bytes for one launch, and declares their buffers.
class ArgumentPacker {
 public:
  ArgumentPacker(const Package& package, HostValues& host_values, Declarer& declarer,
                 Value::List values, bool is_reference)
      : package_(package),
        host_values_(host_values),
        declarer_(declarer),
        values_(std::move(values)),
        is_reference_(is_reference) {}

  std::vector<std::string> arguments() {
    std::vector<std::string> packed;
    packed.reserve(package_.manifest().arguments.size());
    for (const Argument& argument : package_.manifest().arguments) {
      packed.push_back(bytes_of(argument));
    }
    return packed;
  }

  std::string_view contents_of(const Argument& buffer) {
    return host_values_.of(buffer, buffer.fill, values_);
  }

 private:
  std::string bytes_of(const Argument& argument) {
    std::string bytes;
    for (const Argument& field : argument.fields) {
      const std::size_t alignment = field.passed_alignment();
      bytes.resize((bytes.size() + alignment - 1) / alignment * alignment);
      bytes += bytes_of(field);
    }
    if (argument.role) {
      const std::uint64_t address = declare(argument);
      bytes.assign(reinterpret_cast<const char*>(&address), sizeof address);
    }
    bytes.resize(argument.passed_type().bytes);
    for (std::size_t lane = 0; lane < argument.lanes.size(); ++lane) {
      store_element(argument.type, argument.lanes[lane], values_,
                    &bytes[lane * argument.type.scalar_bytes]);
    }
    return bytes;
  }

  /// The device fills from a double, which would make INT64_MAX negative.
  [[nodiscard]] bool is_too_wide_for_device(const Argument& argument) const {
    const std::optional<Expression>& constant = argument.fill.formula;
    if (!constant || argument.type.is_real()) {
      return false;
    }
    const Value value = constant->evaluate(values_);
    return value.is_whole() && static_cast<__int128_t>(value.real()) != value.whole();
  }

  std::uint64_t declare(const Argument& argument) {
    BufferSpec buffer;
    buffer.id = next_id_++ +
                (is_reference_ && argument.role == GRIDTUNE_SCRATCH ? reference_scratch_ids : 0);
    buffer.name = argument.name;
    buffer.type = argument.type.scalar;
    buffer.role = argument.role.value();
    buffer.count = length_of(package_, argument, values_) * argument.type.lanes;
    buffer.alignment = argument.alignment;
    buffer.restore_each_launch = argument.restored;
    choose_fill(argument, buffer);
    if (argument.expected) {
      buffer.expected = host_values_.of(argument, *argument.expected, values_);
    }
    return declarer_.add_buffer(buffer);
  }

  /// A buffer is filled on the device where that is possible, and otherwise from the host.
  void choose_fill(const Argument& argument, BufferSpec& buffer) {
    const Contents& fill = argument.fill;
    const bool is_also_constant =
        std::ranges::count(package_.manifest().constants, argument.name, &Argument::name) != 0;
    if (is_also_constant || !fill.file.empty() ||
        (fill.formula && fill.formula->uses(values_.size() - 1)) ||
        is_too_wide_for_device(argument)) {
      if (argument.role == GRIDTUNE_SCRATCH) {
        throw Error("{}: scratch takes a constant of up to 2^53, or a range; make it inout",
                    fill.place);
      }
      buffer.contents = contents_of(argument);
    } else if (fill.formula) {
      std::array<char, sizeof(double)> checked{};
      store_element(argument.type, *fill.formula, values_, checked.data());
      buffer.fill = GRIDTUNE_FILL_CONSTANT;
      buffer.low = fill.formula->real(values_);
    } else if (fill.range) {
      buffer.fill = GRIDTUNE_FILL_UNIFORM;
      std::tie(buffer.low, buffer.high) = range_of(argument.type, *fill.range, values_);
    }
  }

  const Package& package_;
  HostValues& host_values_;
  Declarer& declarer_;
  Value::List values_;
  bool is_reference_;
  std::uint32_t next_id_ = 0;
};

class VariantKernel final : public Kernel {
 public:
  /// `reference` is null for the reference itself.
  VariantKernel(const Package& package, HostValues& host_values, KernelSpec spec,
                Configuration configuration, Binary binary, const VariantKernel* reference,
                const DeviceModel& device)
      : Kernel(std::move(spec)),
        binary_(std::move(binary)),
        module_(binary_.cubin),
        function_(module_.function(binary_.symbol)),
        package_(package),
        host_values_(host_values),
        configuration_(std::move(configuration)),
        reference_(reference),
        limits_{device.sm_count, describe_function(function_).value().max_threads, UINT32_MAX - 1} {
    const Manifest& manifest = package.manifest();
    check_arguments(manifest, parameter_sizes(function_));
    variant_ = {values_of(manifest.parameters, configuration_), this->spec().contract,
                hash_text(hash_bytes(binary_.cubin))};
    std::ranges::transform(manifest.arguments, std::back_inserter(variant_.arguments),
                           &Argument::passed_type);
  }

  [[nodiscard]] const std::string& cubin() const { return binary_.cubin; }
  [[nodiscard]] std::optional<Variant> variant() const override { return variant_; }
  [[nodiscard]] std::vector<Instance> instances() const override { return {{function_}}; }
  [[nodiscard]] DeclaredTolerance tolerance() const override {
    return {package_.manifest().relative_tolerance, package_.manifest().absolute_tolerance};
  }
  [[nodiscard]] HostFilledVariables variables(const std::string& /*symbol*/) const override {
    return binary_.variables;
  }

  void declare(Declarer& declarer, const Size& size, const Launch& launch) const override {
    add(declarer, GRIDTUNE_PHASE_MAIN, size, launch);
    if (reference_ != nullptr) {
      reference_->add(declarer, GRIDTUNE_PHASE_REFERENCE, size, reference_->default_launch(size));
    }
  }

 private:
  void add(Declarer& declarer, gridtune_phase phase, const Size& size, const Launch& launch) const {
    const Manifest& manifest = package_.manifest();
    ArgumentPacker packer{package_, host_values_, declarer,
                          manifest.values(configuration_, size, launch),
                          phase == GRIDTUNE_PHASE_REFERENCE};
    for (const Argument& constant : manifest.constants) {
      if (const auto variable = find_variable(constant.name)) {
        declarer.set_variable(*variable, packer.contents_of(constant));
      } else if (manifest.parameters.empty()) {  // Otherwise only some variants may have it.
        throw Error("{}: the kernel's module has no variable \"{}\"", constant.place,
                    constant.name);
      }
    }
    const std::vector<std::string> packed = packer.arguments();
    declarer.add_step(phase, function_, launch,
                      std::vector<std::string_view>{packed.begin(), packed.end()});
  }

  /// A variable in a namespace has a mangled symbol, so it is also found by its own name, if no
  /// other that the kernel needs has the same.
  [[nodiscard]] std::optional<Variable> find_variable(const std::string& name) const {
    if (const auto found = module_.variable(name)) {
      return found;
    }
    const auto matches = [&](const HostFilledVariable& each) {
      return ("::" + source_name(each.symbol)).ends_with("::" + name);
    };
    return std::ranges::count_if(binary_.variables, matches) == 1
               ? module_.variable(std::ranges::find_if(binary_.variables, matches)->symbol)
               : std::nullopt;
  }

  [[nodiscard]] Launch default_launch(const Size& size) const {
    const auto policy = default_policy(spec().contract, limits_.max_threads);
    Launch launch;
    const Refusal refusal = policy ? Plan{spec().contract, *policy, limits_}.launch(size, launch)
                                   : Refusal::too_many_threads;
    if (refusal != Refusal::none) {
      throw Error("the default variant cannot launch at {}: {}", to_text(size), describe(refusal));
    }
    return launch;
  }

  Binary binary_;
  Module module_;
  CUfunction function_;
  const Package& package_;
  HostValues& host_values_;
  Configuration configuration_;
  const VariantKernel* reference_;
  Limits limits_;
  Variant variant_;
};

/// Whether a value among `arguments` uses one of the launch's names that begin with `prefix`.
bool uses_launch_name(const Manifest& manifest, const std::vector<Argument>& arguments,
                      std::string_view prefix) {
  const std::vector<std::string> names = manifest.names(Scope::launch);
  const auto uses = [&](const Expression& lane) {
    for (auto slot = manifest.parameters.size() + manifest.axes.size(); slot < names.size();
         ++slot) {
      if (names[slot].starts_with(prefix) && lane.uses(slot)) {
        return true;
      }
    }
    return false;
  };
  return std::ranges::any_of(arguments, [&](const Argument& argument) {
    return std::ranges::any_of(argument.lanes, uses) ||
           uses_launch_name(manifest, argument.fields, prefix);
  });
}

/// There are none where there is no PTX that can be read.
std::vector<std::string> contradictions_in(const Binary& binary, const Manifest& manifest,
                                           const Contract& contract) try {
  const ptx::Module module = ptx::read_module(binary.ptx);
  const ptx::Function* kernel = module.function(binary.symbol);
  if (kernel == nullptr) {
    return {};
  }
  return contradictions(contract, candidate_blocks(contract, max_block_threads),
                        launch_use(module, *kernel),
                        {uses_launch_name(manifest, manifest.arguments, "grid_"),
                         uses_launch_name(manifest, manifest.arguments, "block_")});
} catch (const Error&) {
  return {};
}

class ManifestPlugin final : public Plugin {
 public:
  explicit ManifestPlugin(const std::string& path)
      : Plugin(path), package_(bytes()), host_values_(package_) {
    KernelSpec spec = package_.spec();
    check_kernel_spec(spec);
    add(std::move(spec));
  }

  void inspect(const WorkerRequest& request) override {
    package_.archive().verify();
    const CubinCache cache{request.cache};
    cache.trim(most_cache_bytes);
    const std::vector<Gpu> gpus = list_gpus().gpus;
    const Binary binary =
        compile(package_, package_.manifest().reference,
                gpus.empty() ? usual_architecture : gpus.front().model.architecture(), cache);
    if (binary.parameter_bytes) {
      check_arguments(package_.manifest(), *binary.parameter_bytes);
    }
    KernelSpec& spec = spec_at(0);
    spec.contradictions = contradictions_in(binary, package_.manifest(), spec.contract);
  }

  const Kernel& kernel(std::size_t /*index*/, const WorkerRequest& request,
                       const DeviceModel& device) override {
    return variant(configuration(request), request.cache, device);
  }

  std::string cubin(const WorkerRequest& request) override {
    if (const auto loaded = variants_.find(configuration(request)); loaded != variants_.end()) {
      return loaded->second.cubin();
    }
    return compile(package_, configuration(request), request.architecture,
                   CubinCache{request.cache})
        .cubin;
  }

  KernelPtx ptx(const WorkerRequest& request) override {
    Binary binary =
        compile(package_, configuration(request), request.architecture, CubinCache{request.cache});
    return {std::move(binary.ptx), std::move(binary.symbol), std::move(binary.cubin)};
  }

  [[nodiscard]] bool should_unload() const override {
    return variants_.size() > most_loaded_variants;
  }
  void unload() override { variants_.clear(); }

 private:
  [[nodiscard]] Configuration configuration(const WorkerRequest& request) const {
    const Manifest& manifest = package_.manifest();
    const auto named = request.parameters.empty()
                           ? manifest.reference
                           : configuration_of(manifest.parameters, request.parameters);
    if (!named) {
      throw Error("{} has no variant {}", manifest.name, to_text(request.parameters));
    }
    return *named;
  }

  const VariantKernel& variant(const Configuration& configuration, const std::string& cache,
                               const DeviceModel& device) {
    if (const auto known = variants_.find(configuration); known != variants_.end()) {
      return known->second;
    }
    const Manifest& manifest = package_.manifest();
    const VariantKernel* reference =
        configuration != manifest.reference ? &variant(manifest.reference, cache, device) : nullptr;
    KernelSpec spec = specs().front();
    spec.contract = manifest.contract(configuration);
    Binary binary = compile(package_, configuration, device.architecture(), CubinCache{cache});
    return variants_
        .try_emplace(configuration, package_, host_values_, std::move(spec), configuration,
                     std::move(binary), reference, device)
        .first->second;
  }

  Package package_;
  HostValues host_values_;
  std::map<Configuration, VariantKernel> variants_;
};

}  // namespace

std::unique_ptr<Plugin> load_manifest_plugin(const std::string& path) {
  return std::make_unique<ManifestPlugin>(path);
}

}  // namespace gridtune::worker
