// A job's work items. Each model of GPU does all of them, and GPUs of one model share them out.
#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "daemon/jobs/job_plan.hpp"

namespace gridtune {

/// One kernel, or a share of its sizes.
struct WorkItem {
  std::size_t kernel = 0;  ///< an index into the plan
  Part part;
};

/// A GPU that a job may use.
struct JobGpu {
  std::string name;                  ///< as for `Host::make_worker`, or `replay_prefix`
  std::optional<DeviceModel> model;  ///< none: unknown, so the GPU shares work with no other
};

class WorkList {
 public:
  using Duration = std::chrono::steady_clock::duration;

  WorkList() = default;
  WorkList(const JobPlan& plan, const std::vector<JobGpu>& gpus);

  [[nodiscard]] bool has_work() const;
  [[nodiscard]] bool has_work_for(const std::string& gpu) const;
  [[nodiscard]] const std::optional<DeviceModel>& model_of(const std::string& gpu) const;
  /// The time that the GPU may spend on its next item: an equal share of its remaining `budget`.
  [[nodiscard]] Duration time_share(const std::string& gpu, Duration budget) const;
  /// How much of the whole job is done.
  [[nodiscard]] double fraction() const;

  /// A GPU has one item at a time.
  WorkItem take(const std::string& gpu);
  void progress(const std::string& gpu, double of_item);
  /// Unless the item is `finished`, it is the next to be taken.
  void release(const std::string& gpu, Duration spent, bool finished);
  /// Leaves the GPU's work to the others of its model. Returns false if there is none.
  bool remove_gpu(const std::string& gpu);

 private:
  struct ModelGroup {
    std::optional<DeviceModel> model;
    std::size_t gpus = 0;
    std::deque<WorkItem> items;
  };
  struct GpuState {
    std::size_t group = 0;
    WorkItem item;
    double progress = 0;
    Duration spent{};
  };

  std::vector<ModelGroup> groups_;
  std::map<std::string, GpuState> gpus_;
  std::size_t items_ = 0;
  std::size_t finished_ = 0;
};

}  // namespace gridtune
