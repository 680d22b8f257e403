#include "daemon/catalog/control.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "client/model/axes.hpp"
#include "client/model/text.hpp"
#include "daemon/catalog/lookups.hpp"
#include "daemon/catalog/validation.hpp"

namespace gridtune {
namespace {

using History = std::vector<StoredWinner>;

bool stands(const StoredWinner& row) { return row.period.current_code && !row.period.until; }

/// Those that stand; with a size, the one that a client gets for it on each device, or else would
/// get if it were not suspended.
std::vector<const StoredWinner*> selected(const History& history,
                                          const std::optional<TypedSize>& size) {
  std::vector<const StoredWinner*> rows;
  std::map<std::pair<RowId, bool>, std::vector<Result>> covering;  // by device and suspension
  for (const StoredWinner& row : history) {
    if (stands(row) && (!size || row.period.result.range.contains(size->size))) {
      rows.push_back(&row);
      if (size) {
        covering[{row.device, row.period.suspended}].push_back(row.period.result);
      }
    }
  }
  if (size) {
    std::map<RowId, Size> chosen;
    for (const auto& [key, winners] : covering) {
      chosen.emplace(key.first, served_winner(winners, size->size)->size);
    }
    std::erase_if(rows, [&chosen](const StoredWinner* row) {
      return chosen.at(row->device) != row->period.result.size;
    });
  }
  return rows;
}

/// Finds what a rollback goes back to.
class Predecessors {
 public:
  Predecessors(const History& history, const Store& store) {
    for (const StoredWinner& row : history) {
      push(stacks_[size_key(row)], row);
      if (!failed_.contains(row.version)) {
        failed_[row.version] = store.failed_choices(row.version);
      }
    }
  }

  [[nodiscard]] const StoredWinner* of(const StoredWinner& winner) const {
    // Whatever put the winner in doubt may apply to those before it too.
    if (winner.period.suspended) {
      return nullptr;
    }
    const Rows& stack = stacks_.at(size_key(winner));
    const auto found = std::find_if(stack.rbegin(), stack.rend(), [&](const StoredWinner* earlier) {
      return !same_choice(earlier->period.result, winner.period.result) &&
             !earlier->period.suspended &&
             !is_among(earlier->period.result, failed_.at(earlier->version));
    });
    return found != stack.rend() ? *found : nullptr;
  }

 private:
  using Rows = std::vector<const StoredWinner*>;
  using SizeKey = std::tuple<RowId, RowId, std::uint64_t, std::uint64_t, std::uint64_t>;

  static SizeKey size_key(const StoredWinner& row) {
    const Size& size = row.period.result.size;
    return {row.version, row.device, size.x, size.y, size.z};
  }

  /// The policies of one size form a stack: a change pushes, and a rollback pops.
  static void push(Rows& stack, const StoredWinner& row) {
    const auto top_differs = [&] {
      return !same_choice(stack.back()->period.result, row.period.result);
    };
    while (row.period.cause == Cause::rolled_back && !stack.empty() && top_differs()) {
      stack.pop_back();
    }
    if (!stack.empty() && !top_differs()) {
      stack.pop_back();
    }
    stack.push_back(&row);
  }

  std::map<SizeKey, Rows> stacks_;
  std::map<RowId, std::vector<FailedChoice>> failed_;  // by version
};

/// Returns whether the winner is pinned.
bool spare_a_pin(const StoredWinner& winner, Changes& changes) {
  if (winner.period.result.pinned) {
    changes.notes = {"pinned winners were left as they are; `gridtune unpin` frees them"};
  }
  return winner.period.result.pinned;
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
    devices.insert(row.period.result.device);
  }
  if (!selection.device.empty() && !devices.contains(selection.device)) {
    throw Error("{} has no results on \"{}\"{}", selection.kernel, selection.device,
                devices.empty() ? "" : ", only on " + name_list({devices.begin(), devices.end()}));
  }
  std::erase_if(history, [&](const StoredWinner& row) {
    return !selection.device.empty() && row.period.result.device != selection.device;
  });
  return history;
}

std::vector<WinnerPeriod> Control::history(const Selection& selection) const {
  History rows =
      selection.changed_sizes
          ? store_.changed_history(selection.kernel, selection.device, *selection.changed_sizes)
          : history_on_device(selection);
  std::erase_if(rows, [&](const StoredWinner& row) {
    return selection.size && !row.period.result.range.contains(selection.size->size);
  });
  std::ranges::stable_sort(rows, {}, [](const StoredWinner& row) {
    const Size& size = row.period.result.size;
    return std::tuple{row.device, size.x, size.y, size.z};
  });
  std::vector<WinnerPeriod> periods;
  for (auto first = rows.begin(); first != rows.end();) {
    const auto last = std::find_if(first, rows.end(), [&first](const StoredWinner& row) {
      return row.device != first->device || row.period.result.size != first->period.result.size;
    });
    std::vector<WinnerPeriod> of_size;
    for (; first != last; ++first) {
      const WinnerPeriod& next = first->period;
      WinnerPeriod* newest = of_size.empty() ? nullptr : &of_size.back();
      if (newest != nullptr && next.cause == Cause::tuned && newest->until == next.since &&
          !newest->failed && newest->code_hash == next.code_hash &&
          same_choice(newest->result, next.result)) {
        std::tie(newest->until, newest->failed, newest->result, newest->suspended) =
            std::tie(next.until, next.failed, next.result, next.suspended);
      } else {
        of_size.push_back(next);
      }
    }
    std::move(of_size.rbegin(), of_size.rend(), std::back_inserter(periods));
  }
  return periods;
}

Changes Control::for_each(const Selection& selection, const History& history,
                          const std::function<void(const StoredWinner&, Changes&)>& change) {
  const std::vector<const StoredWinner*> winners = selected(history, selection.size);
  if (winners.empty()) {
    throw Error("no winner is served for {}{}", selection.kernel,
                selection.size ? " at " + to_text(selection.size->size) : "");
  }
  Changes changes;
  publisher_.commit(store_, {selection.kernel}, [&] {
    for (const StoredWinner* winner : winners) {
      change(*winner, changes);
    }
  });
  return changes;
}

void Control::serve(const StoredWinner& winner, Cause cause, Changes& changes) {
  store_.serve_again(winner.id, cause, host_.unix_time());
  changes.served.emplace_back(winner.period.result).pinned = cause == Cause::pinned;
  if (winner.period.suspended) {
    changes.notes = {all_suspended(winner.period.result.kernel).what()};
  }
}

Changes Control::set_pinned(const Selection& selection, bool pinned) {
  return for_each(selection, history_on_device(selection),
                  [&](const StoredWinner& winner, Changes& changes) {
                    if (winner.period.result.pinned != pinned) {
                      serve(winner, pinned ? Cause::pinned : Cause::unpinned, changes);
                    }
                  });
}

Changes Control::rollback(const Selection& selection) {
  const History history = history_on_device(selection);
  const Predecessors predecessors{history, store_};
  Changes made = for_each(selection, history, [&](const StoredWinner& winner, Changes& changes) {
    if (spare_a_pin(winner, changes)) {
      return;
    }
    if (const StoredWinner* earlier = predecessors.of(winner)) {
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
  Changes made = for_each(selection, history_on_device(selection),
                          [this](const StoredWinner& winner, Changes& changes) {
                            if (!spare_a_pin(winner, changes)) {
                              store_.forget_winner(winner.id, host_.unix_time());
                              changes.withdrawn.push_back(winner.period.result);
                            }
                          });
  if (made.withdrawn.empty()) {
    throw Error("nothing of {} was forgotten: {}", selection.kernel, made.notes.front());
  }
  return made;
}

}  // namespace gridtune
