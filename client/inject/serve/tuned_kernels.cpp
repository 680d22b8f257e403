#include "client/inject/serve/tuned_kernels.hpp"

#include "client/cuda/driver.hpp"
#include "client/inject/kernels/own_calls.hpp"
#include "client/model/kernel_name.hpp"
#include "client/model/keys/hash.hpp"

namespace gridtune::inject {

namespace {

/// A program may load its module over and over again, with its variables at new addresses.
constexpr std::size_t most_loaded_rewrites = 256;

/// A proof takes all other bytes to have any value.
std::vector<ptx::ArgumentBytes> readable(std::vector<ptx::ArgumentBytes> all,
                                         const std::vector<Parameter>& parameters) {
  std::erase_if(all, [&parameters](const ptx::ArgumentBytes& each) {
    return each.parameter >= parameters.size() || each.length > sizeof(std::uint64_t) ||
           std::size_t{each.offset} + each.length > parameters[each.parameter].size;
  });
  return all;
}

}  // namespace

TunedKernel::TunedKernel(std::shared_ptr<const KernelCode> code, const LaunchCall& call,
                         std::uint32_t max_threads)
    : symbol(call.symbol()),
      parameters(call.parameters()),
      bounding_arguments(readable(code->proved->bounding_arguments(), parameters)),
      code_(std::move(code)),
      max_threads_(max_threads) {}

gridtune_handle* TunedKernel::handle(const ptx::Freedom& freedom, const LaunchCall& call) {
  std::unique_lock lock{mutex_};
  if (const auto found = handles_.find(freedom); found != handles_.end()) {
    return found->second.get();
  }
  lock.unlock();
  const std::string name = proved().name(freedom);
  Contract contract = proved().contract(freedom);
  contract.name = name.c_str();
  const gridtune_options options{.struct_size = sizeof options, .function = call.function()};
  std::unique_ptr<gridtune_handle> opened;
  try {
    client::Application application = client::describe_application(contract, options);
    application.code_hash = proved().code_hash();
    opened = std::make_unique<gridtune_handle>(std::move(application), options);
  } catch (const Exception&) {  // NOLINT(bugprone-empty-catch): null is kept as the answer.
  }
  lock.lock();
  return handles_.try_emplace(freedom, std::move(opened)).first->second.get();
}

const RewrittenFunction& TunedKernel::load(const client::ServedRewrite& rewrite,
                                           const LaunchCall& call, LoadGate& gate) {
  const BesideGraphCaptures relaxed;
  const std::string cubin = with_variables_of(call.function(), rewrite.cubin);
  const std::tuple key{static_cast<const void*>(&rewrite), current_context_id(), hash_bytes(cubin)};
  std::unique_lock lock{mutex_};
  if (const auto found = rewritten_.find(key); found != rewritten_.end()) {
    return *found->second;
  }
  if (rewritten_.size() == most_loaded_rewrites) {
    throw Error("too many are loaded");
  }
  lock.unlock();
  gate.await_idle_gpu();
  is_loading_a_rewrite = true;
  auto loaded = std::make_unique<RewrittenFunction>(rewrite.source.rewrite, cubin, symbol);
  is_loading_a_rewrite = false;
  lock.lock();
  const RewrittenFunction& kept = *rewritten_.try_emplace(key, std::move(loaded)).first->second;
  lock.unlock();
  return kept;
}

bool TunedKernel::can_launch(const Launch& launch) const {
  const auto& [grid, block, shared_bytes] = launch;
  return std::max(block.x, block.y) <= max_block_threads && block.z <= max_block_depth &&
         block.volume() <= max_threads_ && grid.x <= INT32_MAX &&
         std::max(grid.y, grid.z) <= UINT16_MAX;
}

void TunedKernel::report_demand() {
  const std::unique_lock lock{mutex_, std::try_to_lock};
  if (!lock) {
    return;
  }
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
      std::ranges::copy(section.winners, std::back_inserter(symbols_[section.function.symbol]));
    }
    if (!table.problem().empty() && table_problem_.empty()) {
      table_problem_ = table.problem();
    }
  }
}

bool TunedKernels::has_mixed_gpus() {
  static std::atomic<bool> is_known;
  static std::atomic<bool> is_mixed;
  if (!is_known) {
    const std::vector<Gpu> gpus = list_gpus().gpus;
    is_mixed = std::ranges::adjacent_find(gpus, std::not_equal_to{}, &Gpu::model) != gpus.end();
    is_known = true;
  }
  return is_mixed;
}

TunedKernel& TunedKernels::kernel_for(const std::shared_ptr<const KernelCode>& code,
                                      const LaunchCall& call) {
  const FunctionInfo function = describe_function(call.function()).value();
  const std::uint32_t max_threads = call.has_fixed_clusters() ? 0 : function.max_threads;
  Key key{function.symbol, current_gpu().value().model.name, function.registers, max_threads,
          code->module->text};
  auto made = std::make_unique<TunedKernel>(code, call, max_threads);
  const std::lock_guard lock{mutex_};
  return *kernels_.try_emplace(std::move(key), std::move(made)).first->second;
}

bool TunedKernels::is_best_already(const LaunchCall& call) const {
  const auto found = symbols_.find(call.symbol());
  return found != symbols_.end() &&
         std::ranges::all_of(found->second, [&call](const TableWinner& each) {
           return each.speed_up == 1 && each.rewritten.empty() && !each.pinned &&
                  each.policy.block == call.launch.block &&
                  each.policy.strategy != Strategy::grid_stride;
         });
}

TunedKernel* TunedKernels::find(const LaunchCall& call) {
  const std::string symbol = call.symbol();
  const auto code = symbols_.contains(symbol) ? images_.code_of(call, symbol) : nullptr;
  if (code && code->proved) {
    return &kernel_for(code, call);
  }
  if (!logs()) {
    return nullptr;
  }
  const std::string untuned =
      symbols_.empty() && !table_problem_.empty() ? table_problem_ : "it has not been tuned";
  const std::string reason =
      switches_.disable ? "GRIDTUNE_DISABLE is set" : (code ? code->reason() : untuned);
  const std::lock_guard lock{mutex_};
  if (logged_.emplace(symbol, reason).second) {
    log(symbol, "its launches stay as they are: " + reason);
  }
  return nullptr;
}

void TunedKernels::report_demand() {
  // In a forked child, a thread that is not there may hold the lock.
  const std::unique_lock lock{mutex_, std::try_to_lock};
  if (!lock) {
    return;
  }
  for (auto& [key, kernel] : kernels_) {
    kernel->report_demand();
  }
}

void TunedKernels::log(const std::string& symbol, const std::string& sentence) const {
  if (logs()) {
    fmt::print(stderr, "gridtune: {}: {}\n", kernel_name(symbol).unqualified(), sentence);
  }
}

}  // namespace gridtune::inject
