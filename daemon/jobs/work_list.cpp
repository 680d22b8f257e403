#include "daemon/jobs/work_list.hpp"

#include <algorithm>

namespace gridtune {
namespace {

std::size_t divided_up(std::size_t a, std::size_t b) { return (a + b - 1) / b; }

/// Whole kernels while there are enough of them, since each size seeds the search of the next.
std::deque<Piece> cut(const JobPlan& plan, std::size_t gpus) {
  const bool divisible = !plan.options.pin && plan.options.part.count == 1;
  std::deque<Piece> pieces;
  for (std::size_t kernel = 0; kernel < plan.kernels.size(); ++kernel) {
    if (!divisible) {
      pieces.push_back({kernel, plan.options.part});
      continue;
    }
    const auto count = static_cast<std::uint32_t>(std::min<std::size_t>(
        divided_up(gpus, plan.kernels.size()), most_parts(plan.kernels[kernel])));
    for (std::uint32_t index = 0; index < count; ++index) {
      pieces.push_back({kernel, {index, count}});
    }
  }
  return pieces;
}

}  // namespace

WorkList::WorkList(const JobPlan& plan, const std::vector<Seat>& seats) {
  for (const Seat& seat : seats) {
    auto team = seat.model ? std::ranges::find(teams_, seat.model, &Team::model) : teams_.end();
    if (team == teams_.end()) {
      team = teams_.insert(team, {seat.model});
    }
    ++team->members;
    members_[seat.gpu].team = static_cast<std::size_t>(team - teams_.begin());
  }
  for (Team& team : teams_) {
    team.pieces = cut(plan, team.members);
    pieces_ += team.pieces.size();
  }
}

bool WorkList::has_work() const {
  return std::ranges::any_of(teams_, [](const Team& team) { return !team.pieces.empty(); });
}

bool WorkList::has_work_for(const std::string& gpu) const {
  const auto member = members_.find(gpu);
  return member != members_.end() && !teams_[member->second.team].pieces.empty();
}

const std::optional<DeviceModel>& WorkList::model_of(const std::string& gpu) const {
  return teams_[members_.at(gpu).team].model;
}

WorkList::Duration WorkList::time_share(const std::string& gpu, Duration budget) const {
  const Member& member = members_.at(gpu);
  const Team& team = teams_[member.team];
  return (budget - member.spent) /
         static_cast<Duration::rep>(divided_up(team.pieces.size(), team.members));
}

double WorkList::fraction() const {
  auto done = static_cast<double>(finished_);
  for (const auto& [gpu, member] : members_) {
    done += member.progress;
  }
  return pieces_ == 0 ? 0 : done / static_cast<double>(pieces_);
}

Piece WorkList::take(const std::string& gpu) {
  Member& member = members_.at(gpu);
  std::deque<Piece>& pieces = teams_[member.team].pieces;
  member.piece = pieces.front();
  pieces.pop_front();
  return member.piece;
}

void WorkList::progress(const std::string& gpu, double of_piece) {
  members_.at(gpu).progress = std::clamp(of_piece, 0.0, 1.0);
}

void WorkList::put_down(const std::string& gpu, Duration spent, bool finished) {
  Member& member = members_.at(gpu);
  member.spent += spent;
  member.progress = 0;
  if (finished) {
    ++finished_;
  } else {
    teams_[member.team].pieces.push_front(member.piece);
  }
}

bool WorkList::dismiss(const std::string& gpu) {
  Team& team = teams_[members_.at(gpu).team];
  if (team.members == 1) {
    return false;
  }
  --team.members;
  members_.erase(gpu);
  return true;
}

}  // namespace gridtune
