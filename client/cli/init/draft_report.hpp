// What `gridtune init` says about the manifest that it has written.
#pragma once

#include "client/cli/init/draft.hpp"
#include "client/protocol/json.hpp"

namespace gridtune::cli {

struct DraftReport {
  std::string path;
  std::string typed_path;
  std::string compile_commands;
  Draft draft;
};

/// The default launch, the buffers' sizes and the blanks.
std::string draft_text(const DraftReport& report);
void to_json(Json& json, const DraftReport& report);

}  // namespace gridtune::cli
