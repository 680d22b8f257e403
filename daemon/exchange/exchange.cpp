#include "daemon/exchange/exchange.hpp"

#include "daemon/catalog/validation.hpp"
#include "daemon/exchange/winners_file.hpp"

namespace gridtune {
namespace {

ImportReport with_notes(ImportOutcome outcome) {
  std::vector<std::string>& notes = outcome.report.notes;
  if (!outcome.other_builds.empty()) {
    notes.push_back(
        fmt::format("Winners of {} are for another build than the one here. They are kept, and "
                    "served once that build is added.",
                    name_list(outcome.other_builds)));
  }
  if (outcome.suspended != 0) {
    notes.push_back(fmt::format(
        "{} of {} arrived suspended: such winners are {}.", winners_words(outcome.suspended),
        name_list(outcome.suspended_kernels), until_checked(outcome.suspended_kernels)));
  }
  if (outcome.withdrawn != 0) {
    notes.push_back(
        fmt::format("It leaves out {} that a later change here, such as `forget`, has withdrawn.",
                    winners_words(outcome.withdrawn)));
  }
  if (outcome.future_dated != 0) {
    notes.push_back(fmt::format(
        "{} had a date in the future, which counts as now. Check the clocks of both machines.",
        winners_words(outcome.future_dated)));
  }
  return std::move(outcome.report);
}

/// The state that an import's thread hands back, even if it fails.
struct ImportState {
  Publisher::Draft draft;
  bool is_published = false;
  StoreCounts counts;
};

}  // namespace

template <class T, class Work>
void Exchange::with_store(BackgroundTasks& background, StoreAccess access, Work work,
                          Reply<T> reply) {
  // Where there can be no second connection, the service lends its own.
  auto own = std::make_shared<std::optional<Store>>(store_.open_another());
  const bool closes = !*own || access == StoreAccess::writes;
  if (closes) {
    gate_.close(*own ? StoreAccess::reads : StoreAccess::none);
  }
  background.run<T>(
      [this, own, work = std::move(work)](const Cancellation& cancellation) {
        std::optional<Store> store = std::exchange(*own, std::nullopt);
        return work(store ? *store : store_, cancellation);
      },
      [this, closes, reply = std::move(reply)](const Answer<T>& answer) {
        if (closes) {
          gate_.open();
        }
        reply(answer);
      });
}

void Exchange::run_export(Export write, const ExportRequest& request, const OpenFile& file,
                          Reply<ExportReport> reply) {
  with_store(
      exports_, StoreAccess::reads,
      [write, request, file](const Store& store, const Cancellation& cancellation) {
        ExportReport report;
        store.in_snapshot([&] { report = write(store, request, file, cancellation); });
        return report;
      },
      std::move(reply));
}

void Exchange::import_results(const std::vector<OpenFile>& files,
                              std::function<void(const OpenFile&)> vet, Reply<ImportReport> reply) {
  const auto state = std::make_shared<ImportState>(ImportState{publisher_.begin_draft()});
  const auto merge = [files, vet = std::move(vet), state, now = gate_.unix_time()](
                         Store& store, const Cancellation& cancellation) {
    ImportOutcome outcome;
    store.atomically([&] {
      WinnerImport import{store, now};
      for (const OpenFile& file : files) {
        read_winners(file, import, vet, cancellation);
      }
      outcome = import.finish();
      for (const std::string& kernel : outcome.report.kernels) {
        state->draft.contents.read(store, kernel);
      }
      state->counts = store.counts();
      // Publishing comes before the commit, so that a table that cannot be written undoes the
      // import.
      state->draft.contents.write(state->draft.path);
      state->is_published = true;
    });
    return with_notes(std::move(outcome));
  };
  const auto conclude = [this, state, reply = std::move(reply)](const Answer<ImportReport>& done) {
    try {
      const ImportReport& report = done.get();
      store_.adopt_counts(state->counts);
      publisher_.adopt(std::move(state->draft));
      gate_.log(LogLevel::info, fmt::format("imported {} winners of {}", report.imported,
                                            name_list(report.kernels)));
    } catch (const std::exception&) {
      if (state->is_published) {
        publisher_.undo_draft();
      }
    }
    reply(done);
  };
  with_store<ImportReport>(imports_, StoreAccess::writes, merge, conclude);
}

void Exchange::cancel() {
  exports_.cancel();
  imports_.cancel();
}

}  // namespace gridtune
