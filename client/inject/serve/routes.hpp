// One thread's way from a launch that the program asks for to the one that is served. All that it
// has worked out is kept, so a launch that repeats takes a few comparisons and no lock.
#pragma once

#include <boost/container_hash/hash.hpp>

#include <map>
#include <unordered_map>

#include "client/inject/kernels/watcher.hpp"
#include "client/inject/serve/trial.hpp"
#include "client/inject/serve/tuned_kernels.hpp"

namespace gridtune::inject {

/// A rewrite that may stand for a route's launch, if that has its folded arguments.
struct RewrittenRoute {
  const client::ServedRewrite* served = nullptr;
  Launch launch;  ///< that it stands for, and that the proof covers
  double speed_up = 1;
  Trial* trial = nullptr;
  bool is_told = false;
};

/// What is launched in place of a call.
struct Substitute {
  Trial* trial = nullptr;
  Launch launch;
  /// Of rewritten code. If it is null, only the launch changes.
  CUfunction function = nullptr;
  const std::vector<Parameter>* parameters = nullptr;  ///< the program's own
  AskedLaunch last_argument;
};

/// One kernel with one grid and block, as of its last launch.
struct Route {
  gridtune_handle* handle = nullptr;  ///< null if nothing may change in this launch
  ptx::Freedom freedom;
  std::vector<std::uint64_t> bounding_values;  ///< of the arguments that `bounds` are for
  ptx::Bounds bounds;
  Size size;
  /// What the members below follow from. Null if the bounds have changed since.
  const client::Answers* answers = nullptr;
  Launch answer;  ///< from the table; its grid is empty if that has no winner
  bool is_served = false;
  bool is_told = false;    ///< the log and the watcher know
  Trial* trial = nullptr;  ///< of the answer's block, if it is served
  /// By the winner's block, since arguments may take turns, and their winners with them.
  std::map<std::array<std::uint32_t, 3>, Trial> trials;
  std::vector<RewrittenRoute> rewrites;  ///< these come before the answer, in this order
  std::map<const client::ServedRewrite*, Trial> rewrite_trials;
};

class Routes {
 public:
  /// `watcher` may be null.
  Routes(TunedKernels& kernels, const std::atomic<Watcher*>& watcher)
      : kernels_(kernels), watcher_(watcher) {}

  /// Call this when the driver may have given handles to other functions.
  void forget_handles() { by_handle_.clear(); }
  /// Returns false if the call is to stay as it is. `substitute` is empty, and is filled member by
  /// member, since a copy of what has only just been stored would stall the processor.
  bool serve(const LaunchCall& call, Substitute& substitute, bool is_node = false);
  /// The same for a node, which may belong to any context.
  bool serve(const GraphKernel& kernel, Substitute& substitute);
  /// Tells of a route whose winner has lost its trial.
  void report_loss(const LaunchCall& call) const;

 private:
  using Geometry = std::array<std::uint32_t, 6>;
  using RouteKey = std::pair<const TunedKernel*, Geometry>;
  /// A CUkernel serves all GPUs. The context is null if they are all of one model.
  using FunctionKey = std::pair<CUfunction, CUcontext>;

  struct LoadedRewrite {
    const client::ServedRewrite* served = nullptr;
    CUcontext context = nullptr;
    CUfunction original = nullptr;  ///< in that context
    const RewrittenFunction* code = nullptr;
    Launch asked;                ///< last time
    std::optional<Launch> real;  ///< that stands for that
    AskedLaunch last_argument;
    std::uint64_t misses = 0;  ///< launches without the code
  };

  /// A function, with the route of its last launch.
  struct Function {
    TunedKernel* kernel = nullptr;
    bool is_put_off = false;  ///< its kernel is looked for once it has another block
    Dim3 grid;
    Dim3 block;
    Route* route = nullptr;
    /// Launches in a row that needed new bounds and gained less than those cost.
    std::uint64_t fruitless = 0;
    std::uint64_t skipped = 0;
    std::vector<LoadedRewrite> loaded;
  };

  struct FunctionHash {
    std::size_t operator()(const FunctionKey& key) const noexcept {
      return std::hash<CUfunction>{}(key.first);
    }
  };

  /// Null if it is not known on which model of GPU the call runs.
  Function* function_of(const LaunchCall& call);
  void choose_route(Function& function, const LaunchCall& call);
  void judge(Route& route, const TunedKernel& kernel, const Launch& asked,
             const client::Answers& answers);
  /// Its code is null while that cannot be loaded.
  LoadedRewrite& loaded(Function& function, const client::ServedRewrite& served,
                        const LaunchCall& call);
  bool serve_rewritten(Function& function, RewrittenRoute& rewrite, const LaunchCall& call,
                       Substitute& substitute);

  TunedKernels& kernels_;
  const std::atomic<Watcher*>& watcher_;
  bool has_one_model_ = false;  // known to hold for all GPUs
  bool was_reversed_ = false;   // the last launch of code that alternates, of whichever kernel
  std::unordered_map<FunctionKey, Function, FunctionHash> by_handle_;
  std::unordered_map<RouteKey, Route, boost::hash<RouteKey>> routes_;
};

}  // namespace gridtune::inject
