#include "client/python/calls/stored_winners.hpp"

#include <algorithm>
#include <charconv>

#include "client/lib/switches.hpp"
#include "client/lib/table_file.hpp"
#include "client/protocol/model_json.hpp"
#include "client/python/calls/driver_errors.hpp"
#include "client/python/calls/functions.hpp"

namespace gridtune::calls {
namespace {

/// Any whole number among the parameters may be the length of a tile.
std::vector<std::uint64_t> tiles_of(const StoredWinner& stored) {
  std::vector<std::uint64_t> tiles;
  for (const auto& [name, text] : stored.parameters) {
    std::uint32_t tile = 0;
    std::from_chars(text.data(), text.data() + text.size(), tile);
    if (tile > 1 && name != "num_warps" && name != "num_stages") {
      tiles.push_back(tile);
    }
  }
  return tiles;
}

/// A kernel that lacks a mask is right only where its tile divides the length, and one that lacks a
/// loop only where one tile covers it. A block may also take several tiles at a time.
bool has_shown_all_tails(const StoredWinner& stored, const Size& size) {
  const std::vector<std::uint64_t> tiles = tiles_of(stored);
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::uint64_t tuned = stored.winner.size[axis];
    const auto leaves_a_tail = [&](std::uint64_t tile) {
      return tuned % tile == 0 && size[axis] % tile != 0;
    };
    for (auto tile = tiles.begin(); tile != tiles.end(); ++tile) {
      if (leaves_a_tail(*tile) || (tuned <= *tile && size[axis] > *tile) ||
          std::any_of(tiles.begin(), tile,
                      [&](auto other) { return leaves_a_tail(*tile * other); })) {
        return false;
      }
    }
  }
  return true;
}

Need need_of(const StoredWinner& stored, const Size& size, std::uint64_t list_hash) {
  const TableWinner& winner = stored.winner;
  if (!winner.range.contains(size)) {
    return Need::search;
  }
  if (winner.pinned) {
    return Need::nothing;
  }
  if (has_shown_all_tails(stored, size)) {
    return winner.list_hash == list_hash ? Need::nothing : Need::race;
  }
  return winner.list_hash == list_hash ? Need::confirm : Need::search;
}

}  // namespace

std::vector<StoredWinner> rank_winners(const TableSection& section, const Size& size,
                                       std::uint64_t list_hash) {
  std::vector<StoredWinner> ranked;
  for (const TableWinner& winner : section.winners) {
    StoredWinner& stored = ranked.emplace_back(StoredWinner{winner});
    if (winner.variant < section.variants.size()) {
      stored.parameters = section.variants[winner.variant].parameters;
    }
    stored.need = need_of(stored, size, list_hash);
  }
  std::ranges::stable_sort(ranked, {}, [&size](const StoredWinner& each) {
    const TableWinner& winner = each.winner;
    return std::tuple{each.need, !winner.pinned, winner.size != size,
                      each.need == Need::nothing ? winner.serial : 0,
                      size_distance(winner.size, size)};
  });
  return ranked;
}

std::vector<StoredWinner> stored_winners(const std::string& kernel, const DeviceModel& device,
                                         const Size& size, std::uint64_t list_hash, Cubins cubins) {
  const client::Switches switches = client::read_switches();
  std::vector<StoredWinner> all;
  for (client::TableFile& table :
       client::tables_to_read(switches.named_table({}), client_locations(), kernel, cubins)) {
    table.refresh();
    TableEntry entry = table.entry().value_or(TableEntry{});
    for (const TableSection& section : entry.sections) {
      if (section.device != device) {
        continue;
      }
      for (StoredWinner& stored : rank_winners(section, size, list_hash)) {
        for (const RewrittenWinner& each : stored.winner.rewritten) {
          stored.cubins.push_back(entry.cubins[each.module]);
        }
        all.push_back(std::move(stored));
      }
    }
  }
  std::ranges::stable_sort(all, {}, &StoredWinner::need);
  return all;
}

Json stored_configurations(const Request& request) {
  constexpr std::array needs{"nothing", "confirm", "race", "search"};
  Json all = Json::array();
  for (const auto& [winner, parameters, need, cubins] : stored_winners(
           request.get<std::string>("kernel"), required_gpu().model, request.get<Size>("size"),
           request.get<std::uint64_t>("list_hash"), Cubins::skipped)) {
    all.push_back({{"parameters", parameters},
                   {"size", winner.size},
                   {"build_hash", winner.build_hash},
                   {"need", needs.at(static_cast<std::size_t>(need))}});
  }
  return all;
}

}  // namespace gridtune::calls
