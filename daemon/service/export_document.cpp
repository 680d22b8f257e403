#include "export_document.hpp"

#include <algorithm>
#include <cmath>

#include <gridtune/plan.hpp>

#include "checks.hpp"
#include "gzip.hpp"
#include "json_fields.hpp"
#include "text.hpp"

namespace gridtune {
namespace {

constexpr const char* format_name = "gridtune-recording";
constexpr int format_version = 1;

/// Room for some 600,000 measurements. Parsed, JSON takes many times its size.
constexpr std::size_t max_json_bytes = 64 << 20;
constexpr double max_sample_ns = 1e15;

/// The items of a measurement's array. The last, an object, is there only if it is needed.
enum Item : std::uint8_t { block, strategy, blocks_per_sm, screening, bursts, held_out, rare };

Json write_samples(const std::vector<double>& samples) {
  Json list = Json::array();
  for (const double sample : samples) {
    list.push_back(std::max(std::llround(sample), 1LL));
  }
  return list;
}

Json write_row(const Measurement& measurement) {
  const Policy& policy = measurement.policy;
  Json row = Json::array({policy.block, policy.strategy, policy.blocks_per_sm,
                          write_samples(measurement.screening), write_samples(measurement.bursts),
                          write_samples(measurement.held_out)});
  if (policy.grid != Policy{}.grid) {
    row[rare]["grid"] = policy.grid;
  }
  if (!measurement.parameters.empty()) {
    row[rare]["parameters"] = measurement.parameters;
    row[rare]["launch"] = measurement.launch;
  }
  if (measurement.outcome != Outcome::ok) {
    row[rare]["outcome"] = measurement.outcome;
    row[rare]["detail"] = measurement.detail;
  }
  return row;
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

Json parse_document(const std::string& bytes) {
  const std::string text = is_gzip(bytes) ? gunzip(bytes, max_json_bytes) : bytes;
  check_json_nesting(text);
  Json json;
  try {
    json = Json::parse(text);
  } catch (const Json::exception& error) {
    if (text.find(format_name) != std::string::npos) {
      // What it last read may be most of the file.
      const std::string complaint = json_complaint(error);
      throw Error("it is truncated or damaged: {}",
                  complaint.substr(0, complaint.find("; last read")));
    }
  }
  if (json.contains("KernelSpecification")) {
    throw Error("it is a T1 file, which has no results; `gridtune tune` takes it");
  }
  if (!json.is_object() || json["format"] != format_name) {
    throw Error("it is not a gridtune recording or export; `gridtune export` writes one");
  }
  if (const Json& version = json["version"]; version != format_version) {
    throw version.is_number() && version > format_version
        ? Error("it is from a newer gridtune (format {}, and this one reads {}); upgrade gridtune",
                dump(version), format_version)
        : Error("it is damaged: it has no valid version");
  }
  return json;
}

}  // namespace

std::uint64_t write_document(const OpenFile& file, Json parts) {
  parts["format"] = format_name;
  parts["version"] = format_version;
  const std::string text = dump(parts);
  if (text.size() > max_json_bytes) {
    throw Error("cannot write {}: an export holds at most {} MiB of JSON; export fewer kernels",
                file.path(), max_json_bytes >> 20);
  }
  const std::string bytes = file.path().ends_with(".gz") ? gzip(text) : text;
  file.write(bytes);
  return bytes.size();
}

void read_document(const OpenFile& file, const char* verb,
                   const std::function<void(const Json&)>& use) {
  const std::string bytes = file.read(max_json_bytes);
  try {
    use(parse_document(bytes));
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

Json write_rows(const std::vector<Measurement>& measurements) {
  Json rows = Json::array();
  for (const Measurement& measurement : measurements) {
    rows.push_back(write_row(measurement));
  }
  return rows;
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

Json write_subject(const KernelSpec& spec, Target target) {
  target.device.uuid.clear();  // Exports are passed around, and this names one physical card.
  return {{"spec", spec}, {"target", target}};
}

void read_subject(const Json& json, KernelSpec& spec, Target& target) {
  spec = read_required<KernelSpec>(json, "spec");
  target = read_required<Target>(json, "target");
  spec.contract = complete(spec.contract);
  check_spec(spec);
  check_target(target);
}

std::string kernel_label(const Json& subject, std::size_t number) {
  const Json::json_pointer name{"/spec/name"};
  return subject.contains(name) && subject[name].is_string() ? dump(subject[name])
                                                             : std::to_string(number);
}

}  // namespace gridtune
