#include "client/inject/serve/tuned_kernels.hpp"

#include "client/cuda/driver.hpp"
#include "client/inject/kernels/own_calls.hpp"
#include "client/model/kernel_name.hpp"

namespace gridtune::inject {

TunedKernel::TunedKernel(std::shared_ptr<const KernelCode> code, const LaunchCall& call)
    : symbol(call.symbol()),
      parameters(call.parameters()),
      bounding_arguments(code->proved->bounding_arguments()),
      code_(std::move(code)),
      max_threads_(
          call.has_fixed_clusters() ? 0 : describe_function(call.function()).value().max_threads) {}

gridtune_handle* TunedKernel::handle(const ptx::Freedom& freedom, const LaunchCall& call) {
  const std::lock_guard lock{mutex_};
  const auto [found, is_new] = handles_.try_emplace(freedom);
  if (is_new) {
    const std::string name = proved().name(freedom);
    Contract contract = proved().contract(freedom);
    contract.name = name.c_str();
    const gridtune_options options{.struct_size = sizeof options, .function = call.function()};
    found->second =
        std::make_unique<gridtune_handle>(client::describe_application(contract, options), options);
  }
  return found->second.get();
}

bool TunedKernel::can_launch(const Launch& launch) const {
  const auto& [grid, block, shared_bytes] = launch;
  return std::max(block.x, block.y) <= max_block_threads && block.z <= max_block_depth &&
         block.volume() <= max_threads_ && grid.x <= INT32_MAX &&
         std::max(grid.y, grid.z) <= UINT16_MAX;
}

void TunedKernel::report_demand() {
  const std::lock_guard lock{mutex_};
  for (const auto& [freedom, handle] : handles_) {
    if (handle) {
      handle->report_now();
    }
  }
}

TunedKernels::TunedKernels(ModuleImages& images) : images_(images) {
  if (switches_.disable) {
    return;
  }
  for (client::TableFile& table :
       client::tables_to_read(switches_.named_table({}), client_locations(),
                              std::string{proved_symbols_entry}, Cubins::skipped)) {
    table.refresh();
    for (const TableSection& section : table.entry().value_or(TableEntry{}).sections) {
      symbols_.insert(section.function.symbol);
    }
    if (!table.problem().empty() && table_problem_.empty()) {
      table_problem_ = table.problem();
    }
  }
}

bool TunedKernels::has_mixed_gpus() {
  static const bool is_mixed = [] {
    const std::vector<Gpu> gpus = list_gpus().gpus;
    return std::ranges::adjacent_find(gpus, std::not_equal_to{}, &Gpu::model) != gpus.end();
  }();
  return is_mixed;
}

TunedKernel* TunedKernels::find(const LaunchCall& call) {
  const std::string symbol = call.symbol();
  const auto code = symbols_.contains(symbol) ? images_.code_of(call, symbol) : nullptr;
  const std::lock_guard lock{mutex_};
  if (code && code->proved) {
    return &kernels_.try_emplace({code.get(), current_gpu().value().model.name}, code, call)
                .first->second;
  }
  const std::string untuned =
      symbols_.empty() && !table_problem_.empty() ? table_problem_ : "it has not been tuned";
  const std::string reason =
      switches_.disable ? "GRIDTUNE_DISABLE is set" : (code ? code->reason() : untuned);
  if (logs() && logged_.emplace(symbol, reason).second) {
    log(symbol, "its launches stay as they are: " + reason);
  }
  return nullptr;
}

void TunedKernels::report_demand() {
  const std::lock_guard lock{mutex_};
  for (auto& [key, kernel] : kernels_) {
    kernel.report_demand();
  }
}

void TunedKernels::log(const std::string& symbol, const std::string& sentence) const {
  if (logs()) {
    fmt::print(stderr, "gridtune: {}: {}\n", kernel_name(symbol).unqualified(), sentence);
  }
}

}  // namespace gridtune::inject
