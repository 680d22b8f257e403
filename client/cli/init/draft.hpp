// A manifest for a compiled kernel. What cannot be derived is a blank.
#pragma once

#include "client/cli/init/compiled_source.hpp"
#include "client/cli/init/host/runtime_calls.hpp"
#include "client/formats/capture/capture.hpp"

namespace gridtune::cli {

struct DraftRequest {
  std::string source;  ///< its absolute path, like the manifest's
  std::string manifest;
  CompilerFlags flags;
  const Capture* capture = nullptr;
  GpuAttributes gpu;
};

struct DraftBuffer {
  std::string name;
  std::string type;
  std::string role;
  std::string length;
  std::optional<std::uint64_t> bytes;  ///< at the largest size
};

/// Captured data that the manifest names, which belongs beside it.
struct DraftFile {
  std::string name;
  std::string_view bytes;
};

struct Draft {
  std::string kernel;
  std::string text;
  std::string size;              ///< the largest
  std::optional<Launch> launch;  ///< the default at that size
  bool is_launch_assumed = true;
  std::string why_block_is_fixed;
  std::vector<std::string> assumptions;  ///< which of the possible calls this is
  std::vector<DraftBuffer> buffers;
  std::vector<DraftFile> files;
};

Draft draft_manifest(const CompiledSource& source, const Signature& kernel,
                     const DraftRequest& request);

/// All is blank but the template's name.
Draft draft_for_template(const std::string& name, const DraftRequest& request);

}  // namespace gridtune::cli
