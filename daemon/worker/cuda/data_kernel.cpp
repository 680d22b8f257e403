#include "daemon/worker/cuda/data_kernel.hpp"

namespace gridtune::worker {
namespace {

/// A "host address" here is a CUfunction or a `Variable`.
const gridtune_plugin data_plugin{
    .struct_size = sizeof(gridtune_plugin),
    .find_function = [](const void* function, void** found) -> const char* {
      *found = const_cast<void*>(function);
      return nullptr;
    },
    .find_symbol = [](const void* symbol, std::uint64_t* address,
                      std::uint64_t* size) -> const char* {
      *address = static_cast<const Variable*>(symbol)->address;
      *size = static_cast<const Variable*>(symbol)->bytes;
      return nullptr;
    }};

}  // namespace

Module::Module(std::string_view cubin) {
  const std::string aligned{cubin};
  check(driver().load_module(&module_, aligned.c_str()), "load the cubin on this GPU");
}

Module::~Module() { driver().unload_module(module_); }

CUfunction Module::function(const std::string& symbol) const {
  CUfunction found = nullptr;
  check(driver().module_function(&found, module_, symbol.c_str()),
        "find " + symbol + " in its cubin");
  return found;
}

std::optional<Variable> Module::variable(const std::string& name) const {
  return find_variable(module_, name);
}

DataKernel::DataKernel(KernelSpec spec, CUfunction function, double relative_tolerance,
                       double absolute_tolerance)
    : spec_(std::move(spec)), function_(function), function_address_(function) {
  abi_.self = this;
  abi_.functions = &function_address_;
  abi_.function_count = 1;
  abi_.relative_tolerance = relative_tolerance;
  abi_.absolute_tolerance = absolute_tolerance;
  abi_.declare = [](void* self, const gridtune_size* size, const gridtune_launch* launch,
                    const gridtune_host* host) -> const char* {
    static_cast<DataKernel*>(self)->declare(*host, *size, Launch::from_c(*launch));
    return nullptr;
  };
}

PluginKernel DataKernel::handle() const { return {&data_plugin, &abi_, &spec_}; }

void DataKernel::add_step(const gridtune_host& host, gridtune_phase phase, CUfunction function,
                          const Launch& launch, std::span<const std::string> arguments) {
  std::vector<const void*> pointers;
  std::vector<std::uint32_t> sizes;
  for (const std::string& argument : arguments) {
    pointers.push_back(argument.data());
    sizes.push_back(static_cast<std::uint32_t>(argument.size()));
  }
  const gridtune_step step{sizeof(gridtune_step),
                           phase,
                           function,
                           launch.to_c(),
                           static_cast<std::uint32_t>(sizes.size()),
                           pointers.data(),
                           sizes.data()};
  host.step(host.self, &step);
}

void DataKernel::set_variable(const gridtune_host& host, const Variable& variable,
                              std::string_view bytes) {
  host.constant(host.self, &variable, bytes.data(), bytes.size());
}

}  // namespace gridtune::worker
