#include "client/inject/capturer.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>

#include "client/inject/own_calls.hpp"

namespace gridtune::recorder {
namespace {

thread_local bool is_capturing = false;

void require_plain_launch(const LaunchCall& call) {
  int cluster_width = 0;
  GRIDTUNE_DRIVER(cuFuncGetAttribute, &cluster_width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
                  call.function());
  if (call.is_cooperative || call.has_clusters || cluster_width != 0) {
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

void Capturer::before(const Row& row, std::uint64_t ordinal, const LaunchCall& call) {
  // A launch that found no room is tried again each time that its count doubles.
  if (!std::has_single_bit(ordinal)) {
    return;
  }
  std::unique_lock lock{mutex_};
  // Waiting for the GPU would spoil a graph that is being captured.
  if (open_graphs_ > 0 || settled_.contains(&row) || !settings_.names(row.symbol) ||
      !budget_.is_worth_a_snapshot(row)) {
    return;
  }
  try {
    require_plain_launch(call);
    const std::string_view cubin = cubin_of(row, call);
    ForeignHandles foreign = (std::lock_guard{facts_mutex_}, foreign_);
    snapshot_.emplace(call, row.symbol, cubin, images_.ptx_of(call, row.symbol, cubin),
                      std::move(foreign), settings_.limit, wait_);
  } catch (const std::exception& error) {
    give_up(row, error.what());
    return;
  }
  current_row_ = &row;
  is_capturing = true;
  lock.release();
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
    keep_if_there_is_room(*current_row_, *snapshot_);
  } catch (const std::exception& error) {
    give_up(*current_row_, error.what());
  }
  snapshot_.reset();
}

void Capturer::keep_if_there_is_room(const Row& row, Snapshot& snapshot) {
  const Capture& capture = snapshot.finish();
  const std::vector<const Row*> evicted = budget_.evicted_by(row, snapshot.bytes());
  if (std::ranges::count(evicted, &row) != 0) {
    budget_.drop(row);
    return;
  }
  Replacement file{log_.capture_path(row.number), Readers::owner};
  write_capture(capture, [&file](std::string_view part) { file.file().write(part); });
  file.commit();
  budget_.add(row, snapshot.bytes());
  settled_.insert(&row);
  for (const Row* each : evicted) {
    ::unlink(log_.capture_path(each->number).c_str());
    budget_.drop(*each);
    settled_.erase(each);
  }
}

/// CUPTI does not say which module a cubin became. It is the newest one with this kernel in it that
/// no other module has claimed; were that wrong, the replay would not reproduce the output.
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

void Capturer::give_up(const Row& row, const std::string& obstacle) {
  settled_.insert(&row);
  log_.note_obstacle(row.number, obstacle);
}

}  // namespace gridtune::recorder
