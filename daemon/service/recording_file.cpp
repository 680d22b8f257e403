#include "recording_file.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <gridtune/plan.hpp>

#include "checks.hpp"
#include "gzip.hpp"
#include "json_fields.hpp"
#include "model_json.hpp"
#include "sweep.hpp"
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
  if (measurement.outcome != Outcome::ok) {
    row[rare]["outcome"] = measurement.outcome;
    row[rare]["detail"] = measurement.detail;
  }
  return row;
}

Json write_kernel(const RecordedKernel& kernel) {
  Json sizes = Json::array();
  for (const RecordedSize& recorded : kernel.sizes) {
    Json rows = Json::array();
    for (const Measurement& measurement : recorded.measurements) {
      rows.push_back(write_row(measurement));
    }
    sizes.push_back({{"size", recorded.size}, {"rows", std::move(rows)}});
  }
  Target target = kernel.target;
  target.device.uuid.clear();  // Recordings are passed around, and this names one physical card.
  return {{"spec", kernel.spec},
          {"target", target},
          {"cache", kernel.cache},
          {"sizes", std::move(sizes)}};
}

const Json::array_t& read_list(const Json& object, const char* key) {
  const Json& list = required_field(object, key);
  if (!list.is_array() || list.empty()) {
    throw Error("\"{}\" is empty, or is not a list", key);
  }
  return list.get_ref<const Json::array_t&>();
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

Measurement read_row(const Json& row, const RecordedKernel& kernel, const Size& size) {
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
  }
  if (measurement.policy.blocks_per_sm < 0) {
    throw Error("a policy has a negative number of blocks per SM");
  }
  const Plan plan{kernel.spec.contract, measurement.policy, limits_of(kernel.target)};
  if (const Refusal refusal = plan.launch(size, measurement.launch); refusal != Refusal::none) {
    throw Error("{} cannot be launched: {}", to_text(measurement.policy), describe(refusal));
  }
  return measurement;
}

RecordedKernel read_kernel(const Json& json) {
  RecordedKernel kernel{read_required<KernelSpec>(json, "spec"),
                        read_required<Target>(json, "target"),
                        read_required<CacheMode>(json, "cache")};
  kernel.spec.contract = complete(kernel.spec.contract);
  check_spec(kernel.spec);
  check_target(kernel.target);
  for (const Json& entry : read_list(json, "sizes")) {
    RecordedSize recorded{read_required<Size>(entry, "size")};
    std::size_t row_number = 0;
    try {
      if (const std::string problem = size_problem(kernel.spec, recorded.size); !problem.empty()) {
        throw Error("{}", problem);
      }
      if (std::ranges::count(kernel.sizes, recorded.size, &RecordedSize::size) != 0) {
        throw Error("the size is there twice");
      }
      for (const Json& row : read_list(entry, "rows")) {
        ++row_number;
        recorded.measurements.push_back(read_row(row, kernel, recorded.size));
      }
    } catch (const std::exception& error) {
      throw Error("size {}{}: {}", to_text(recorded.size),
                  row_number == 0 ? "" : fmt::format(", row {}", row_number),
                  json_complaint(error));
    }
    kernel.sizes.push_back(std::move(recorded));
  }
  return kernel;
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
  if (!json.is_object() || json["format"] != format_name) {
    throw Error("it is not a gridtune recording; `gridtune export` writes one");
  }
  if (const Json& version = json["version"]; version != format_version) {
    throw version.is_number() && version > format_version
        ? Error("it is from a newer gridtune (format {}, and this one reads {}); upgrade gridtune",
                dump(version), format_version)
        : Error("it is damaged: it has no valid version");
  }
  return json;
}

/// Its name, if that can be read.
std::string label_of(const Json& kernel, std::size_t number) {
  const Json::json_pointer name{"/spec/name"};
  return kernel.contains(name) && kernel[name].is_string() ? dump(kernel[name])
                                                           : std::to_string(number);
}

Recording read_kernels(const Json& document) {
  Recording recording;
  std::set<std::string> names;
  std::string where;
  try {
    for (const Json& json : read_list(document, "kernels")) {
      where = fmt::format(" in kernel {}", label_of(json, recording.kernels.size() + 1));
      const RecordedKernel& kernel = recording.kernels.emplace_back(read_kernel(json));
      if (!names.insert(kernel.spec.name).second) {
        throw Error("it is there twice");
      }
    }
  } catch (const std::exception& error) {
    throw Error("it is damaged{}: {}", where, json_complaint(error));
  }
  return recording;
}

}  // namespace

std::uint64_t write_recording(const OpenFile& file, const Recording& recording) {
  Json kernels = Json::array();
  for (const RecordedKernel& kernel : recording.kernels) {
    kernels.push_back(write_kernel(kernel));
  }
  const std::string text =
      dump({{"format", format_name}, {"version", format_version}, {"kernels", std::move(kernels)}});
  if (text.size() > max_json_bytes) {
    throw Error("cannot write {}: a recording holds at most {} MiB of JSON; export fewer kernels",
                file.path(), max_json_bytes >> 20);
  }
  const std::string bytes = file.path().ends_with(".gz") ? gzip(text) : text;
  file.write(bytes);
  return bytes.size();
}

Recording read_recording(const OpenFile& file) {
  const std::string bytes = file.read(max_json_bytes);
  try {
    return read_kernels(parse_document(bytes));
  } catch (const Error& error) {
    throw Error("cannot replay {}: {}", file.path(), error.what());
  }
}

std::string recording_name(const std::string& path) {
  std::string name = path.substr(path.rfind('/') + 1);
  for (const std::string_view ending : {".gz", ".json"}) {
    if (name.ends_with(ending) && name.size() > ending.size()) {
      name.resize(name.size() - ending.size());
    }
  }
  return name;
}

}  // namespace gridtune
