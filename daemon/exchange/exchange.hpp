// Results leaving for other machines, and arriving from them. The work is done on other threads.
#pragma once

#include <vector>

#include "client/system/files/whole_file.hpp"
#include "daemon/catalog/publisher.hpp"
#include "daemon/catalog/store_gate.hpp"
#include "daemon/host/background_tasks.hpp"
#include "db/store.hpp"

namespace gridtune {

/// Call it only while the gate is open.
class Exchange {
 public:
  Exchange(StoreGate& gate, Store& store, Publisher& publisher)
      : gate_(gate),
        store_(store),
        publisher_(publisher),
        exports_(gate.ungated()),
        imports_(gate.ungated()) {}

  /// The served winners, and the latest exhaustive results as a recording.
  void export_results(const ExportRequest& request, const OpenFile& file,
                      Reply<ExportReport> reply);
  void export_table(const ExportRequest& request, const OpenFile& file, Reply<ExportReport> reply);
  /// All the files, or none. `vet` sees those with code in them, on another thread, and may throw.
  void import_results(const std::vector<OpenFile>& files, std::function<void(const OpenFile&)> vet,
                      Reply<ImportReport> reply);

  /// Of these and all later calls.
  void cancel();
  [[nodiscard]] bool idle() const { return exports_.idle() && imports_.idle(); }

 private:
  using Export = std::function<ExportReport(const Store&, const Cancellation&)>;

  /// Calls `work(store, cancellation)` on the thread of `errands`. The gate is closed meanwhile to
  /// whatever would conflict with its `access`.
  template <class T, class Work>
  void with_store(BackgroundTasks& background, StoreAccess access, Work work, Reply<T> reply);
  void run_export(Export write, Reply<ExportReport> reply);

  StoreGate& gate_;
  Store& store_;
  Publisher& publisher_;
  // Apart, so that the gate is never closed for an import that waits behind an export.
  BackgroundTasks exports_;
  BackgroundTasks imports_;
};

}  // namespace gridtune
