// A call as a file, which its program writes for the daemon and a worker. It holds no array's data.
#pragma once

#include <span>
#include <string_view>

#include "client/formats/archive/archive.hpp"
#include "client/model/call.hpp"
#include "client/protocol/model_json.hpp"

namespace gridtune {

GRIDTUNE_DECLARE_JSON(Build);
GRIDTUNE_DECLARE_JSON(CallArray);
GRIDTUNE_DECLARE_JSON(CallPurpose);
GRIDTUNE_DECLARE_JSON(Call);

/// `cubins` has one for each build.
void write_call(const Call& call, std::span<const std::string_view> cubins,
                const ArchiveWriter::Sink& sink);

/// Errors read as "FILE <message>".
Call read_call(const Archive& archive);
std::string_view cubin_of_build(const Archive& archive, std::size_t build);

}  // namespace gridtune
