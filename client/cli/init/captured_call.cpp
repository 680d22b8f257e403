#include "client/cli/init/captured_call.hpp"

#include <algorithm>

namespace gridtune::cli {
namespace {

std::string_view captured_bytes(const Capture& capture, const Field& field) {
  return std::string_view{capture.arguments[field.parameter]}.substr(field.offset, field.bytes);
}

std::uint64_t captured_address(const Capture& capture, const Field& pointer) {
  return word_at<std::uint64_t>(captured_bytes(capture, pointer), 0);
}

}  // namespace

LaunchSite captured_site(const Capture& capture, const KernelTypes& types, HostValues& values) {
  if (!std::ranges::equal(capture.arguments, types.parameters, {}, &std::string::size,
                          &KernelParameter::bytes)) {
    throw Error(
        "the capture's arguments are not those of the source's kernel; record the program again");
  }
  ptx::Values& graph = values.graph();
  LaunchSite site{.shared_bytes = graph.number(capture.launch.shared_bytes)};
  for (unsigned axis = 0; axis < 3; ++axis) {
    site.grid.at(axis) = graph.number(capture.launch.grid[axis]);
    site.block.at(axis) = graph.number(capture.launch.block[axis]);
  }
  for (const Field& field : types.fields) {
    if (field.is_pointer || !field.type) {
      site.fields.push_back(field.is_pointer
                                ? graph.number(captured_address(capture, field) != 0 ? 1 : 0)
                                : values.lost());
      continue;
    }
    const Value value =
        load_value(*field.type, std::string{captured_bytes(capture, field)}.c_str());
    site.fields.push_back(field.type->is_real()
                              ? values.real(value.real())
                              : (value.is_whole() ? graph.number(value.whole()) : values.lost()));
  }
  return site;
}

CapturedBuffer captured_buffer(const Capture& capture, const KernelTypes& types,
                               const Field& pointer) {
  const std::uint64_t address = captured_address(capture, pointer);
  const auto memory = std::ranges::find_if(
      capture.memory, [address](auto& each) { return each.range().contains(address); });
  if (memory == capture.memory.end()) {
    return {};
  }
  std::uint64_t end = memory->range().end;
  for (const Field& other : types.fields) {
    if (const std::uint64_t next = other.is_pointer ? captured_address(capture, other) : 0;
        next > address) {
      end = std::min(end, next);
    }
  }
  return {memory->before.substr(address - memory->address), end - address};
}

}  // namespace gridtune::cli
