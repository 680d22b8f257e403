// One thread's way from a launch that the program asks for to the one that is served. All that it
// has worked out is kept, so a launch that repeats takes a few comparisons and no lock.
#pragma once

#include <boost/container_hash/hash.hpp>

#include <unordered_map>

#include "client/inject/kernels/watcher.hpp"
#include "client/inject/serve/trial.hpp"
#include "client/inject/serve/tuned_kernels.hpp"

namespace gridtune::inject {

/// One kernel with one grid and block, as of its last launch.
struct Route {
  gridtune_handle* handle = nullptr;  ///< null if nothing may change in this launch
  ptx::Freedom freedom;
  std::vector<std::uint64_t> bounding_values;  ///< of the arguments that `bounds` are for
  ptx::Bounds bounds;
  Size size;
  Launch answer;           ///< from the table; its grid is empty if that has no winner
  bool is_judged = false;  ///< whether `is_served` is for these bounds and that answer
  bool is_served = false;
  bool is_told = false;  ///< the log and the watcher know
  Trial trial;
};

class Routes {
 public:
  /// `watcher` may be null.
  Routes(TunedKernels& kernels, const std::atomic<Watcher*>& watcher)
      : kernels_(kernels), watcher_(watcher) {}

  /// Call this when the driver may have given handles to other functions.
  void forget_handles() { by_handle_.clear(); }
  /// Returns null if the launch is to stay as it is.
  Route* served(const LaunchCall& call);
  /// Tells of a route whose winner has lost its trial.
  void report_loss(const LaunchCall& call) const;

 private:
  using Geometry = std::array<std::uint32_t, 6>;
  using RouteKey = std::pair<const TunedKernel*, Geometry>;

  /// A function, with the route of its last launch.
  struct Function {
    TunedKernel* kernel = nullptr;
    CUcontext context = nullptr;  ///< that `kernel` is for; null if all GPUs are of one model
    Geometry geometry{};
    Route* route = nullptr;
  };

  Function& function_of(const LaunchCall& call);
  Route& route_of(TunedKernel& kernel, const Geometry& geometry, const LaunchCall& call);
  void judge(Route& route, const TunedKernel& kernel, const Launch& asked, bool is_own_size);

  TunedKernels& kernels_;
  const std::atomic<Watcher*>& watcher_;
  std::unordered_map<CUfunction, Function> by_handle_;
  std::unordered_map<RouteKey, Route, boost::hash<RouteKey>> routes_;
};

}  // namespace gridtune::inject
