// Counts a program's launches, and adds up the times of those that were traced.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "client/formats/capture/survey_log.hpp"
#include "client/inject/kernels/watcher.hpp"
#include "client/inject/record/occupancy.hpp"

namespace gridtune::inject {

/// One kernel with one launch. It lasts as long as the process.
struct Row {
  std::size_t number = 0;
  std::string symbol;
  Launch launch;
};

/// All methods are thread-safe. CUPTI calls them, so they never call CUPTI.
class Survey {
 public:
  explicit Survey(const SurveyLog& log) : log_(log) {}

  /// `symbol` is read only for a handle that is new.
  const Row& row_of(const LaunchCall& call, const char* symbol);
  /// Counts a launch. Returns its row, and the row's launches including this one.
  std::pair<const Row&, std::uint64_t> count(const LaunchCall& call, const char* symbol);
  /// Subtracts a launch that has failed.
  void uncount(const Row& row);
  /// Returns the graph's launches so far.
  std::uint64_t count_graph(const void* graph);
  /// The launch with this correlation id is being traced. `graph` is null for a kernel's.
  void expect(std::uint32_t correlation, const void* graph, Tracing tracing, std::uint64_t ordinal);
  /// Call these when the driver may reuse the handles.
  void forget_functions();
  void forget_graph(const void* graph);

  void add(const ActivityRecord& record);
  /// Gives the kernels of each graph their share of all its launches, traced or not.
  void settle_graphs();
  [[nodiscard]] double total_ns(const Row& row);
  [[nodiscard]] std::map<std::string, double> ns_by_kernel();

  void note_served(const std::string& symbol, const ServedLaunch& served);
  /// Whether the row's launch is a winner, or is one that a winner stands for.
  [[nodiscard]] bool is_tuned(const Row& row);

 private:
  using Geometry = std::array<std::uint32_t, 7>;

  struct Graph {
    std::uint64_t launches = 0;
    std::uint64_t traced = 0;
    std::map<std::size_t, std::uint64_t> seen;  ///< by row
    std::map<std::size_t, std::uint64_t> credited;
  };

  struct TracedLaunch {
    std::shared_ptr<Graph> graph;
    Tracing tracing = Tracing::for_itself;
    std::uint64_t ordinal = 0;
    bool arrived = false;
  };

  /// This calls the driver, and so CUPTI: the mutex must be unlocked.
  void describe_devices();
  const Row& row_of(const LaunchCall& call, const char* symbol, std::unique_lock<std::mutex>& lock);
  const Row& named_row(const std::string& symbol, const Launch& launch);
  void settle(Graph& graph) const;

  const SurveyLog& log_;
  std::once_flag described_;
  std::optional<OccupancyCalculator> occupancy_;
  std::mutex mutex_;
  std::deque<Row> rows_;
  std::set<const Row*> tuned_;
  std::map<std::pair<const void*, Geometry>, const Row*> by_handle_;
  std::map<std::pair<Geometry, std::string>, const Row*> by_symbol_;
  std::map<const void*, std::shared_ptr<Graph>> graphs_;
  std::map<std::uint32_t, TracedLaunch> traced_;
  std::set<std::shared_ptr<Graph>> unsettled_;  // perhaps destroyed since
};

}  // namespace gridtune::inject
