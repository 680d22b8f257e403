// Exports and imports of results. They run on threads of their own.
#pragma once

#include <vector>

#include "client/system/files/whole_file.hpp"
#include "daemon/catalog/publisher.hpp"
#include "daemon/catalog/store_gate.hpp"
#include "daemon/exchange/export_writer.hpp"
#include "daemon/host/background_tasks.hpp"
#include "db/store.hpp"

namespace gridtune {

/// Its functions may be called only while the store's gate is open.
class Exchange {
 public:
  Exchange(StoreGate& gate, Store& store, Publisher& publisher)
      : gate_(gate),
        store_(store),
        publisher_(publisher),
        exports_(gate.ungated()),
        imports_(gate.ungated()) {}

  using Export = decltype(&write_export);

  /// `write` is `write_export` or `write_table`.
  void run_export(Export write, const ExportRequest& request, const OpenFile& file,
                  Reply<ExportReport> reply);
  /// Imports all the files, or none. `vet` is called on another thread for each file that holds
  /// code, and may throw.
  void import_results(const std::vector<OpenFile>& files, std::function<void(const OpenFile&)> vet,
                      Reply<ImportReport> reply);

  /// Cancels the pending exports and imports, and all later ones.
  void cancel();
  [[nodiscard]] bool idle() const { return exports_.idle() && imports_.idle(); }

 private:
  /// Calls `work(store, cancellation)` on the thread of `background`. The gate is closed meanwhile
  /// to whatever would conflict with its `access`.
  template <class T, class Work>
  void with_store(BackgroundTasks& background, StoreAccess access, Work work, Reply<T> reply);

  StoreGate& gate_;
  Store& store_;
  Publisher& publisher_;
  // Two threads, so that the gate is never closed for an import that waits behind an export.
  BackgroundTasks exports_;
  BackgroundTasks imports_;
};

}  // namespace gridtune
