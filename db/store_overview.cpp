// What is read of every served winner at once: the table at the daemon's start, and the listing.
// Both take a winner from its columns, since parsing its JSON costs twenty times as much.
#include <algorithm>
#include <map>

#include "client/model/text.hpp"
#include "db/column_text.hpp"
#include "db/store.hpp"

namespace gridtune {
namespace {

constexpr const char* winners_for_table = R"sql(
SELECT w.id, w.kernel, w.device, sweep, w.size_x, w.size_y, w.size_z, min_x, min_y, min_z,
       max_x, max_y, max_z, block_x, block_y, block_z, strategy, blocks_per_sm, cap_x, cap_y, cap_z,
       pinned, iif(module IS NULL, NULL, json_extract(detail, '$.variant')), coalesce(speed_up, 1),
  iif(module = '', coalesce(json_extract(detail, '$.list_hash'), 0), NULL),
  iif(module = '', json_extract(detail, '$.build_hash'), NULL),
  iif(instr(detail, '"rewritten"'), json_extract(detail, '$.rewritten'), NULL)
FROM served AS w JOIN results ON results.id = result WHERE kernel_name = ?
)sql";

constexpr const char* section_heading = R"sql(
SELECT devices.name, compute_major, compute_minor, sm_count, contract_hash, code_hash,
       json_extract(spec, '$.fingerprint'), json_extract(target, '$.function'),
       json_extract(target, '$.variant'), json_extract(spec, '$.kind') = 'capture'
FROM kernels, devices, sweeps WHERE (kernels.id, devices.id, sweeps.id) = (?, ?, ?)
)sql";

constexpr const char* device_figures = R"sql(
SELECT w.kernel, device_name, count(*), total(EXISTS (SELECT 1 FROM stale_sweeps WHERE id = sweep)),
       total(disturbed), min(min_x), min(min_y), min(min_z), max(max_x), max(max_y), max(max_z),
       max(speed_up), max(w.id), replayed
FROM served AS w JOIN results ON results.id = result JOIN devices ON devices.id = w.device
WHERE kernel_name = ? GROUP BY w.kernel, w.device ORDER BY replayed, max(w.id) DESC
)sql";

/// The winners of one version on one device, in the order in which they are read.
struct Section {
  RowId newest = 0;
  RowId newest_sweep = 0;
  std::vector<TableWinner> winners;
  /// JSON texts, and the numbers from 1 by which `winners` name them.
  std::map<std::string, std::uint32_t> variants;
};

TableVariant table_variant(const std::string& text) {
  const auto variant = from_column<Variant>(text);
  TableVariant row{variant.contract, {}, variant.module, variant.function, variant.arguments};
  for (const auto& [name, value] : variant.parameters) {
    row.parameters.emplace_back(name, to_text(value));
  }
  return row;
}

/// The column of the speed-up includes that of the fastest rewrite.
void add_rewritten(TableWinner& winner, const std::string& text) {
  winner.rewritten = from_column<std::vector<RewrittenWinner>>(text);
  for (RewrittenWinner& each : winner.rewritten) {
    each.ptx.clear();
  }
  if (!winner.rewritten.empty()) {
    winner.speed_up = std::max(winner.speed_up / winner.rewritten.front().speed_up, 1.0);
  }
}

/// Puts the winners in order of size, and their variants in order of first use.
void fill(TableSection& section, Section read) {
  section.winners = std::move(read.winners);
  std::ranges::sort(section.winners, {}, [](const TableWinner& winner) {
    return std::tie(winner.size.x, winner.size.y, winner.size.z);
  });
  std::vector<TableVariant> parsed(read.variants.size());
  for (const auto& [text, number] : read.variants) {
    parsed[number - 1] = table_variant(text);
  }
  const auto key_of = [](const TableVariant& each) {
    return std::pair{each.module, each.parameters};
  };
  std::map<decltype(key_of({})), std::uint32_t> indices;
  if (!section.variants.empty()) {
    indices[key_of(section.variants.front())] = 0;
  }
  for (TableWinner& winner : section.winners) {
    if (winner.variant != 0) {
      const TableVariant& variant = parsed[winner.variant - 1];
      const auto [known, is_new] = indices.try_emplace(key_of(variant), section.variants.size());
      if (is_new) {
        section.variants.push_back(variant);
      }
      winner.variant = known->second;
    }
  }
}

/// Gives the contracts of a page their indices, and parses each once.
class ContractIndex {
 public:
  ContractIndex(const sqlite::Connection& db, std::vector<Contract>& contracts)
      : db_(db), contracts_(contracts) {}

  std::uint32_t of(RowId version) {
    auto row = db_.query("SELECT contract_hash FROM kernels WHERE id = ?", version);
    row.next();
    const auto [known, is_new] = indices_.try_emplace(row.text(0), contracts_.size());
    if (is_new) {
      auto text =
          db_.query("SELECT json_extract(spec, '$.contract') FROM kernels WHERE id = ?", version);
      text.next();
      contracts_.push_back(from_column<Contract>(text.text(0)));
    }
    return known->second;
  }

 private:
  const sqlite::Connection& db_;
  std::vector<Contract>& contracts_;
  std::map<std::string, std::uint32_t> indices_;
};

std::string recorded_on(const sqlite::Connection& db, RowId winner) {
  auto row = db.query(
      "SELECT json_extract(target, '$.device.recorded_on') FROM winners "
      "JOIN results ON results.id = result JOIN sweeps ON sweeps.id = sweep WHERE winners.id = ?",
      winner);
  return row.next() ? row.text(0) : "";
}

}  // namespace

std::vector<TableSection> Store::table_sections(const std::string& name) const {
  std::map<std::pair<RowId, RowId>, Section> by_version_and_device;
  for (auto row = db_.query(winners_for_table, name); row.next();) {
    Section& read = by_version_and_device[{row.integer(1), row.integer(2)}];
    if (const RowId id = row.integer(0); id > read.newest) {
      read.newest = id;
      read.newest_sweep = row.integer(3);
    }
    read.winners.push_back(
        {size_at(row, 4),
         {size_at(row, 7), size_at(row, 10)},
         {dim3_at(row, 13), from_column<Strategy>(row.text(16)), row.real(17), dim3_at(row, 18)},
         row.integer(21) != 0,
         row.is_null(22)
             ? 0
             : read.variants.try_emplace(row.text(22), read.variants.size() + 1).first->second,
         row.real(23)});
    if (!row.is_null(24)) {
      read.winners.back().list_hash = static_cast<std::uint64_t>(row.integer(24));
      read.winners.back().build_hash = static_cast<std::uint64_t>(row.integer(25));
      read.winners.back().serial = static_cast<std::uint64_t>(row.integer(0));
    }
    if (!row.is_null(26)) {
      add_rewritten(read.winners.back(), row.text(26));
    }
  }
  std::map<std::pair<bool, RowId>, TableSection> in_order;
  for (auto& [key, read] : by_version_and_device) {
    auto row = db_.query(section_heading, key.first, key.second, read.newest_sweep);
    row.next();
    TableSection section{model_at(row, 0), std::stoull(row.text(4), nullptr, 16), row.text(6),
                         from_column<FunctionInfo>(row.text(7))};
    if (!row.is_null(8) && !section.device.replayed()) {
      section.variants.push_back(table_variant(row.text(8)));
    }
    section.is_proved = row.integer(9) != 0;
    section.code_hash = section.is_proved || !section.variants.empty() ? row.text(5) : "";
    for (TableWinner& winner : read.winners) {
      winner.speed_up = section.is_proved ? winner.speed_up : 1;
    }
    const std::pair place{section.device.replayed(), -read.newest};
    fill(section, std::move(read));
    in_order[place] = std::move(section);
  }
  std::vector<TableSection> sections;
  sections.reserve(in_order.size());
  for (auto& [place, section] : in_order) {
    sections.push_back(std::move(section));
  }
  return sections;
}

Summary Store::summary(const std::string& after, int limit) const {
  const sqlite::Transaction one_lock{db_, sqlite::Transaction::Kind::reads};
  Summary summary;
  ContractIndex contracts{db_, summary.contracts};
  for (const std::string& name : known_kernels(after, limit)) {
    auto live = db_.query(
        "SELECT k.id, plugins.name FROM live_kernels AS k "
        "LEFT JOIN plugins ON plugins.id = plugin WHERE k.name = ?",
        name);
    const bool has_live = live.next();
    const std::string plugin = has_live ? live.text(1) : "";
    const std::size_t first = summary.rows.size();
    for (auto row = db_.query(device_figures, name); row.next();) {
      const auto count = [&row](int at) { return static_cast<std::uint64_t>(row.integer(at)); };
      summary.rows.push_back(
          {.kernel = name,
           .plugin = plugin,
           .contract = contracts.of(row.integer(0)),
           .device = row.text(1),
           .recorded_on = row.integer(13) != 0 ? recorded_on(db_, row.integer(12)) : "",
           .winners = count(2),
           .stale = count(3),
           .disturbed = count(4),
           .range = {size_at(row, 5), size_at(row, 8)},
           .best_speed_up = row.is_null(11) ? std::nullopt : std::optional{row.real(11)}});
    }
    if (summary.rows.size() == first) {
      summary.rows.push_back({name, plugin, contracts.of(live.integer(0))});
    }
    summary.rows[first].suspended = suspended_count(name);
  }
  return summary;
}

}  // namespace gridtune
