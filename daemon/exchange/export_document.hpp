// The file that `gridtune export` writes: JSON, gzipped if its name ends in .gz, with winners, a
// recording or both. These are the pieces that both are made of. docs/internals/formats.md has the
// layout.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/protocol/json_fields.hpp"
#include "client/protocol/model_json.hpp"
#include "client/system/files/whole_file.hpp"
#include "daemon/exchange/gzip.hpp"

namespace gridtune {

/// Writes an export, buffering about a mebibyte. Write all groups of one list before the next
/// list's.
class DocumentWriter {
 public:
  explicit DocumentWriter(OpenFile file);

  /// Adds `head` to the document's `list`. The items that follow go under its key `items`.
  void begin_group(std::string_view list, const Json& head, std::string_view items);
  /// Samples are rounded to whole nanoseconds.
  void add_item(const Json& item, const std::vector<Measurement>& rows);
  void add_module(const std::string& hash, const std::string& hex);
  /// Returns the size of the file.
  std::uint64_t finish();

 private:
  /// Opens the document's member `key`. Returns false if that member is open already.
  bool enter_part(std::string_view key, const char* opening, const char* ending);
  void flush_if_full();
  void write(std::string_view bytes);

  OpenFile file_;
  std::optional<Deflater> deflater_;
  std::string text_;
  std::string part_;
  std::string part_ending_;
  bool has_items_ = false;
  std::uint64_t bytes_ = 0;
};

/// The handlers for one list of a document. The document's keys may come in any order.
struct GroupHandlers {
  std::string list;
  std::vector<std::string> head;  ///< a group's keys that its items depend on
  std::string items;
  std::string other_list;
  std::string only_other_list;  ///< the error for a document that has only `other_list`

  /// An exception from `begin` or `item` is reported as damage in the group's kernel.
  std::function<void(const Json& head)> begin;
  std::function<void(const Json& item)> item;
  std::function<void()> item_done;
  std::function<void(const std::string& hash, const Json& hex)> module;  ///< may be empty
};

/// Reads a document with one item in memory at a time. Errors, those of the handlers too, begin
/// with "cannot VERB PATH".
void read_document(const OpenFile& file, const char* verb, const GroupHandlers& handlers);

/// Whether the name of the format is near the start of the file.
bool starts_like_export(const OpenFile& file);

/// Returns the list under `key`. Throws if that is empty.
const Json::array_t& read_list(const Json& object, const char* key);

Measurement read_row(const Json& row, const KernelSpec& spec, const Target& target,
                     const Size& size);

/// Returns the policy's launch at `size`. Throws if the contract or the device refuses it.
Launch required_launch(const Contract& contract, const Policy& policy, const Target& target,
                       const Size& size);

/// Makes the head of a group: an object for one kernel on one device, to add keys to.
Json write_head(const KernelSpec& spec, Target target);
void read_head(const Json& json, KernelSpec& spec, Target& target);

}  // namespace gridtune
