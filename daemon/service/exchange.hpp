// Results leaving for other machines, and arriving from them.
#pragma once

#include <vector>

#include "errands.hpp"
#include "publisher.hpp"
#include "store.hpp"
#include "whole_file.hpp"

namespace gridtune {

class Exchange {
 public:
  Exchange(Host& host, Store& store, Publisher& publisher, Errands& errands)
      : host_(host), store_(store), publisher_(publisher), errands_(errands) {}

  /// The served winners, and the latest exhaustive results as a recording.
  void export_results(const ExportRequest& request, const OpenFile& file,
                      Reply<ExportReport> reply);
  void export_table(const ExportRequest& request, const OpenFile& file, Reply<ExportReport> reply);
  /// All the files, or none. `vet` sees those with code in them, on another thread, and may throw.
  void import_results(const std::vector<OpenFile>& files, std::function<void(const OpenFile&)> vet,
                      Reply<ImportReport> reply);

 private:
  ImportReport merge(const std::vector<PortableWinner>& winners);

  Host& host_;
  Store& store_;
  Publisher& publisher_;
  Errands& errands_;
};

}  // namespace gridtune
