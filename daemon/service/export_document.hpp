// The file that `gridtune export` writes: JSON, gzipped if its name ends in .gz, with winners, a
// recording or both. These are the pieces that both are made of. docs/storage.md has the layout.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "json_fields.hpp"
#include "model_json.hpp"
#include "whole_file.hpp"

namespace gridtune {

/// Returns the size of the file.
std::uint64_t write_document(const OpenFile& file, Json parts);
/// Errors, those of `use` too, begin with "cannot VERB PATH".
void read_document(const OpenFile& file, const char* verb,
                   const std::function<void(const Json&)>& use);

/// Throws if it is empty.
const Json::array_t& read_list(const Json& object, const char* key);

/// Samples are rounded to whole nanoseconds.
Json write_rows(const std::vector<Measurement>& measurements);
Measurement read_row(const Json& row, const KernelSpec& spec, const Target& target,
                     const Size& size);

/// Throws if it is refused.
Launch required_launch(const Contract& contract, const Policy& policy, const Target& target,
                       const Size& size);

/// An object for one kernel on one device, to add keys to.
Json write_subject(const KernelSpec& spec, Target target);
void read_subject(const Json& json, KernelSpec& spec, Target& target);
/// For an error: the kernel's name if that can be read, else `number`.
std::string kernel_label(const Json& subject, std::size_t number);

}  // namespace gridtune
