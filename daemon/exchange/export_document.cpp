#include "daemon/exchange/export_document.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>

#include <gridtune/plan.hpp>

#include "client/model/text.hpp"
#include "daemon/catalog/validation.hpp"
#include "daemon/exchange/json_stream.hpp"

namespace gridtune {
namespace {

constexpr const char* format_name = "gridtune-recording";
constexpr int format_version = 1;

constexpr std::size_t buffer_bytes = 1 << 20;
constexpr double max_sample_ns = 1e15;

/// The items of a measurement's array. The last, an object, is there only if it is needed.
enum Item : std::uint8_t { block, strategy, blocks_per_sm, screening, bursts, held_out, rare };

// Rows are most of a file, so they are printed with no JSON value in between.
void write_samples(std::string& text, const std::vector<double>& samples) {
  text += ",[";
  for (const char* comma = ""; const double sample : samples) {
    text += std::exchange(comma, ",");
    text += std::to_string(std::max(std::llround(sample), 1LL));
  }
  text += ']';
}

void write_row(std::string& text, const Measurement& measurement) {
  const Policy& policy = measurement.policy;
  const bool whole = policy.blocks_per_sm == std::floor(policy.blocks_per_sm);
  fmt::format_to(std::back_inserter(text), "[[{},{},{}],\"{}\",", policy.block.x, policy.block.y,
                 policy.block.z, Json(policy.strategy).get_ref<const std::string&>());
  text += whole && policy.blocks_per_sm < INT32_MAX
              ? std::to_string(std::llround(policy.blocks_per_sm)) + ".0"
              : dump(policy.blocks_per_sm);
  write_samples(text, measurement.screening);
  write_samples(text, measurement.bursts);
  write_samples(text, measurement.held_out);
  Json extras;
  if (policy.grid != Policy{}.grid) {
    extras["grid"] = policy.grid;
  }
  if (!measurement.parameters.empty()) {
    extras["parameters"] = measurement.parameters;
    extras["launch"] = measurement.launch;
  }
  if (measurement.outcome != Outcome::ok) {
    extras["outcome"] = measurement.outcome;
    extras["detail"] = measurement.detail;
  }
  text += extras.is_null() ? "]" : "," + dump(extras) + "]";
}

/// The text of an object that is left open after one more key.
std::string with_open_list(const Json& object, std::string_view key) {
  std::string text = dump(object);
  text.back() = ',';
  return fmt::format("{}\"{}\":[", text, key);
}

std::vector<double> read_samples(const Json& list) {
  if (!list.is_array() || !std::ranges::all_of(list, &Json::is_number)) {
    throw Error("samples are a list of numbers");
  }
  auto samples = list.get<std::vector<double>>();
  if (!std::ranges::all_of(samples, [](double ns) { return ns > 0 && ns < max_sample_ns; })) {
    throw Error("a sample is not a positive time");
  }
  return samples;
}

/// Reads no further than the format and the version.
void check_header(const OpenFile& file) {
  Json header = Json::object();
  const auto begin = [&header](const JsonPath& path, Json::value_t /*type*/) {
    if (path.empty()) {
      return JsonStep::enter;
    }
    if (header.contains("format") && header.contains("version")) {
      return JsonStep::stop;
    }
    if (path[0] == "KernelSpecification") {
      throw Error("it is a T1 file, which has no results; `gridtune tune` takes it");
    }
    return path[0] == "format" || path[0] == "version" ? JsonStep::take : JsonStep::skip;
  };
  const auto take = [&header](const JsonPath& path, Json value) {
    header[path[0]] = std::move(value);
  };
  try {
    stream_json(file, {begin, take});
  } catch (const JsonSyntaxError&) {
    if (header["format"] == format_name || starts_like_export(file)) {
      throw;
    }
  }
  if (header["format"] != format_name) {
    throw Error("it is not a gridtune recording or export; `gridtune export` writes one");
  }
  if (const Json& version = header["version"]; version != format_version) {
    throw version.is_number() && version > format_version
        ? Error("it is from a newer gridtune (format {}, and this one reads {}); upgrade gridtune",
                dump(version), format_version)
        : Error("it is damaged: it has no valid version");
  }
}

/// The depths of a document's values: a list of groups, each with a list of items.
enum Depth : std::uint8_t { at_top, at_list, at_group, at_group_member, at_item };

/// Reads the file once. Where a group's items come before its head, as in a file with sorted
/// keys, only that head is kept, and the items are taken in a second reading.
class GroupReader {
 public:
  GroupReader(const OpenFile& file, const GroupHandlers& handlers)
      : file_(file), handlers_(handlers) {}

  void read() {
    read_once();
    if (groups_ == 0) {
      throw !has_list_ && has_other_list_
          ? Error("{}", handlers_.only_other_list)
          : Error("it is damaged: \"{}\" is missing, is empty or is not a list", handlers_.list);
    }
    if (!late_heads_.empty()) {
      second_reading_ = true;
      read_once();
    }
  }

 private:
  void read_once() {
    groups_ = 0;
    stream_json(file_, {std::bind_front(&GroupReader::begin, this),
                        std::bind_front(&GroupReader::take, this),
                        std::bind_front(&GroupReader::leave, this)});
  }

  JsonStep begin(const JsonPath& path, Json::value_t type) {
    const auto enter_if = [](bool wanted) { return wanted ? JsonStep::enter : JsonStep::skip; };
    if (path.size() == at_top) {
      return JsonStep::enter;
    }
    if (path[0] == "modules" && handlers_.module && !second_reading_) {
      return path.size() == at_list ? enter_if(type == Json::value_t::object) : JsonStep::take;
    }
    switch (path.size()) {
      case at_list:
        has_list_ = has_list_ || path[0] == handlers_.list;
        has_other_list_ = has_other_list_ || path[0] == handlers_.other_list;
        return enter_if(path[0] == handlers_.list && type == Json::value_t::array);
      case at_group:
        ++groups_;
        head_ = Json::object();
        items_ = 0;
        is_late_ = false;
        if (type != Json::value_t::object) {
          throw Error("it is damaged in {}: it is not an object", label());
        }
        return enter_if(!second_reading_ || late_heads_.contains(groups_));
      case at_group_member:
        if (path[2] == handlers_.items) {
          return enter_if(type == Json::value_t::array && begin_items());
        }
        return std::ranges::count(handlers_.head, path[2]) != 0 ? JsonStep::take : JsonStep::skip;
      default:
        return JsonStep::take;
    }
  }

  bool begin_items() {
    if (second_reading_) {
      head_ = Json::from_cbor(late_heads_.at(groups_));
    } else if (head_.size() < handlers_.head.size()) {
      is_late_ = true;
      return false;
    }
    in_group([this] { handlers_.begin(head_); });
    return true;
  }

  void take(const JsonPath& path, Json value) {
    if (path[0] != handlers_.list) {
      handlers_.module(path[1], value);
    } else if (path.size() == at_group_member) {
      head_[path[2]] = std::move(value);
    } else {
      ++items_;
      in_group([&] { handlers_.item(value); });
      handlers_.item_done();
    }
  }

  void leave(const JsonPath& path) {
    if (path.size() != at_group) {
      return;
    }
    if (is_late_) {
      late_heads_[groups_] = Json::to_cbor(head_);
    } else if (items_ == 0) {
      throw Error("it is damaged in {}: \"{}\" is missing, is empty or is not a list", label(),
                  handlers_.items);
    }
  }

  void in_group(const std::function<void()>& read) const {
    try {
      read();
    } catch (const std::exception& error) {
      throw Error("it is damaged in {}: {}", label(), json_complaint(error));
    }
  }

  /// The kernel's name if that can be read, else its number.
  [[nodiscard]] std::string label() const {
    const Json::json_pointer name{"/spec/name"};
    return "kernel " + (head_.contains(name) && head_[name].is_string() ? dump(head_[name])
                                                                        : std::to_string(groups_));
  }

  const OpenFile& file_;
  const GroupHandlers& handlers_;
  bool second_reading_ = false;
  bool has_list_ = false;
  bool has_other_list_ = false;
  std::size_t groups_ = 0;  // begun so far
  std::map<std::size_t, std::vector<std::uint8_t>> late_heads_;
  // These three describe the group that is being read.
  Json head_ = Json::object();
  std::size_t items_ = 0;
  bool is_late_ = false;
};

}  // namespace

DocumentWriter::DocumentWriter(OpenFile file)
    : file_(std::move(file)),
      text_(fmt::format(R"({{"format":"{}","version":{})", format_name, format_version)) {
  if (file_.path().ends_with(".gz")) {
    deflater_.emplace();
  }
}

void DocumentWriter::begin_group(std::string_view list, const Json& head, std::string_view items) {
  text_ += enter_part(list, "[", "]}]") ? "" : "]},";
  text_ += with_open_list(head, items);
  has_items_ = false;
}

void DocumentWriter::add_item(const Json& item, const std::vector<Measurement>& rows) {
  text_ += std::exchange(has_items_, true) ? "," : "";
  text_ += with_open_list(item, "rows");
  for (const char* comma = ""; const Measurement& row : rows) {
    text_ += std::exchange(comma, ",");
    write_row(text_, row);
  }
  text_ += "]}";
  flush_if_full();
}

void DocumentWriter::add_module(const std::string& hash, const std::string& hex) {
  text_ += enter_part("modules", "{", "}") ? "" : ",";
  text_ += fmt::format("{}:\"{}\"", dump(hash), hex);
  flush_if_full();
}

std::uint64_t DocumentWriter::finish() {
  text_ += part_ending_ + "}";
  write(deflater_ ? deflater_->finish(text_) : text_);
  return bytes_;
}

bool DocumentWriter::enter_part(std::string_view key, const char* opening, const char* ending) {
  if (part_ == key) {
    return false;
  }
  part_ = key;
  text_ += fmt::format("{},\"{}\":{}", std::exchange(part_ending_, ending), key, opening);
  return true;
}

void DocumentWriter::flush_if_full() {
  if (text_.size() >= buffer_bytes) {
    write(deflater_ ? deflater_->add(text_) : text_);
    text_.clear();
  }
}

void DocumentWriter::write(std::string_view bytes) {
  file_.write(bytes);
  bytes_ += bytes.size();
}

bool starts_like_export(const OpenFile& file) {
  return FileText{file}.next().find(fmt::format("\"{}\"", format_name)) != std::string_view::npos;
}

void read_document(const OpenFile& file, const char* verb, const GroupHandlers& handlers) {
  try {
    check_header(file);
    GroupReader{file, handlers}.read();
  } catch (const Error& error) {
    throw Error("cannot {} {}: {}", verb, file.path(), error.what());
  }
}

const Json::array_t& read_list(const Json& object, const char* key) {
  const Json& list = required_field(object, key);
  if (!list.is_array() || list.empty()) {
    throw Error("\"{}\" is empty, or is not a list", key);
  }
  return list.get_ref<const Json::array_t&>();
}

Measurement read_row(const Json& row, const KernelSpec& spec, const Target& target,
                     const Size& size) {
  if (!row.is_array() || row.size() < rare) {
    throw Error("a row is a list of a block, a strategy, blocks per SM and three lists of samples");
  }
  Measurement measurement{.policy = {row.at(block).get<Dim3>(), row.at(strategy).get<Strategy>(),
                                     row.at(blocks_per_sm).get<double>()},
                          .screening = read_samples(row.at(screening)),
                          .bursts = read_samples(row.at(bursts)),
                          .held_out = read_samples(row.at(held_out))};
  if (row.size() > rare) {
    read_field(row.at(rare), "grid", measurement.policy.grid);
    read_field(row.at(rare), "outcome", measurement.outcome);
    read_field(row.at(rare), "detail", measurement.detail);
    read_field(row.at(rare), "parameters", measurement.parameters);
    read_field(row.at(rare), "launch", measurement.launch);
  }
  if (measurement.policy.blocks_per_sm < 0) {
    throw Error("a policy has a negative number of blocks per SM");
  }
  if (measurement.parameters.empty()) {
    measurement.launch = required_launch(spec.contract, measurement.policy, target, size);
  }
  return measurement;
}

Launch required_launch(const Contract& contract, const Policy& policy, const Target& target,
                       const Size& size) {
  Launch launch;
  if (const Refusal refusal = Plan{contract, policy, limits_of(target)}.launch(size, launch);
      refusal != Refusal::none) {
    throw Error("{} cannot be launched: {}", to_text(policy), describe(refusal));
  }
  return launch;
}

Json write_head(const KernelSpec& spec, Target target) {
  target.device.uuid.clear();  // Exports are passed around, and this names one physical card.
  return {{"spec", spec}, {"target", target}};
}

void read_head(const Json& json, KernelSpec& spec, Target& target) {
  spec = read_required<KernelSpec>(json, "spec");
  target = read_required<Target>(json, "target");
  spec.contract = complete(spec.contract);
  check_spec(spec);
  check_target(target);
}

}  // namespace gridtune
