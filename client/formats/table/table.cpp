#include "client/formats/table/table.hpp"

#include <algorithm>
#include <bit>

#include "client/model/keys/contract_fields.hpp"
#include "client/model/keys/hash.hpp"

namespace gridtune {
namespace {

constexpr std::string_view magic = "gridtune";
constexpr std::size_t checksum_bytes = 8;
constexpr std::size_t header_bytes = magic.size() + 8 + checksum_bytes;
constexpr std::size_t slot_bytes = 20 + checksum_bytes;
// Room for about 150,000 winners of one kernel; it bounds what a forged length can allocate.
constexpr std::uint32_t max_entry_bytes = 16U << 20U;
constexpr std::uint32_t max_cubin_bytes = 256U << 20U;

/// A slot of the open-addressed index. A length of zero marks an empty one.
struct Slot {
  std::uint64_t name_hash = 0;
  std::uint64_t offset = 0;
  std::uint32_t length = 0;
};

std::string sealed(const std::string& bytes) {
  ByteWriter checksum;
  checksum(hash_bytes(bytes));
  return bytes + checksum.bytes();
}

std::string read_sealed(const ReadBytes& read, std::uint64_t offset, std::size_t length) {
  std::string bytes = read(offset, length);
  if (bytes.size() != length || length < checksum_bytes) {
    throw DamagedTable("it is cut short");
  }
  std::uint64_t checksum = 0;
  ByteReader{std::string_view{bytes}.substr(length - checksum_bytes)}(checksum);
  bytes.resize(length - checksum_bytes);
  if (checksum != hash_bytes(bytes)) {
    throw DamagedTable("a checksum does not match");
  }
  return bytes;
}

template <class Stream, class Function>
void function_fields(Stream& io, Function& function) {
  io(function.symbol, function.registers, function.static_shared_bytes, function.local_bytes,
     function.max_threads);
}

template <class Stream, class Choice>
void policy_fields(Stream& io, Choice& policy) {
  io(policy.block.x, policy.block.y, policy.block.z, policy.grid.x, policy.grid.y, policy.grid.z,
     policy.strategy, policy.blocks_per_sm);
}

template <class Stream, class Pairs>
void pair_fields(Stream& io, Pairs& pairs) {
  io.count(pairs);
  for (auto& [first, second] : pairs) {
    io(first, second);
  }
}

/// The entry's cubins follow it in a record of `cubin_bytes`, since most clients have no use for
/// them.
template <class Stream, class Entry>
void entry_fields(Stream& io, Entry& entry, std::uint32_t& cubin_bytes) {
  const auto triple = [&io](auto& v) { io(v.x, v.y, v.z); };
  io(entry.kernel, cubin_bytes);
  io.count(entry.sections);
  for (auto& section : entry.sections) {
    auto& device = section.device;
    io(device.name, device.compute_major, device.compute_minor, device.sm_count);
    io(section.contract_hash, section.fingerprint);
    function_fields(io, section.function);
    io(section.code_hash);
    io.count(section.variants);
    for (auto& variant : section.variants) {
      contract_fields(io, variant.contract);
      pair_fields(io, variant.parameters);
      io(variant.module);
      function_fields(io, variant.function);
      pair_fields(io, variant.arguments);
    }
    io.count(section.winners);
    for (auto& winner : section.winners) {
      triple(winner.size);
      triple(winner.range.min);
      triple(winner.range.max);
      policy_fields(io, winner.policy);
      io(winner.pinned, winner.variant);
    }
  }
}

/// These follow the entry's other fields if any section is proved. Older clients stop before them.
template <class Stream, class Entry>
void proved_fields(Stream& io, Entry& entry) {
  for (auto& section : entry.sections) {
    io(section.is_proved);
    for (auto& winner : section.winners) {
      io(winner.speed_up);
    }
  }
}

/// These follow `proved_fields` if the winners are the configurations of calls.
template <class Stream, class Entry>
void configuration_fields(Stream& io, Entry& entry) {
  for (auto& section : entry.sections) {
    for (auto& winner : section.winners) {
      io(winner.list_hash, winner.build_hash, winner.serial);
    }
  }
}

/// These follow `configuration_fields` if any winner has a rewrite.
template <class Stream, class Entry>
void rewrite_fields(Stream& io, Entry& entry) {
  for (auto& section : entry.sections) {
    for (auto& winner : section.winners) {
      io.count(winner.rewritten);
      for (auto& each : winner.rewritten) {
        auto& rewrite = each.rewrite;
        io(rewrite.block.x, rewrite.block.y, rewrite.block.z, rewrite.dimensions, rewrite.loop,
           rewrite.pack, rewrite.split, rewrite.weave, rewrite.partners, rewrite.resident_blocks,
           rewrite.alternates);
        io.count(rewrite.folded);
        for (auto& argument : rewrite.folded) {
          io(argument.parameter, argument.offset, argument.length, argument.value,
             argument.is_real);
        }
        policy_fields(io, each.policy);
        io(each.module, each.speed_up);
      }
    }
  }
}

/// How many of those three groups of fields an entry needs.
unsigned later_groups(const TableEntry& entry) {
  unsigned groups = 0;
  for (const TableSection& section : entry.sections) {
    groups = std::max(groups, section.is_proved ? 1U : 0U);
    for (const TableWinner& winner : section.winners) {
      groups = std::max({groups, winner.serial != 0 ? 2U : 0U, winner.rewritten.empty() ? 0U : 3U});
    }
  }
  return groups;
}

/// Reads or writes groups for as long as `has_group` says so.
template <class Stream, class Entry, class HasGroup>
void later_fields(Stream& io, Entry& entry, HasGroup has_group) {
  for (const auto fields : {proved_fields<Stream, Entry>, configuration_fields<Stream, Entry>,
                            rewrite_fields<Stream, Entry>}) {
    if (!has_group()) {
      return;
    }
    fields(io, entry);
  }
}

TableEntry list_of_proved_symbols(const std::vector<TableEntry>& entries) {
  TableEntry list{std::string{proved_symbols_entry}};
  for (const TableEntry& entry : entries) {
    for (const TableSection& section : entry.sections) {
      if (section.is_proved) {
        list.sections.push_back(
            {.function = {section.function.symbol}, .winners = section.winners, .is_proved = true});
      }
    }
  }
  return list;
}

std::map<std::string, std::string> read_cubins(const ReadBytes& read, std::uint64_t offset,
                                               std::uint32_t length) {
  if (length > max_cubin_bytes) {
    throw DamagedTable("a kernel's cubins are larger than the limit of 256 MiB");
  }
  const std::string bytes = read_sealed(read, offset, length);
  ByteReader fields{bytes};
  std::vector<std::pair<std::string, std::string>> cubins;
  pair_fields(fields, cubins);
  return {std::make_move_iterator(cubins.begin()), std::make_move_iterator(cubins.end())};
}

std::uint32_t read_slot_count(const ReadBytes& read) {
  const std::string header = read_sealed(read, 0, header_bytes);
  if (!header.starts_with(magic)) {
    throw DamagedTable("it is not a gridtune table");
  }
  std::uint32_t version = 0;
  std::uint32_t slots = 0;
  ByteReader{std::string_view{header}.substr(magic.size())}(version, slots);
  if (version != table_version) {
    throw DamagedTable("it has format " + std::to_string(version) +
                       ", which needs a newer libgridtune");
  }
  return slots;
}

}  // namespace

std::string encode_table(const std::vector<TableEntry>& kernels) {
  const TableEntry symbols = list_of_proved_symbols(kernels);
  std::vector<std::reference_wrapper<const TableEntry>> entries{kernels.begin(), kernels.end()};
  if (!symbols.sections.empty()) {
    entries.emplace_back(symbols);
  }
  // At most half full, so that a lookup reads about two slots.
  std::vector<Slot> slots(std::bit_ceil((2 * entries.size()) + 1));
  const std::size_t body_offset = header_bytes + (slots.size() * slot_bytes);
  std::string body;
  for (const TableEntry& entry : entries) {
    ByteWriter code;
    pair_fields(code, entry.cubins);
    const std::string cubins = entry.cubins.empty() ? "" : sealed(code.bytes());
    auto cubin_bytes = static_cast<std::uint32_t>(cubins.size());
    ByteWriter fields;
    entry_fields(fields, entry, cubin_bytes);
    later_fields(fields, entry, [left = later_groups(entry)]() mutable { return left-- != 0; });
    const std::string bytes = sealed(fields.bytes());
    const std::uint64_t hash = hash_bytes(entry.kernel);
    std::size_t index = hash % slots.size();
    while (slots[index].length != 0) {
      index = (index + 1) % slots.size();
    }
    slots[index] = {hash, body_offset + body.size(), static_cast<std::uint32_t>(bytes.size())};
    body += bytes + cubins;
  }

  ByteWriter header;
  header(table_version, static_cast<std::uint32_t>(slots.size()));
  std::string table = sealed(std::string{magic} + header.bytes());
  for (const Slot& slot : slots) {
    ByteWriter fields;
    fields(slot.name_hash, slot.offset, slot.length);
    table += sealed(fields.bytes());
  }
  return table + body;
}

std::optional<TableEntry> find_entry(const ReadBytes& read, std::string_view kernel,
                                     Cubins cubins) {
  const std::uint32_t slots = read_slot_count(read);
  const std::uint64_t hash = hash_bytes(kernel);
  for (std::uint64_t probe = 0; probe < slots; ++probe) {
    const std::uint64_t index = ((hash % slots) + probe) % slots;
    Slot slot;
    ByteReader{read_sealed(read, header_bytes + (index * slot_bytes), slot_bytes)}(
        slot.name_hash, slot.offset, slot.length);
    if (slot.length == 0) {
      break;
    }
    if (slot.name_hash != hash) {
      continue;
    }
    if (slot.length > max_entry_bytes) {
      throw DamagedTable("an entry is larger than the limit of 16 MiB");
    }
    const std::string bytes = read_sealed(read, slot.offset, slot.length);
    ByteReader fields{bytes};
    TableEntry entry;
    std::uint32_t cubin_bytes = 0;
    entry_fields(fields, entry, cubin_bytes);
    later_fields(fields, entry, [&fields] { return !fields.is_at_end(); });
    if (entry.kernel == kernel) {
      if (cubins == Cubins::read && cubin_bytes != 0) {
        entry.cubins = read_cubins(read, slot.offset + slot.length, cubin_bytes);
      }
      return entry;
    }
  }
  return std::nullopt;
}

}  // namespace gridtune
