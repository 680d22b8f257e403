#include "daemon/worker/kernels/abi_kernel.hpp"

#include <exception>

#include "client/model/text.hpp"
#include "daemon/worker/kernels/failure.hpp"

namespace gridtune::worker {
namespace {

/// No exception may pass through a plugin, so the first one is kept until the plugin returns.
class DeferredException {
 public:
  /// Does nothing once a call has failed.
  template <class Call>
  void run(Call call) noexcept {
    try {
      if (!first_) {
        call();
      }
    } catch (...) {
      first_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (first_) {
      std::rethrow_exception(first_);
    }
  }

 private:
  std::exception_ptr first_;
};

template <class Struct>
const Struct& whole(const Struct* declared) {
  if (declared == nullptr || declared->struct_size < sizeof(Struct)) {
    throw Error(
        "the plugin passes a buffer or step that is null or whose struct_size is too small");
  }
  return *declared;
}

BufferSpec buffer_spec(const gridtune_buffer& buffer) {
  const bool named = buffer.name != nullptr && *buffer.name != '\0';
  std::string name = named ? buffer.name : fmt::format("buffer {}", buffer.id);
  if (buffer.type > GRIDTUNE_F8_E5M2 || buffer.role > GRIDTUNE_SCRATCH ||
      buffer.fill > GRIDTUNE_FILL_HOST) {
    throw Error("the plugin's buffer \"{}\" has an unknown type, role or fill", printable(name));
  }
  BufferSpec spec{.id = buffer.id,
                  .name = std::move(name),
                  .type = static_cast<gridtune_type>(buffer.type),
                  .role = static_cast<gridtune_role>(buffer.role),
                  .count = buffer.count,
                  .alignment = buffer.alignment,
                  .fill = static_cast<gridtune_fill>(buffer.fill),
                  .low = buffer.low,
                  .high = buffer.high,
                  .restore_each_launch = buffer.restore_each_launch != 0};
  if (buffer.generate != nullptr) {
    spec.generate = [&buffer](void* values) { buffer.generate(buffer.generate_context, values); };
  }
  return spec;
}

/// The worker's side of `gridtune_results`.
struct ResultCallbacks {
  const Kernel::BufferReader& read;
  DeferredException failure;

  static const void* on_read(void* self, const char* name, int after, std::uint64_t* bytes) {
    auto& results = *static_cast<ResultCallbacks*>(self);
    std::optional<std::string_view> copy;
    results.failure.run([&] { copy = results.read(name != nullptr ? name : "", after != 0); });
    if (copy && bytes != nullptr) {
      *bytes = copy->size();
    }
    return copy ? copy->data() : nullptr;
  }
};

}  // namespace

/// The worker's side of `gridtune_host`.
struct AbiKernel::HostCallbacks {
  const AbiKernel& kernel;
  Declarer& declarer;
  DeferredException failure;

  static std::uint64_t on_buffer(void* self, const gridtune_buffer* buffer) {
    auto& host = *static_cast<HostCallbacks*>(self);
    std::uint64_t address = 0;
    host.failure.run([&] { address = host.declarer.add_buffer(buffer_spec(whole(buffer))); });
    return address;
  }

  static void on_constant(void* self, const void* symbol, const void* bytes, std::uint64_t size) {
    auto& host = *static_cast<HostCallbacks*>(self);
    host.failure.run([&] {
      host.declarer.set_variable(host.kernel.variable_at(symbol),
                                 {static_cast<const char*>(bytes), size});
    });
  }

  static void on_step(void* self, const gridtune_step* step) {
    auto& host = *static_cast<HostCallbacks*>(self);
    host.failure.run([&] { host.add(whole(step)); });
  }

  void add(const gridtune_step& step) {
    const Launch launch = Launch::from_c(step.launch);
    if (step.phase != GRIDTUNE_PHASE_MAIN && launch.empty()) {
      return;
    }
    if (step.phase > GRIDTUNE_PHASE_REFERENCE) {
      throw Error("the plugin declares a step of the unknown phase {}", step.phase);
    }
    std::vector<std::string_view> arguments(step.argument_count);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      arguments[i] = {static_cast<const char*>(step.arguments[i]), step.argument_sizes[i]};
    }
    declarer.add_step(static_cast<gridtune_phase>(step.phase), kernel.function_at(step.function),
                      launch, arguments);
  }
};

std::vector<Kernel::Instance> AbiKernel::instances() const {
  std::vector<Instance> all(abi_.function_count);
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i] = {function_at(abi_.functions[i]),
              abi_.function_threads != nullptr ? abi_.function_threads[i] : 0};
  }
  return all;
}

void AbiKernel::declare(Declarer& declarer, const Size& size, const Launch& launch) const {
  HostCallbacks callbacks{*this, declarer};
  const gridtune_host host{sizeof(gridtune_host), &callbacks, &HostCallbacks::on_buffer,
                           &HostCallbacks::on_constant, &HostCallbacks::on_step};
  const gridtune_launch plain = launch.to_c();
  const char* refusal = abi_.declare(abi_.self, &size, &plain, &host);
  callbacks.failure.rethrow();
  if (refusal != nullptr) {
    throw Rejection("{}", printable(refusal));
  }
}

std::optional<std::string> AbiKernel::check(const Size& size, const Launch& launch,
                                            const BufferReader& read) const {
  ResultCallbacks callbacks{read};
  const gridtune_results results{sizeof(gridtune_results), &callbacks, &ResultCallbacks::on_read};
  const gridtune_launch plain = launch.to_c();
  const char* objection = abi_.check(abi_.self, &size, &plain, &results);
  callbacks.failure.rethrow();
  return objection != nullptr ? std::optional{printable(objection)} : std::nullopt;
}

CUfunction AbiKernel::function_at(const void* host_address) const {
  CUfunction& function = functions_[host_address];
  if (void* found = nullptr; function == nullptr) {
    if (const char* problem = plugin_.find_function(host_address, &found)) {
      throw Error("cannot load the device code of \"{}\": {}; is its plugin built for this GPU?",
                  printable(spec().name), printable(problem));
    }
    function = static_cast<CUfunction>(found);
  }
  return function;
}

Variable AbiKernel::variable_at(const void* host_address) const {
  Variable variable;
  if (const char* problem = plugin_.find_symbol(host_address, &variable.address, &variable.bytes)) {
    throw Error("cannot find a __constant__ or __device__ variable: {}", printable(problem));
  }
  return variable;
}

}  // namespace gridtune::worker
