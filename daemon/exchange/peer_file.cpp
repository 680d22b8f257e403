#include "daemon/exchange/peer_file.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "client/model/text.hpp"
#include "client/protocol/json_fields.hpp"
#include "client/protocol/model_json.hpp"
#include "daemon/exchange/export_document.hpp"
#include "daemon/exchange/gzip.hpp"

namespace gridtune {
namespace {

/// This limit leaves room for half a million configurations with 32 samples each.
constexpr std::size_t max_text_bytes = 512 << 20;
/// Older caches give a failure the time 1e20.
constexpr double longest_time = 1e19;
constexpr double millisecond_ns = 1e6;

/// Python writes NaN and Infinity, which are not JSON.
void blank_non_numbers(std::string& text) {
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (in_string || c == '"') {
      in_string = in_string != (c == '"');
      i += c == '\\' ? 1 : 0;
    } else if (c == 'N' || c == 'I' || c == '-') {
      for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
        if (text.compare(i, word.size(), word) == 0) {
          text.replace(i, word.size(), "{}" + std::string(word.size() - 2, ' '));
        }
      }
    }
  }
}

/// Drops an entry's samples, which are most of a file. A cache has their mean already; a T4 file's
/// samples are replaced by theirs.
void reduce_samples(Json& entry) {
  const Json::json_pointer place{"/times/runtimes"};
  if (!entry.contains(place)) {
    entry.erase("times");
    return;
  }
  double mean = 0;
  for (const Json& sample : entry[place]) {
    mean += (sample.is_number() ? sample.get<double>() : HUGE_VAL) /
            static_cast<double>(entry[place].size());
  }
  entry["times"] = mean;
}

struct Document {
  Json header = Json::object();
  std::vector<Json> entries;
  bool cut_short = false;
};

/// Takes each entry as it is parsed, so that a run that was interrupted gives those that it has.
Document parse(const std::string& text) {
  using Event = Json::parse_event_t;
  Document document;
  std::string key;
  const auto take = [&](int depth, Event event, Json& parsed) {
    const bool ended =
        event == Event::value || event == Event::object_end || event == Event::array_end;
    if (event == Event::key && depth == 1) {
      key = parsed;
    } else if (depth == 2 && event == Event::object_end && (key == "cache" || key == "results")) {
      reduce_samples(parsed);
      document.entries.push_back(std::move(parsed));
      return false;
    } else if (depth == 1 && ended) {
      document.header[key] = parsed;
    }
    return true;
  };
  try {
    const Json emptied = Json::parse(text, take);
  } catch (const Json::parse_error& error) {
    if (error.byte <= text.size()) {
      const std::string complaint = json_complaint(error);
      throw Error("it is damaged: {}", complaint.substr(0, complaint.find("; last read")));
    }
    document.cut_short = true;
  }
  return document;
}

struct Entry {
  const Json* values = nullptr;  ///< an object that has the parameters
  std::optional<double> time_ns;
  bool allowed = true;
};

std::optional<double> time_of(const Json& value, double unit_ns) {
  const double time = value.is_number() ? value.get<double>() : 0;
  return time > 0 && time < longest_time ? std::optional{time * unit_ns} : std::nullopt;
}

Entry cache_entry(const Json& json) {
  const Json time = json.value("time", Json{});
  const Json error = json.value("__error__", Json{});
  return {&json, error.is_string() ? std::nullopt : time_of(time, millisecond_ns),
          time != "InvalidConfig" && error != "InvalidConfig"};
}

double unit_ns(const std::string& unit) {
  static const std::map<std::string, double> units{
      {"s", 1e9},  {"seconds", 1e9},      {"ms", 1e6}, {"milliseconds", 1e6}, {"miliseconds", 1e6},
      {"us", 1e3}, {"microseconds", 1e3}, {"ns", 1},   {"nanoseconds", 1}};
  std::string word = unit;
  std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::tolower(c); });
  if (!units.contains(word)) {
    throw Error("\"{}\" is no unit of time", unit);
  }
  return units.at(word);
}

Entry t4_entry(const Json& json, const std::string& usual_unit) {
  const std::string invalidity = json.value("invalidity", "correct");
  Entry entry{&required_field(json, "configuration"), std::nullopt, invalidity != "constraints"};
  if (invalidity != "correct") {
    return entry;
  }
  for (const Json& measurement : json.value("measurements", Json::array())) {
    if (measurement.value("name", "") == "time") {
      const std::string unit = measurement.value("unit", "");
      entry.time_ns =
          time_of(measurement.value("value", Json{}), unit_ns(unit.empty() ? usual_unit : unit));
      return entry;
    }
  }
  entry.time_ns = time_of(json.value("times", Json{}), unit_ns(usual_unit));
  return entry;
}

/// If a configuration is in the file twice, the later entry counts.
void fill_space(PeerResults& results, const std::vector<std::string>& names,
                const std::vector<Entry>& entries) {
  std::vector<Configuration> all(entries.size());
  for (const std::string& name : names) {
    std::vector<ParameterValue> column;
    column.reserve(entries.size());
    for (const Entry& entry : entries) {
      if (!entry.values->contains(name)) {
        throw Error("a configuration lacks the parameter \"{}\"", name);
      }
      column.push_back(entry.values->at(name).get<ParameterValue>());
    }
    const std::set<ParameterValue, ValueLess> distinct(column.begin(), column.end());
    const std::vector<ParameterValue> values(distinct.begin(), distinct.end());
    for (std::size_t i = 0; i < column.size(); ++i) {
      all[i].push_back(static_cast<std::uint32_t>(
          std::ranges::lower_bound(values, column[i], ValueLess{}) - values.begin()));
    }
    results.space.parameters.push_back({name, values});
  }
  std::map<Configuration, std::optional<double>> times;
  for (std::size_t i = 0; i < all.size(); ++i) {
    times[std::move(all[i])] = entries[i].time_ns;
  }
  for (const auto& [configuration, time] : times) {
    results.space.configurations.push_back(configuration);
    results.times_ns.push_back(time);
  }
}

/// Kernel Tuner also allows the name of a parameter as a problem size.
Size problem_size(const Json& json) {
  const Json axes = json.is_array() ? json : Json::array({json});
  const auto is_extent = [](const Json& axis) {
    return axis.is_number() && axis >= 1 && axis < 1e18;
  };
  if (axes.empty() || axes.size() > 3 || !std::ranges::all_of(axes, is_extent)) {
    return {0, 0, 0};
  }
  Size size{1, 1, 1};
  for (unsigned axis = 0; axis < axes.size(); ++axis) {
    size[axis] = axes[axis].get<std::uint64_t>();
  }
  return size;
}

PeerResults interpret(const Document& document, const std::string& name) {
  const Json& header = document.header;
  const bool is_cache = header.contains("tune_params_keys");
  const std::string unit = header.value(Json::json_pointer{"/metadata/timeunit"}, "ms");
  std::vector<Entry> entries;
  for (const Json& json : document.entries) {
    if (const Entry entry = is_cache ? cache_entry(json) : t4_entry(json, unit); entry.allowed) {
      entries.push_back(entry);
    }
  }
  if (std::ranges::none_of(entries, [](const Entry& entry) { return entry.time_ns.has_value(); })) {
    throw Error("no configuration in it has a time");
  }
  std::set<std::string> names;
  if (is_cache) {
    header.at("tune_params_keys").get_to(names);
  } else {
    for (const auto& item : entries.front().values->items()) {
      names.insert(item.key());
    }
  }
  if (names.empty() || names.size() > max_parameters) {
    throw Error("it has {} parameters, and not 1 to {}", names.size(), max_parameters);
  }
  PeerResults results{header.value("kernel_name", name), header.value("device_name", ""),
                      problem_size(header.value("problem_size", Json{}))};
  fill_space(results, {names.begin(), names.end()}, entries);
  if (document.cut_short) {
    results.notes.push_back(fmt::format(
        "The file ends early, as after an interrupted run; its {} configurations count.",
        results.times_ns.size()));
  }
  return results;
}

}  // namespace

std::shared_ptr<const PeerResults> read_peer_results(const OpenFile& file) {
  try {
    // An export may be far larger than the limit here, and is read piece by piece.
    if (starts_like_export(file)) {
      return nullptr;
    }
  } catch (const Error& error) {
    throw Error("cannot replay {}: {}", file.path(), error.what());
  }
  std::string text = file.read(max_text_bytes);
  try {
    if (is_gzip(text)) {
      text = gunzip(file, max_text_bytes);
    }
    const auto has = [&text](std::string_view key) { return text.find(key) != std::string::npos; };
    if (has("\"gridtune-recording\"") ||
        !(has("\"tune_params_keys\"") || has("\"configuration\""))) {
      return nullptr;
    }
    blank_non_numbers(text);
    check_json_nesting(text);
    const Document document = parse(std::exchange(text, {}));
    return std::make_shared<const PeerResults>(interpret(document, recording_name(file.path())));
  } catch (const Error& error) {
    throw Error("cannot replay {}: {}", file.path(), error.what());
  } catch (const Json::exception& error) {
    throw Error("cannot replay {}: it is damaged: {}", file.path(), json_complaint(error));
  }
}

}  // namespace gridtune
