#include "daemon/jobs/work_list.hpp"

#include <algorithm>

namespace gridtune {
namespace {

std::size_t divided_up(std::size_t a, std::size_t b) { return (a + b - 1) / b; }

/// Kernels stay whole while there are enough of them, since each size seeds the search of the next.
std::deque<WorkItem> split_into_items(const JobPlan& plan, std::size_t gpus) {
  const bool divisible = !plan.options.pin && plan.options.part.count == 1;
  std::deque<WorkItem> items;
  for (std::size_t kernel = 0; kernel < plan.kernels.size(); ++kernel) {
    if (!divisible) {
      items.push_back({kernel, plan.options.part});
      continue;
    }
    const auto count = static_cast<std::uint32_t>(std::min<std::size_t>(
        divided_up(gpus, plan.kernels.size()), most_parts(plan.kernels[kernel])));
    for (std::uint32_t index = 0; index < count; ++index) {
      items.push_back({kernel, {index, count}});
    }
  }
  return items;
}

}  // namespace

WorkList::WorkList(const JobPlan& plan, const std::vector<JobGpu>& gpus) {
  for (const JobGpu& gpu : gpus) {
    auto group =
        gpu.model ? std::ranges::find(groups_, gpu.model, &ModelGroup::model) : groups_.end();
    if (group == groups_.end()) {
      group = groups_.insert(group, {gpu.model});
    }
    ++group->gpus;
    gpus_[gpu.name].group = static_cast<std::size_t>(group - groups_.begin());
  }
  for (ModelGroup& group : groups_) {
    group.items = split_into_items(plan, group.gpus);
    items_ += group.items.size();
  }
}

bool WorkList::has_work() const {
  return std::ranges::any_of(groups_, [](const ModelGroup& group) { return !group.items.empty(); });
}

bool WorkList::has_work_for(const std::string& gpu) const {
  const auto state = gpus_.find(gpu);
  return state != gpus_.end() && !groups_[state->second.group].items.empty();
}

const std::optional<DeviceModel>& WorkList::model_of(const std::string& gpu) const {
  return groups_[gpus_.at(gpu).group].model;
}

WorkList::Duration WorkList::time_share(const std::string& gpu, Duration budget) const {
  const GpuState& state = gpus_.at(gpu);
  const ModelGroup& group = groups_[state.group];
  return (budget - state.spent) /
         static_cast<Duration::rep>(divided_up(group.items.size(), group.gpus));
}

double WorkList::fraction() const {
  auto done = static_cast<double>(finished_);
  for (const auto& [gpu, state] : gpus_) {
    done += state.progress;
  }
  return items_ == 0 ? 0 : done / static_cast<double>(items_);
}

WorkItem WorkList::take(const std::string& gpu) {
  GpuState& state = gpus_.at(gpu);
  std::deque<WorkItem>& items = groups_[state.group].items;
  state.item = items.front();
  items.pop_front();
  return state.item;
}

void WorkList::progress(const std::string& gpu, double of_item) {
  gpus_.at(gpu).progress = std::clamp(of_item, 0.0, 1.0);
}

void WorkList::release(const std::string& gpu, Duration spent, bool finished) {
  GpuState& state = gpus_.at(gpu);
  state.spent += spent;
  state.progress = 0;
  if (finished) {
    ++finished_;
  } else {
    groups_[state.group].items.push_front(state.item);
  }
}

bool WorkList::remove_gpu(const std::string& gpu) {
  ModelGroup& group = groups_[gpus_.at(gpu).group];
  if (group.gpus == 1) {
    return false;
  }
  --group.gpus;
  gpus_.erase(gpu);
  return true;
}

}  // namespace gridtune
