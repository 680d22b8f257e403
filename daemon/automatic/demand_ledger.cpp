#include "daemon/automatic/demand_ledger.hpp"

#include <algorithm>

#include "client/formats/table/demand_report.hpp"
#include "client/model/text.hpp"

namespace gridtune {
namespace {

/// However many applications report, the disk sees one commit in this time.
constexpr std::chrono::milliseconds flush_delay{1000};
/// This cap keeps forged counts from overflowing. No machine launches so many between two flushes.
constexpr std::uint64_t max_pending_launches = std::uint64_t{1} << 48U;

void add_launches(std::uint64_t& sum, std::uint64_t launches) {
  sum += std::min(launches, max_pending_launches - sum);
}

/// The registration and winners of a kernel, which decide the state of its rows of demand.
struct KernelState {
  std::optional<std::string> registered_contract;
  std::vector<TableSection> sections;
};

void set_state(Demand& row, const KernelState& kernel) {
  const auto section = std::ranges::find_if(kernel.sections, [&row](const TableSection& each) {
    return each.device == row.device &&
           std::ranges::any_of(each.winners, [&row](const TableWinner& winner) {
             return winner.range.contains(row.size);
           });
  });
  const bool is_served = section != kernel.sections.end();
  // Imported winners are served without a plugin.
  if (!kernel.registered_contract && !is_served) {
    row.state = DemandState::not_registered;
    return;
  }
  if ((kernel.registered_contract ? *kernel.registered_contract
                                  : hash_text(section->contract_hash)) != row.contract_hash) {
    row.mismatch = "it has another contract";
  }
  if (!row.mismatch.empty()) {
    row.state = DemandState::differs;
  } else {
    row.state = is_served ? DemandState::tuned : DemandState::untuned;
  }
}

}  // namespace

void DemandLedger::receive(std::string_view datagram) {
  const std::optional<DemandReport> report = decode_demand(datagram);
  if (!report) {
    host_.log(LogLevel::debug, "a demand report is malformed, or of another version");
    return;
  }
  const DeviceModel& device = report->device;
  for (const DemandCount& count : report->counts) {
    const Size min = demand_range(count.size).min;
    Demand* row =
        pending_row(report->kernel, {device.name,
                                     {report->contract_hash, device.compute_major,
                                      device.compute_minor, device.sm_count, min.x, min.y, min.z}});
    if (row == nullptr) {
      continue;
    }
    if (row->launches == 0) {
      *row = {report->kernel, hash_text(report->contract_hash), device, {}, count.size};
    }
    add_launches(row->launches, count.launches);
    if (count.served_default) {
      add_launches(row->default_launches, count.launches);
      row->size = count.size;
    }
    row->mismatch = report->mismatch;
    row->last_seen = host_.unix_time();
  }
  alarm_.expire_within(flush_delay);
}

Demand* DemandLedger::pending_row(const std::string& kernel, const Key& key) {
  if (const auto rows = pending_.find(kernel); rows != pending_.end()) {
    if (const auto row = rows->second.find(key); row != rows->second.end()) {
      return &row->second;
    }
    if (rows->second.size() >= Store::kept_demand_per_kernel) {
      return nullptr;
    }
  }
  if (pending_rows_ >= Store::kept_demand) {
    return nullptr;
  }
  ++pending_rows_;
  return &pending_[kernel][key];
}

void DemandLedger::flush() {
  if (pending_.empty()) {
    return;
  }
  std::vector<Demand> batch;
  batch.reserve(pending_rows_);
  for (const auto& [kernel, rows] : pending_) {
    for (const auto& [key, row] : rows) {
      batch.push_back(row);
    }
  }
  try {
    store_.add_demand(batch);
    pending_.clear();
    pending_rows_ = 0;
    if (std::ranges::any_of(batch, [](const Demand& row) { return row.default_launches > 0; })) {
      missed_();
    }
  } catch (const std::exception& error) {
    host_.log(LogLevel::error, fmt::format("cannot store demand: {}", error.what()));
  }
}

std::vector<Demand> DemandLedger::list() {
  flush();
  return list_stored();
}

std::vector<Demand> DemandLedger::list_stored() const {
  std::vector<Demand> rows = store_.demand();
  KernelState kernel;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i == 0 || rows[i].kernel != rows[i - 1].kernel) {
      kernel = {store_.registered_contract(rows[i].kernel), store_.table_sections(rows[i].kernel)};
    }
    set_state(rows[i], kernel);
  }
  return rows;
}

}  // namespace gridtune
