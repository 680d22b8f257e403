#include "capturer.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>

#include "checked_driver.hpp"

namespace gridtune::recorder {
namespace {

constexpr std::size_t most_per_kernel = 4;
constexpr std::size_t most_captures = 48;
/// All of a process's captures together, in limits of one.
constexpr std::uint64_t disk_in_limits = 8;

thread_local bool is_capturing = false;

double threads_of(const Row& row) {
  return static_cast<double>(row.launch.blocks()) * static_cast<double>(row.launch.block.volume());
}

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
  // A launch that found no room tries again ever more seldom, as its time adds up.
  if (!std::has_single_bit(ordinal)) {
    return;
  }
  std::unique_lock lock{mutex_};
  // Waiting for the GPU would spoil a graph that is being captured.
  if (open_graphs_ > 0 || settled_.contains(&row) || !settings_.names(row.symbol) ||
      !has_room_for(row, to_drop_)) {
    return;
  }
  try {
    require_plain_launch(call);
    const std::string_view cubin = cubin_of(row, call);
    ForeignHandles foreign = (std::lock_guard{facts_mutex_}, foreign_);
    snapshot_.emplace(call, row.symbol, cubin, std::move(foreign), settings_.limit, wait_);
  } catch (const std::exception& error) {
    give_up(row, error.what());
    return;
  }
  in_hand_ = &row;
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
    const Capture& capture = snapshot_->finish();
    if (to_drop_ == nullptr || !is_lighter(*in_hand_, *to_drop_)) {
      keep(capture);
    }
  } catch (const std::exception& error) {
    give_up(*in_hand_, error.what());
  }
  snapshot_.reset();
}

bool Capturer::is_lighter(const Row& row, const Row& rival) {
  tracer_.flush();
  const double own = survey_.total_ns(row);
  return own > 0 && own < survey_.total_ns(rival);
}

void Capturer::keep(const Capture& capture) {
  std::uint64_t bytes = 0;
  Replacement file{log_.capture_path(in_hand_->number)};
  write_capture(capture, [&](std::string_view part) {
    file.file().write(part);
    bytes += part.size();
  });
  file.commit(Replacement::for_owner);
  if (to_drop_ != nullptr) {
    ::unlink(log_.capture_path(to_drop_->number).c_str());
    std::erase_if(kept_, [this](const Kept& each) { return each.row == to_drop_; });
    settled_.erase(to_drop_);
  }
  kept_.push_back({in_hand_, bytes});
  settled_.insert(in_hand_);
}

bool Capturer::has_room_for(const Row& row, const Row*& to_drop) {
  std::vector<Kept> rivals;
  std::uint64_t bytes = 0;
  for (const Kept& each : kept_) {
    bytes += each.bytes;
    if (each.row->symbol == row.symbol) {
      rivals.push_back(each);
    }
  }
  to_drop = nullptr;
  const bool among_its_own = rivals.size() >= most_per_kernel;
  if (!among_its_own && kept_.size() < most_captures && bytes / disk_in_limits < settings_.limit) {
    return true;
  }
  tracer_.flush();
  const auto weight = [this](const Kept& each) { return survey_.total_ns(*each.row); };
  const Kept lightest = std::ranges::min(among_its_own ? rivals : kept_, {}, weight);
  to_drop = lightest.row;
  if (const double own = survey_.total_ns(row); own > 0) {
    return own > 2 * weight(lightest);
  }
  // This may be its only launch, so it is taken on trial if it is a new kernel, or much larger.
  const auto is_much_smaller = [&row](const Kept& each) {
    return threads_of(row) > 2 * threads_of(*each.row);
  };
  return among_its_own ? is_much_smaller(lightest)
                       : tried_.insert(row.symbol).second ||
                             (!rivals.empty() && std::ranges::all_of(rivals, is_much_smaller));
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
