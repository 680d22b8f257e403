#include "client/formats/call/call.hpp"

#include <algorithm>

#include "client/protocol/hex.hpp"
#include "client/protocol/json_fields.hpp"

namespace gridtune {
namespace {

std::string cubin_part(std::size_t build) { return fmt::format("cubin/{}", build); }

template <class Convert>
void convert_bytes(Build& build, Convert convert) {
  std::ranges::transform(build.arguments, build.arguments.begin(), convert);
  for (auto& [symbol, bytes] : build.variables) {
    bytes = convert(bytes);
  }
}

void check_call(const Call& call) {
  if (call.kernel.kind != PluginKind::call || call.builds.empty() ||
      call.builds.size() > (call.launches ? 1 : max_call_builds)) {
    throw Error("its builds are impossible");
  }
  const auto is_held = [&call](std::uint64_t offset, std::uint64_t bytes) {
    return offset <= call.held_bytes && bytes <= call.held_bytes - offset;
  };
  std::uint64_t free_from = 0;
  for (const CallArray& array : call.arrays) {
    if (array.address < std::exchange(free_from, array.address + array.bytes) ||
        array.type > GRIDTUNE_F8_E5M2 || array.role > GRIDTUNE_INOUT ||
        (array.role != GRIDTUNE_OUT && !is_held(array.contents, array.bytes)) ||
        (array.expected && !is_held(*array.expected, array.bytes))) {
      throw Error("its arrays are impossible");
    }
  }
}

}  // namespace

#define GRIDTUNE_BUILD_FIELDS(FIELD)                                                               \
  NLOHMANN_JSON_PASTE(FIELD, parameters, cubin_hash, code_hash, function, resident_blocks, launch, \
                      arguments, variables)

void to_json(Json& json, const Build& build) {
  Build value = build;
  convert_bytes(value, to_hex);
  GRIDTUNE_BUILD_FIELDS(GRIDTUNE_WRITE_FIELD)
}

void from_json(const Json& json, Build& value) {
  GRIDTUNE_BUILD_FIELDS(GRIDTUNE_READ_FIELD)

  convert_bytes(value, from_hex);
}

GRIDTUNE_JSON_ENUM(CallPurpose, "search", "resume", "race", "confirm");
GRIDTUNE_JSON_STRUCT(CallArray, name, address, bytes, type, role, is_ignored, is_restored, contents,
                     expected);
GRIDTUNE_JSON_STRUCT(Call, kernel, size, builds, launches, ptx, purpose, list_hash, others, arrays,
                     store, allocation, held_bytes, relative_tolerance, absolute_tolerance);

void write_call(const Call& call, std::span<const std::string_view> cubins,
                const ArchiveWriter::Sink& sink) {
  ArchiveWriter archive{PluginKind::call, sink};
  archive.add("call", dump(call));
  for (std::size_t i = 0; i < cubins.size(); ++i) {
    archive.add(cubin_part(i), cubins[i]);
  }
  archive.finish();
}

Call read_call(const Archive& archive) {
  const std::string_view text = archive.at("call");
  try {
    check_json_nesting(text);
    auto call = Json::parse(text).get<Call>();
    check_call(call);
    return call;
  } catch (const std::exception& error) {
    throw Error("is damaged: {}", json_complaint(error));
  }
}

std::string_view cubin_of_build(const Archive& archive, std::size_t build) {
  return archive.at(cubin_part(build));
}

}  // namespace gridtune
