// A job's work, in pieces. Each model of GPU does all of it, and GPUs of one model share that.
#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "daemon/jobs/job_plan.hpp"

namespace gridtune {

struct Piece {
  std::size_t kernel = 0;  ///< an index into the plan
  Part part;
};

/// A GPU that a job may use, by the name that its worker is given.
struct Seat {
  std::string gpu;
  std::optional<DeviceModel> model;  ///< none: unknown, so it shares with no other
};

class WorkList {
 public:
  using Duration = std::chrono::steady_clock::duration;

  WorkList() = default;
  WorkList(const JobPlan& plan, const std::vector<Seat>& seats);

  [[nodiscard]] bool has_work() const;
  [[nodiscard]] bool has_work_for(const std::string& gpu) const;
  [[nodiscard]] const std::optional<DeviceModel>& model_of(const std::string& gpu) const;
  /// What the GPU may spend on its next piece: an equal share of what it has left of `budget`.
  [[nodiscard]] Duration time_share(const std::string& gpu, Duration budget) const;
  /// Of the whole job.
  [[nodiscard]] double fraction() const;

  /// A GPU has one piece at a time.
  Piece take(const std::string& gpu);
  void progress(const std::string& gpu, double of_piece);
  /// Unless it is `finished`, the piece is the next to be taken.
  void put_down(const std::string& gpu, Duration spent, bool finished);
  /// Leaves the GPU's work to the others of its model. Returns false if there is none.
  bool dismiss(const std::string& gpu);

 private:
  struct Team {
    std::optional<DeviceModel> model;
    std::size_t members = 0;
    std::deque<Piece> pieces;
  };
  struct Member {
    std::size_t team = 0;
    Piece piece;
    double progress = 0;
    Duration spent{};
  };

  std::vector<Team> teams_;
  std::map<std::string, Member> members_;
  std::size_t pieces_ = 0;
  std::size_t finished_ = 0;
};

}  // namespace gridtune
