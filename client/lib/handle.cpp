#include "client/lib/handle.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "client/system/locations.hpp"

namespace {

using gridtune::client::Answers;
using gridtune::client::ServedRewrites;
using gridtune::client::TableFile;
using gridtune::client::Variants;

// With the coarse clock's tick and the daemon's publishing, a winner arrives within 100 ms.
constexpr std::int64_t check_interval_ns = 50'000'000;

bool can_be_reported(const gridtune::client::Application& application) {
  return application.device && !application.device->replayed() &&
         application.kernel.size() <= gridtune::max_demand_name_bytes;
}

Variants variants_of(const gridtune::client::Application& application,
                     const gridtune::TableSection& section, const gridtune::TableEntry& entry) {
  Variants variants;
  for (std::size_t i = 0; application.default_variant && i < section.variants.size(); ++i) {
    variants.push_back(gridtune::client::usable_variant(section.variants[i], entry));
  }
  return variants;
}

/// A name has only a part of the code's hash, and a cubin must never stand for other code.
std::vector<ServedRewrites> rewrites_of(const gridtune::client::Application& application,
                                        const gridtune::TableSection& section,
                                        const gridtune::TableEntry& entry) {
  if (application.code_hash.empty() || application.code_hash != section.code_hash) {
    return {};
  }
  std::vector<ServedRewrites> all;
  for (const gridtune::TableWinner& winner : section.winners) {
    ServedRewrites& own = all.emplace_back();
    for (const gridtune::RewrittenWinner& each : winner.rewritten) {
      if (const auto cubin = entry.cubins.find(each.module);
          cubin != entry.cubins.end() && each.rewrite.problem().empty()) {
        own.push_back(std::make_shared<const gridtune::client::ServedRewrite>(each, cubin->second));
      }
    }
  }
  return all;
}

/// A launch names only its variant, so each winner that has rewrites gets a variant of its own.
void add_rewritten_variants(std::vector<gridtune::TableWinner>& winners, Variants& variants,
                            const std::vector<ServedRewrites>& rewrites) {
  for (std::size_t i = 0, count = variants.size(); i < rewrites.size(); ++i) {
    if (std::uint32_t& index = winners[i].variant;
        !rewrites[i].empty() && index < count && variants[index]) {
      variants.push_back(std::make_shared<const gridtune::client::ServedVariant>(
          variants[index]->source, variants[index]->cubin, rewrites[i]));
      index = static_cast<std::uint32_t>(variants.size() - 1);
    }
  }
}

}  // namespace

gridtune_handle::gridtune_handle(gridtune::client::Application application,
                                 const gridtune_options& options)
    : application_(std::move(application)), switches_(gridtune::client::read_switches()) {
  if (switches_.disable || options.default_reason != nullptr) {
    serve({}, {}, {}, switches_.disable ? "GRIDTUNE_DISABLE is set" : options.default_reason);
    return;
  }
  const char* const named = switches_.named_table(options);
  const auto daemons =
      named == nullptr ? gridtune::client_locations() : std::vector<gridtune::Locations>{};
  tables_ = gridtune::client::tables_to_read(
      named, daemons, application_.kernel,
      application_.code_hash.empty() ? gridtune::Cubins::skipped : gridtune::Cubins::read);
  if (named == nullptr && can_be_reported(application_)) {
    std::vector<std::string> sockets;
    sockets.reserve(daemons.size());
    for (const gridtune::Locations& locations : daemons) {
      sockets.push_back(locations.demand_socket());
    }
    demand_ = std::make_unique<gridtune::client::DemandReporter>(application_, std::move(sockets));
  }
  reload();
  if (const Answers& first = *answers_.load(); switches_.require && first.winners().empty()) {
    throw gridtune::Exception(
        GRIDTUNE_NOT_TUNED,
        application_.kernel + ": GRIDTUNE_REQUIRE is set, but " + first.reason());
  }
}

void gridtune_handle::freeze(bool frozen) {
  frozen_ = frozen;
  next_check_ns_ = 0;
  // A check that began before this may still put new answers in place.
  while (frozen && checking_process_ == ::getpid()) {
    ::sched_yield();
  }
}

void gridtune_handle::check_tables(std::int64_t now_ns) noexcept {
  std::int64_t due = next_check_ns_.load();
  if (now_ns >= due && next_check_ns_.compare_exchange_strong(due, now_ns + check_interval_ns) &&
      (demand_ || !frozen_)) {
    refresh(Trigger::table_check, now_ns);
  }
}

void gridtune_handle::report_now() noexcept {
  if (demand_) {
    demand_->mark_urgent();
    refresh(Trigger::urgent_report, coarse_time_ns());
  }
}

void gridtune_handle::refresh(Trigger trigger, std::int64_t now_ns) noexcept {
  const pid_t self = ::getpid();
  const int callers_errno = errno;
  for (pid_t holder = 0; (holder = checking_process_.exchange(self)) != self;) {
    try {
      refresh_exclusively(trigger, now_ns, holder != 0);
    } catch (const std::exception&) {
      checking_process_ = 0;
      break;  // Out of memory: the last answers are still right.
    }
    checking_process_ = 0;
    // A thread that had a miss in the meantime has left its report to this thread.
    if (!demand_ || !demand_->is_urgent()) {
      break;
    }
    trigger = Trigger::urgent_report;
  }
  errno = callers_errno;
}

void gridtune_handle::refresh_exclusively(Trigger trigger, std::int64_t now_ns,
                                          bool forked_midway) {
  if (forked_midway) {
    // Another thread of the parent process was changing these members. Abandon them unread.
    std::construct_at(&all_answers_);
    for (TableFile& table : tables_) {
      table.abandon();
    }
  }
  if (trigger == Trigger::table_check && !frozen_) {
    reload();
  }
  if (demand_) {
    demand_->report(now_ns, answers_.load()->reason());
  }
}

void gridtune_handle::reload() {
  bool changed = false;
  for (TableFile& table : tables_) {
    changed = table.refresh() || changed;
  }
  if (!changed) {
    return;
  }
  std::string mismatch;
  for (const TableFile& table : tables_) {
    if (table.entry()) {
      const auto match = match_section(application_, *table.entry());
      if (match.section != nullptr) {
        serve(match.section->winners, variants_of(application_, *match.section, *table.entry()),
              switches_.no_rewrites ? std::vector<ServedRewrites>{}
                                    : rewrites_of(application_, *match.section, *table.entry()),
              {});
        return;
      }
      mismatch = mismatch.empty() ? match.reason : mismatch;
    }
  }
  const std::string& problem = tables_.front().problem();
  const std::string absence = problem.empty() ? "it has not been tuned" : problem;
  serve({}, {}, {}, mismatch.empty() ? absence : mismatch);
}

void gridtune_handle::serve(std::vector<gridtune::TableWinner> winners, Variants variants,
                            std::vector<ServedRewrites> rewrites, const std::string& reason) {
  add_rewritten_variants(winners, variants, rewrites);
  const auto same_code = [](const auto& a, const auto& b) {
    return a && b ? a->source == b->source : a == b;
  };
  auto known = std::find_if(all_answers_.begin(), all_answers_.end(), [&](const auto& answers) {
    return answers->winners() == winners && answers->reason() == reason &&
           std::ranges::equal(answers->variants(), variants, same_code);
  });
  if (known == all_answers_.end()) {
    known = all_answers_.insert(
        known, std::make_unique<Answers>(application_, std::move(winners), std::move(variants),
                                         std::move(rewrites), reason));
  }
  if (answers_.exchange(known->get()) != known->get()) {
    unlogged_ = switches_.log;
  }
}
