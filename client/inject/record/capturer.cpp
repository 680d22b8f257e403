#include "client/inject/record/capturer.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <filesystem>

#include "client/cuda/driver.hpp"
#include "client/inject/kernels/own_calls.hpp"
#include "client/system/process/descriptor_store.hpp"

namespace gridtune::inject {
namespace {

constexpr std::uint64_t room_for_the_driver = 1 << 30;
/// The GPU's free memory is looked at each time that the program has asked for this much more.
constexpr std::uint64_t bytes_between_looks = 32 << 20;

thread_local bool is_capturing = false;

void require_plain_launch(const LaunchCall& call) {
  if (call.is_cooperative || call.has_clusters || call.has_fixed_clusters()) {
    throw Error("it is a {} launch", call.is_cooperative ? "cooperative" : "cluster");
  }
}

void include(std::set<std::uint64_t>& handles, std::uint64_t handle, bool exists) {
  if (exists) {
    handles.insert(handle);
  } else {
    handles.erase(handle);
  }
}

}  // namespace

void Capturer::note_cubin(std::string_view cubin) {
  const std::lock_guard lock{facts_mutex_};
  cubins_.push_back({std::string{cubin}});
}

void Capturer::note_texture(std::uint64_t handle, bool exists) {
  const std::lock_guard lock{facts_mutex_};
  include(foreign_.textures, handle, exists);
}

void Capturer::note_ipc_memory(std::uint64_t address, bool exists) {
  const std::lock_guard lock{facts_mutex_};
  include(foreign_.ipc_memory, address, exists);
}

void Capturer::note_call(const Row& row, const LaunchCall& call) {
  if (settings_.captures) {
    calls_.see(row, call);
  }
}

void Capturer::before(const Row& row, std::uint64_t ordinal, const LaunchCall& call) {
  // A launch that found no room is tried again each time that its count doubles.
  if (!std::has_single_bit(ordinal)) {
    return;
  }
  std::unique_lock lock{mutex_};
  snapshot_ = snapshot_of(row, call);
  if (snapshot_) {
    current_row_ = &row;
    is_capturing = true;
    lock.release();
  }
}

void Capturer::after(bool launched) {
  if (!std::exchange(is_capturing, false)) {
    return;
  }
  const std::lock_guard lock{mutex_, std::adopt_lock};
  try {
    if (!launched) {
      throw Error("its launch failed");
    }
    snapshot_->add_output(wait_);
    keep_if_there_is_room(*current_row_, std::move(snapshot_));
  } catch (const std::exception& error) {
    fail(*current_row_, error);
  }
  snapshot_.reset();
}

void Capturer::note_graph(CUgraphExec graph, std::span<const GraphKernel> kernels) {
  std::vector<GraphLaunch> launches;
  std::set<const Row*> seen;
  for (const GraphKernel& kernel : kernels) {
    const Row& row = survey_.row_of(kernel.call, kernel.call.symbol().c_str());
    note_call(row, kernel.call);
    if (auto arguments = seen.insert(&row).second ? kernel.call.arguments(kernel.call.parameters())
                                                  : std::nullopt) {
      launches.push_back({&row, kernel.call, std::move(*arguments)});
    }
  }
  const std::lock_guard lock{mutex_};
  graphs_[graph] = {std::move(launches), unloads_};
}

void Capturer::forget_graph(CUgraphExec graph) {
  const std::lock_guard lock{mutex_};
  graphs_.erase(graph);
}

void Capturer::after_graph(CUgraphExec graph) {
  const std::lock_guard lock{mutex_};
  const auto found = graphs_.find(graph);
  if (found == graphs_.end() || !std::has_single_bit(++found->second.launches)) {
    return;
  }
  if (found->second.unloads != unloads_) {
    // Its rows are not given up, since another graph or launch may still get their captures.
    for (const GraphLaunch& kernel : found->second.kernels) {
      if (!settled_.contains(kernel.row)) {
        log_.note(kernel.row->number,
                  {.obstacle = "a module was unloaded after its graph was instantiated"});
      }
    }
    graphs_.erase(found);
    return;
  }
  for (auto& [row, call, arguments] : found->second.kernels) {
    std::vector<void*> pointers;
    std::ranges::transform(arguments, std::back_inserter(pointers),
                           [](std::string& each) { return each.data(); });
    call.pointers = pointers.data();
    try {
      if (auto snapshot = snapshot_of(*row, call)) {
        keep_if_there_is_room(*row, std::move(snapshot));
      }
    } catch (const std::exception& error) {
      fail(*row, error);
    }
  }
}

void Capturer::make_room(std::uint64_t bytes) {
  bytes_since_look_ += bytes;
  if (settings_.store.empty() || bytes_since_look_ < bytes_between_looks) {
    return;
  }
  bytes_since_look_ = 0;
  std::size_t free = 0;
  std::size_t total = 0;
  if (GRIDTUNE_DRIVER(cuMemGetInfo, &free, &total) != CUDA_SUCCESS ||
      free > bytes + room_for_the_driver) {
    return;
  }
  const std::lock_guard lock{mutex_};
  may_hold_copies_ = false;
  DescriptorStore::drop_all(settings_.store);
  for (auto next = captured_.begin(); next != captured_.end();) {
    if (const auto& [row, snapshot] = *next++; snapshot->is_held()) {
      discard(*row);
    }
  }
}

/// The row may be captured again later.
void Capturer::discard(const Row& row) {
  ::unlink(log_.capture_path(row.number).c_str());
  budget_.drop(row);
  settled_.erase(&row);
  captured_.erase(&row);
}

std::string Capturer::store_for_copies() const {
  const bool is_tuned_here = settings_.gpu.empty() || settings_.gpu == current_gpu().value().uuid;
  return may_hold_copies_ && is_tuned_here &&
                 gpu_attribute(CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED) == 1
             ? settings_.store
             : "";
}

std::unique_ptr<Snapshot> Capturer::snapshot_of(const Row& row, const LaunchCall& call) try {
  // Waiting for the GPU would spoil a graph that is being captured.
  if (open_graphs_ > 0 || settled_.contains(&row) || !settings_.names(row.symbol) ||
      survey_.is_tuned(row)) {
    return nullptr;
  }
  const std::shared_ptr<const KernelCode> code = images_.code_of(call, row.symbol);
  const bool has_proof = prove(row, call, *code);
  if (settings_.proves && !has_proof) {
    give_up(row, {.reason = code->reason()});
    return nullptr;
  }
  if (!settings_.captures || (settings_.proves && has_capture_like(row)) ||
      !budget_.is_worth_a_snapshot(row)) {
    return nullptr;
  }
  require_plain_launch(call);
  if (settings_.proves && call.needs_its_blocks) {
    give_up(row, {.reason = "an attribute of its launch may depend on its blocks"});
    return nullptr;
  }
  const std::string_view cubin = cubin_of(row, call);
  ForeignHandles foreign = (std::lock_guard{facts_mutex_}, foreign_);
  return std::make_unique<Snapshot>(
      call,
      Snapshot::Source{row.symbol, cubin, *code, settings_.proves, std::move(foreign),
                       settings_.limit, store_for_copies()},
      wait_);
} catch (const MemoryCopy::NotHeld&) {
  may_hold_copies_ = false;
  return snapshot_of(row, call);  // This may be the row's only launch.
} catch (const std::exception& error) {
  fail(row, error);
  return nullptr;
}

bool Capturer::prove(const Row& row, const LaunchCall& call, const KernelCode& code) {
  if (!code.proved) {
    return false;
  }
  const ptx::ProvedKernel& kernel = *code.proved;
  const auto freedom =
      settings_.rewrites ? kernel.tunable_as(call.launch) : kernel.freedom_of(call.launch);
  if (const auto arguments =
          freedom && !proved_.contains(&row) ? call.arguments(call.parameters()) : std::nullopt) {
    const ProvedRow& proved = proved_[&row] = {
        kernel.name(*freedom), kernel.size(*freedom, call.launch, kernel.bounds(*arguments))};
    log_.note(row.number, {.reason = kernel.freedom_of(call.launch) ? "" : kernel.reason(),
                           .name = proved.name,
                           .size = proved.size});
  }
  return freedom && proved_.contains(&row);
}

bool Capturer::has_capture_like(const Row& row) const {
  const ProvedRow& own = proved_.at(&row);
  return std::ranges::any_of(captured_, [&](const auto& each) {
    const ProvedRow& other = proved_.at(each.first);
    return other.name == own.name && size_distance(other.size, own.size) < like_size;
  });
}

void Capturer::keep_if_there_is_room(const Row& row, std::unique_ptr<Snapshot> snapshot) {
  const std::vector<const Row*> evicted = budget_.evicted_by(row, snapshot->bytes());
  // The program's other processes write captures too.
  const std::filesystem::path path = log_.capture_path(row.number);
  const bool fits_disk = std::filesystem::space(path.parent_path()).available >
                         snapshot->bytes() + settings_.disk_limit / 2;
  if (!fits_disk || std::ranges::count(evicted, &row) != 0) {
    budget_.drop(row);
    return;
  }
  snapshot->write(path);
  if (snapshot->is_held()) {
    log_.note(row.number, {.gpu = current_gpu().value().uuid});
  }
  budget_.add(row, snapshot->bytes());
  settled_.insert(&row);
  captured_[&row] = std::move(snapshot);
  std::ranges::for_each(evicted, [this](const Row* each) { discard(*each); });
}

/// CUPTI does not say which module a cubin became. It is the newest one with this kernel in it that
/// no other module has claimed. Were that wrong, so would the measurement be, but `run` proves each
/// launch from the code that it launches. gridtune's own cubins are not among them.
std::string_view Capturer::cubin_of(const Row& row, const LaunchCall& call) {
  CUmodule module = nullptr;
  require(GRIDTUNE_DRIVER(cuFuncGetModule, &module, call.function()), "find its module");
  const std::string section = ".text." + row.symbol + '\0';
  const std::lock_guard lock{facts_mutex_};
  const auto found = std::find_if(cubins_.rbegin(), cubins_.rend(), [&](const Cubin& cubin) {
    return (cubin.module == module || cubin.module == nullptr) &&
           cubin.bytes.find(section) != std::string::npos;
  });
  if (found == cubins_.rend()) {
    throw Error("the driver did not show its cubin");
  }
  found->module = module;
  return found->bytes;
}

/// A row whose output could not be kept on the GPU is tried again later, through the host.
void Capturer::fail(const Row& row, const std::exception& error) {
  if (dynamic_cast<const MemoryCopy::NotHeld*>(&error) != nullptr) {
    may_hold_copies_ = false;
  } else {
    give_up(row, {.obstacle = error.what()});
  }
}

void Capturer::give_up(const Row& row, const RowFacts& why) {
  settled_.insert(&row);
  if (!why.reason.empty()) {
    calls_.ignore(row);
  }
  log_.note(row.number, why);
}

}  // namespace gridtune::inject
