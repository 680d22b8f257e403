// An operator's say over what is served. Each change is whole or not made, and published at once.
#pragma once

#include <functional>
#include <vector>

#include "daemon/catalog/publisher.hpp"

namespace gridtune {

class Control {
 public:
  Control(Host& host, Store& store, Publisher& publisher)
      : host_(host), store_(store), publisher_(publisher) {}

  /// By device and size, and then the newest first.
  [[nodiscard]] std::vector<WinnerPeriod> history(const Selection& selection) const;

  Changes pin(const Selection& selection) { return set_pinned(selection, true); }
  Changes unpin(const Selection& selection) { return set_pinned(selection, false); }
  /// Serves the policy that came before, and again goes further back. One that has failed
  /// verification at any size, or is suspended, is passed over. This and `forget` leave pins alone.
  Changes rollback(const Selection& selection);
  Changes forget(const Selection& selection);

 private:
  using History = std::vector<StoredWinner>;

  /// Throws unless the kernel is known.
  [[nodiscard]] History history_on_device(const Selection& selection) const;
  /// Calls `change` for each selected winner that stands. Throws if there is none.
  Changes for_each(const Selection& selection, const History& history,
                   const std::function<void(const StoredWinner&, Changes&)>& change);
  Changes set_pinned(const Selection& selection, bool pinned);
  void serve(const StoredWinner& winner, Cause cause, Changes& changes);

  Host& host_;
  Store& store_;
  Publisher& publisher_;
};

}  // namespace gridtune
