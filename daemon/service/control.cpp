#include "control.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "axes.hpp"
#include "checks.hpp"
#include "lookups.hpp"
#include "text.hpp"

namespace gridtune {
namespace {

using History = std::vector<StoredWinner>;

bool is_served(const StoredWinner& row) { return row.tenure.current_code && !row.tenure.until; }

bool are_rivals(const StoredWinner& a, const StoredWinner& b) {
  return a.version == b.version && a.device == b.device;
}

bool share_a_size(const StoredWinner& a, const StoredWinner& b) {
  return are_rivals(a, b) && a.tenure.result.size == b.tenure.result.size;
}

/// Those that are served; with a size, the one that a client gets for it on each device.
History selected(const History& history, const std::optional<TypedSize>& size) {
  History rows;
  std::ranges::copy_if(history, std::back_inserter(rows), is_served);
  if (!size) {
    return rows;
  }
  std::map<RowId, std::vector<Result>> by_device;
  for (const StoredWinner& row : rows) {
    by_device[row.device].push_back(row.tenure.result);
  }
  std::erase_if(rows, [&](const StoredWinner& row) {
    const Result* winner = served_winner(by_device[row.device], size->size);
    return winner == nullptr || winner->size != row.tenure.result.size;
  });
  return rows;
}

/// The policies of one size form a stack: a change pushes, and a rollback pops.
const StoredWinner* predecessor(const StoredWinner& winner, const History& history) {
  std::vector<const StoredWinner*> stack;
  for (const StoredWinner& row : history) {
    if (!share_a_size(row, winner)) {
      continue;
    }
    const auto top_differs = [&] {
      return !same_choice(stack.back()->tenure.result, row.tenure.result);
    };
    while (row.tenure.cause == Cause::rolled_back && !stack.empty() && top_differs()) {
      stack.pop_back();
    }
    if (!stack.empty() && !top_differs()) {
      stack.pop_back();
    }
    stack.push_back(&row);
  }
  const auto will_do = [&](const StoredWinner* earlier) {
    const Result& choice = earlier->tenure.result;
    return !same_choice(choice, winner.tenure.result) &&
           std::ranges::none_of(history, [&](const StoredWinner& row) {
             return are_rivals(row, winner) && row.tenure.failed &&
                    same_choice(row.tenure.result, choice);
           });
  };
  const auto found = std::find_if(stack.rbegin(), stack.rend(), will_do);
  return found != stack.rend() ? *found : nullptr;
}

/// Returns whether the winner is pinned.
bool spare_a_pin(const StoredWinner& winner, Changes& changes) {
  if (winner.tenure.result.pinned) {
    changes.notes = {"pinned winners were left as they are; `gridtune unpin` frees them"};
  }
  return winner.tenure.result.pinned;
}

}  // namespace

History Control::history_on_device(const Selection& selection) const {
  History history = store_.winner_history(selection.kernel);
  if (history.empty() || selection.size) {
    const KernelSpec spec = find_kernel(store_, selection.kernel).spec;
    if (selection.size) {
      require_axes(spec.name, spec.contract, *selection.size);
    }
  }
  std::set<std::string> devices;
  for (const StoredWinner& row : history) {
    devices.insert(row.tenure.result.device);
  }
  if (!selection.device.empty() && !devices.contains(selection.device)) {
    throw Error("{} has no results on \"{}\"{}", selection.kernel, selection.device,
                devices.empty() ? "" : ", only on " + name_list({devices.begin(), devices.end()}));
  }
  std::erase_if(history, [&](const StoredWinner& row) {
    return !selection.device.empty() && row.tenure.result.device != selection.device;
  });
  return history;
}

std::vector<Tenure> Control::history(const Selection& selection) const {
  History rows = history_on_device(selection);
  std::erase_if(rows, [&](const StoredWinner& row) {
    return selection.size && !row.tenure.result.range.contains(selection.size->size);
  });
  std::ranges::stable_sort(rows, {}, [](const StoredWinner& row) {
    const Size& size = row.tenure.result.size;
    return std::tuple{row.device, size.x, size.y, size.z};
  });
  std::vector<Tenure> tenures;
  auto first_of_size = tenures.size();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Tenure& next = rows[i].tenure;
    const bool same_size = i > 0 && rows[i - 1].device == rows[i].device &&
                           rows[i - 1].tenure.result.size == next.result.size;
    first_of_size = same_size ? first_of_size : tenures.size();
    const auto newest = tenures.begin() + static_cast<std::ptrdiff_t>(first_of_size);
    const bool confirms = same_size && next.cause == Cause::tuned && newest->until == next.since &&
                          !newest->failed && newest->code_hash == next.code_hash &&
                          same_choice(newest->result, next.result);
    if (confirms) {
      std::tie(newest->until, newest->failed, newest->result) =
          std::tie(next.until, next.failed, next.result);
    } else {
      tenures.insert(newest, next);
    }
  }
  return tenures;
}

Changes Control::for_each(
    const Selection& selection,
    const std::function<void(const StoredWinner&, const History&, Changes&)>& change) {
  const History history = history_on_device(selection);
  const History winners = selected(history, selection.size);
  if (winners.empty()) {
    throw Error("no winner is served for {}{}", selection.kernel,
                selection.size ? " at " + to_text(selection.size->size) : "");
  }
  Changes changes;
  store_.atomically([&] {
    for (const StoredWinner& winner : winners) {
      change(winner, history, changes);
    }
  });
  publisher_.changed(selection.kernel);
  publisher_.flush();
  return changes;
}

void Control::serve(const StoredWinner& winner, Cause cause, Changes& changes) {
  store_.serve_again(winner.id, cause, host_.unix_time());
  changes.served.emplace_back(winner.tenure.result).pinned = cause == Cause::pinned;
}

Changes Control::pin(const Selection& selection) {
  return for_each(selection, [this](const StoredWinner& winner, const History&, Changes& changes) {
    if (!winner.tenure.result.pinned) {
      serve(winner, Cause::pinned, changes);
    }
  });
}

Changes Control::unpin(const Selection& selection) {
  return for_each(selection, [this](const StoredWinner& winner, const History&, Changes& changes) {
    if (winner.tenure.result.pinned) {
      serve(winner, Cause::unpinned, changes);
    }
  });
}

Changes Control::rollback(const Selection& selection) {
  Changes made = for_each(
      selection, [this](const StoredWinner& winner, const History& history, Changes& changes) {
        if (spare_a_pin(winner, changes)) {
          return;
        }
        if (const StoredWinner* earlier = predecessor(winner, history)) {
          serve(*earlier, Cause::rolled_back, changes);
        }
      });
  if (made.served.empty()) {
    throw Error(
        "{} cannot be rolled back: {}", selection.kernel,
        made.notes.empty() ? "no policy that is still trusted came before" : made.notes.front());
  }
  return made;
}

Changes Control::forget(const Selection& selection) {
  Changes made =
      for_each(selection, [this](const StoredWinner& winner, const History&, Changes& changes) {
        if (!spare_a_pin(winner, changes)) {
          store_.forget_winner(winner.id, host_.unix_time());
          changes.withdrawn.push_back(winner.tenure.result);
        }
      });
  if (made.withdrawn.empty()) {
    throw Error("nothing of {} was forgotten: {}", selection.kernel, made.notes.front());
  }
  return made;
}

}  // namespace gridtune
