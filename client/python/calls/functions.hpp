// What the Python package asks of C++ when it tunes a call. docs/internals/python.md has the flow.
#pragma once

#include <span>
#include <string_view>

#include "client/protocol/json_fields.hpp"

namespace gridtune::calls {

/// Cubins and PTX come beside the JSON, so that they are not copied.
struct Request {
  const Json& json;
  std::span<const std::string_view> blobs;

  template <class T>
  [[nodiscard]] T get(const char* key) const {
    return read_required<T>(json, key);
  }
};

/// The current context's GPU. A thread that has none gets the primary context of "ordinal".
Json describe_gpu(const Request& request);
/// Returns a stream that takes one launch and does not run it.
Json begin_recording(const Request& request);
/// Returns that launch as a `Build`, with these "variables"; null if there was none.
Json end_recording(const Request& request);

/// Compiles the one variant of the manifest at "path".
Json compile_source(const Request& request);
/// Of a cubin and its PTX: what the kernel's parameters are, and which variables the host fills.
Json describe_code(const Request& request);

/// Copies "views" on "stream". The other three functions take the "snapshot" that this returns.
Json take_snapshot(const Request& request);
/// Keeps what the arrays hold now as the expected outputs.
Json keep_expected(const Request& request);
/// Writes the file of a call, and returns its path.
Json write_call_file(const Request& request);
Json drop_snapshot(const Request& request);

/// The stored configurations of a kernel, the most suitable for "size" first.
Json stored_configurations(const Request& request);
/// The launches of one build under its declared or proved contract, with any stored winner.
/// That winner's rewrite is loaded if there is an "original", the build's CUfunction.
Json plan_launches(const Request& request);

}  // namespace gridtune::calls
