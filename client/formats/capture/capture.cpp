#include "client/formats/capture/capture.hpp"

#include <algorithm>

#include "client/protocol/hex.hpp"
#include "client/protocol/json_fields.hpp"
#include "client/protocol/model_json.hpp"

namespace gridtune {

GRIDTUNE_JSON_STRUCT(HeldCopies, bytes, before, after);

namespace {

/// The bounds of the addresses at which a process can have device memory.
constexpr AddressRange possible_addresses{std::uint64_t{1} << 28U, std::uint64_t{1} << 57U};

std::string part_name(const char* moment, std::size_t number) {
  return fmt::format("{}/{}", moment, number);
}

std::vector<AddressRange> allocations_of(const Capture& capture) {
  std::vector<AddressRange> ranges;
  for (const CapturedMemory& memory : capture.memory) {
    if (memory.variable.empty()) {
      ranges.push_back(memory.range());
    }
  }
  std::ranges::sort(ranges);
  return ranges;
}

void read_calls(std::string_view text, Capture& capture) {
  check_json_nesting(text);
  for (const auto& digits : read_required<std::vector<std::string>>(Json::parse(text), "calls")) {
    if (auto call = with_scalars_of(from_hex(digits), capture.arguments);
        call && *call != capture.arguments) {
      capture.other_calls.push_back(std::move(*call));
    }
  }
}

void check_capture(const Capture& capture) {
  if (capture.launch.blocks() == 0 || capture.launch.block.volume() == 0 ||
      capture.memory.size() > max_captured_memories) {
    throw Error("its launch is impossible");
  }
  std::uint64_t free_from = possible_addresses.begin;
  for (const AddressRange& range : allocations_of(capture)) {
    if (range.begin < std::exchange(free_from, range.end) ||
        !possible_addresses.contains(range.begin)) {
      throw Error("its addresses are impossible");
    }
  }
  for (const CapturedMemory& memory : capture.memory) {
    if (memory.range().bytes() == 0 || (memory.held && !memory.before.empty()) ||
        memory.before.size() != memory.after.size()) {
      throw Error("its memory differs in length before and after");
    }
  }
}

}  // namespace

std::vector<AddressRange> Capture::pages() const { return pages_of(allocations_of(*this)); }

std::vector<AddressRange> pages_of(std::span<const AddressRange> allocations) {
  std::vector<AddressRange> joined;
  for (const AddressRange& allocation : allocations) {
    const AddressRange whole = allocation.widened(captured_page_bytes);
    if (!joined.empty() && whole.begin <= joined.back().end) {
      joined.back().end = whole.end;
    } else {
      joined.push_back(whole);
    }
  }
  return joined;
}

std::vector<AddressRange> Capture::gaps() const {
  const std::vector<AddressRange> allocations = allocations_of(*this);
  std::vector<AddressRange> found;
  for (const AddressRange& page : pages()) {
    found.push_back(page);
    for (const AddressRange& allocation : allocations) {
      if (page.contains(allocation.begin)) {
        found.back().end = allocation.begin;
        found.push_back({allocation.end, page.end});
      }
    }
  }
  std::erase_if(found, [](const AddressRange& gap) { return gap.bytes() == 0; });
  return found;
}

void write_capture(const Capture& capture, const ArchiveWriter::Sink& sink) {
  Json description = {{"symbol", capture.symbol},         {"device", capture.device},
                      {"launch", capture.launch},         {"no_ptx", capture.ptx.problem},
                      {"has_output", capture.has_output}, {"store", capture.store},
                      {"arguments", Json::array()},       {"memory", Json::array()}};
  for (const std::string& argument : capture.arguments) {
    description["arguments"].push_back(to_hex(argument));
  }
  ArchiveWriter archive{PluginKind::capture, sink};
  for (std::size_t i = 0; i < capture.memory.size(); ++i) {
    const CapturedMemory& memory = capture.memory[i];
    description["memory"].push_back({{"address", memory.address},
                                     {"variable", memory.variable},
                                     {"constant", memory.is_constant},
                                     {"held", memory.held}});
    archive.add(part_name("before", i), memory.before);
    if (memory.after != memory.before) {
      archive.add(part_name("after", i), memory.after);
    }
  }
  archive.add("cubin", capture.cubin);
  archive.add("ptx", capture.ptx.text);
  archive.add("launch", dump(description));
  archive.finish();
}

void add_calls(const std::string& path, const CallSample& sample) {
  Json calls = Json::array();
  for (const std::string& call : sample.calls()) {
    calls.push_back(to_hex(call));
  }
  append_part(path, "calls", dump({{"calls", calls}}));
}

Capture read_capture(const Archive& archive) {
  const std::string_view text = archive.at("launch");
  Capture capture{.cubin = archive.at("cubin")};
  try {
    check_json_nesting(text);
    const Json description = Json::parse(text);
    capture.symbol = read_required<std::string>(description, "symbol");
    capture.device = read_required<DeviceModel>(description, "device");
    capture.launch = read_required<Launch>(description, "launch");
    for (const auto& digits : read_required<std::vector<std::string>>(description, "arguments")) {
      capture.arguments.push_back(from_hex(digits));
    }
    for (const Json& item : required_field(description, "memory")) {
      const std::string before = part_name("before", capture.memory.size());
      const std::string after = part_name("after", capture.memory.size());
      capture.memory.push_back({read_required<std::uint64_t>(item, "address"),
                                read_required<std::string>(item, "variable"),
                                read_required<bool>(item, "constant"), archive.at(before),
                                archive.at(archive.has(after) ? after : before)});
      read_field(item, "held", capture.memory.back().held);
    }
    capture.ptx =
        archive.has("ptx")
            ? CapturedPtx{std::string{archive.at("ptx")},
                          read_required<std::string>(description, "no_ptx")}
            : CapturedPtx{.problem = "gridtune 0.1 captured no PTX; record the program again"};
    read_field(description, "has_output", capture.has_output);
    read_field(description, "store", capture.store);
    if (archive.has("calls")) {
      read_calls(archive.at("calls"), capture);
    }
    check_capture(capture);
  } catch (const std::exception& error) {
    throw Error("is damaged: {}", json_complaint(error));
  }
  return capture;
}

}  // namespace gridtune
