#include "client/inject/record/survey.hpp"

namespace gridtune::inject {
namespace {

/// Records arrive long before this many more launches are expected.
constexpr std::size_t most_awaited = 1 << 16;

auto geometry_of(const Launch& launch) {
  const auto& [grid, block, shared] = launch;
  return std::array{grid.x, grid.y, grid.z, block.x, block.y, block.z, shared};
}

}  // namespace

const Row& Survey::row_of(const LaunchCall& call, const char* symbol) {
  std::unique_lock lock{mutex_};
  return row_of(call, symbol, lock);
}

std::pair<const Row&, std::uint64_t> Survey::count(const LaunchCall& call, const char* symbol) {
  std::unique_lock lock{mutex_};
  const Row& row = row_of(call, symbol, lock);
  return {row, ++log_.counts(row.number).launches};
}

const Row& Survey::row_of(const LaunchCall& call, const char* symbol,
                          std::unique_lock<std::mutex>& lock) {
  const std::pair<const void*, Geometry> key{call.handle, geometry_of(call.launch)};
  if (const auto known = by_handle_.find(key); known != by_handle_.end()) {
    return *known->second;
  }
  lock.unlock();
  describe_devices();
  lock.lock();
  const Row& row = named_row(symbol != nullptr ? symbol : "an unnamed kernel", call.launch);
  by_handle_.emplace(key, &row);
  return row;
}

void Survey::uncount(const Row& row) {
  const std::lock_guard lock{mutex_};
  --log_.counts(row.number).launches;
}

void Survey::describe_devices() {
  std::call_once(described_, [this] { occupancy_.emplace(); });
}

const Row& Survey::named_row(const std::string& symbol, const Launch& launch) {
  const Row*& row = by_symbol_[{geometry_of(launch), symbol}];
  if (row == nullptr) {
    log_.add_row(rows_.size(), symbol, launch);
    row = &rows_.emplace_back(Row{rows_.size(), symbol, launch});
  }
  return *row;
}

std::uint64_t Survey::count_graph(const void* graph) {
  describe_devices();
  const std::lock_guard lock{mutex_};
  std::shared_ptr<Graph>& known = graphs_[graph];
  known = known ? known : std::make_shared<Graph>();
  return ++known->launches;
}

void Survey::expect(std::uint32_t correlation, const void* graph, Tracing tracing,
                    std::uint64_t ordinal) {
  const std::lock_guard lock{mutex_};
  if (traced_.size() == most_awaited) {
    traced_.erase(traced_.begin());
  }
  traced_[correlation] = {graph != nullptr ? graphs_.at(graph) : nullptr, tracing, ordinal};
}

void Survey::forget_functions() {
  const std::lock_guard lock{mutex_};
  by_handle_.clear();
}

void Survey::forget_graph(const void* graph) {
  const std::lock_guard lock{mutex_};
  if (const auto known = graphs_.extract(graph)) {
    settle(*known.mapped());
  }
}

void Survey::add(const ActivityRecord& record) {
  const auto sides = [](auto x, auto y, auto z) {
    return Dim3{static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y),
                static_cast<std::uint32_t>(z)};
  };
  const Launch launch{sides(record.gridX, record.gridY, record.gridZ),
                      sides(record.blockX, record.blockY, record.blockZ),
                      static_cast<std::uint32_t>(record.dynamicSharedMemory)};
  const std::lock_guard lock{mutex_};
  const std::size_t row =
      named_row(record.name != nullptr ? record.name : "an unnamed kernel", launch).number;
  SurveyCounts& counts = log_.counts(row);
  if (counts.sm_count == 0 && occupancy_) {
    occupancy_->describe(record, counts);
  }
  const auto found = traced_.find(record.correlationId);
  TracedLaunch unexpected;
  TracedLaunch& traced = found != traced_.end() ? found->second : unexpected;
  if (record.start != 0 && record.end > record.start) {
    counts.add_time(record.end - record.start, traced.tracing, traced.ordinal);
  }
  if (traced.graph) {
    traced.graph->traced += std::exchange(traced.arrived, true) ? 0 : 1;
    ++traced.graph->seen[row];
    unsettled_.insert(traced.graph);
  }
}

void Survey::settle_graphs() {
  const std::lock_guard lock{mutex_};
  for (const std::shared_ptr<Graph>& graph : std::exchange(unsettled_, {})) {
    settle(*graph);
  }
  for (const auto& [handle, graph] : graphs_) {
    settle(*graph);
  }
}

void Survey::settle(Graph& graph) const {
  for (const auto& [row, seen] : graph.seen) {
    const std::uint64_t share = ((seen * graph.launches) + (graph.traced / 2)) / graph.traced;
    log_.counts(row).graph_launches += share - std::exchange(graph.credited[row], share);
  }
}

double Survey::total_ns(const Row& row) {
  const std::lock_guard lock{mutex_};
  return log_.counts(row.number).total_ns();
}

std::map<std::string, double> Survey::ns_by_kernel() {
  const std::lock_guard lock{mutex_};
  std::map<std::string, double> times;
  for (const Row& row : rows_) {
    times[row.symbol] += log_.counts(row.number).total_ns();
  }
  return times;
}

void Survey::note_served(const std::string& symbol, const ServedLaunch& served) {
  const std::lock_guard lock{mutex_};
  const Row& winner = named_row(symbol, served.winner);
  // Rewritten code may have the very launch that its plain winner has.
  if (tuned_.insert(&winner).second || served.is_rewritten) {
    log_.note(
        winner.number,
        {.asked = served.asked, .speed_up = served.speed_up, .is_rewritten = served.is_rewritten});
  }
  if (const Row& asked = named_row(symbol, served.asked); tuned_.insert(&asked).second) {
    log_.note(asked.number, {.asked = served.asked});
  }
}

bool Survey::is_tuned(const Row& row) {
  const std::lock_guard lock{mutex_};
  return tuned_.contains(&row);
}

}  // namespace gridtune::inject
