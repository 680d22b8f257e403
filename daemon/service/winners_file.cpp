#include "winners_file.hpp"

#include "checks.hpp"
#include "encodings.hpp"
#include "export_document.hpp"
#include "hash.hpp"
#include "pinning.hpp"
#include "recording_file.hpp"
#include "text.hpp"

namespace gridtune {
namespace {

void check_winner(const PortableWinner& winner) {
  const Result& result = winner.result;
  if (result.kernel != winner.spec.name || result.device != winner.target.device.model.name) {
    throw Error("it names another kernel or device");
  }
  if (!result.range.contains(result.size) || !(result.time_ns > 0) || winner.decided < 0) {
    throw Error("its range or its times are impossible");
  }
  if (result.variant.has_value() == winner.spec.parameters.empty() ||
      winner.target.variant.has_value() != (winner.spec.kind == PluginKind::manifest)) {
    throw Error("its variants do not suit its kernel");
  }
  KernelSpec spec = winner.spec;
  Target target = winner.target;
  if (result.variant) {
    spec.contract = result.variant->contract;
    target.function = result.variant->function;
    check_spec(spec);
  }
  if (result.policy != default_policy(spec.contract, target.function.max_threads)) {
    if (const std::string problem = policy_problem(spec, result.policy); !problem.empty()) {
      throw Error("{}", problem);
    }
  }
  required_launch(spec.contract, result.policy, target, result.size);
}

std::string read_module(const Json& document, const std::string& hash) {
  std::string cubin =
      from_hex(read_required<std::string>(required_field(document, "modules"), hash.c_str()));
  if (hash_text(hash_bytes(cubin)) != hash) {
    throw Error("a cubin does not match its hash");
  }
  return cubin;
}

void read_group(const Json& document, const Json& group, std::vector<PortableWinner>& winners) {
  PortableWinner common;
  read_subject(group, common.spec, common.target);
  for (const Json& entry : read_list(group, "results")) {
    PortableWinner& winner = winners.emplace_back(common);
    winner.result = read_required<Result>(entry, "result");
    winner.result.stale = false;  // That depends on this machine's driver.
    winner.decided = read_required<UnixTime>(entry, "decided");
    try {
      check_winner(winner);
      for (const std::string& hash : modules_of(winner.target, winner.result)) {
        winner.modules[hash] = read_module(document, hash);
      }
      for (const Json& row : required_field(entry, "rows")) {
        winner.measurements.push_back(
            read_row(row, winner.spec, winner.target, winner.result.size));
      }
    } catch (const std::exception& error) {
      throw Error("size {}: {}", to_text(winner.result.size), json_complaint(error));
    }
  }
}

}  // namespace

std::uint64_t write_winners(const OpenFile& file, const std::vector<PortableWinner>& winners,
                            const Recording& recording) {
  Json groups = Json::array();
  Json last_subject;
  for (const PortableWinner& winner : winners) {
    if (Json subject = write_subject(winner.spec, winner.target); subject != last_subject) {
      groups.push_back(subject);
      last_subject = std::move(subject);
    }
    groups.back()["results"].push_back({{"decided", winner.decided},
                                        {"result", winner.result},
                                        {"rows", write_rows(winner.measurements)}});
  }
  Json parts = {{"winners", std::move(groups)}};
  for (const PortableWinner& winner : winners) {
    for (const auto& [hash, cubin] : winner.modules) {
      parts["modules"][hash] = to_hex(cubin);
    }
  }
  if (!recording.kernels.empty()) {
    parts["kernels"] = recording_json(recording);
  }
  return write_document(file, std::move(parts));
}

std::vector<PortableWinner> read_winners(const OpenFile& file) {
  std::vector<PortableWinner> winners;
  read_document(file, "import", [&](const Json& document) {
    if (!document.contains("winners") && document.contains("kernels")) {
      throw Error("it holds no winners, only a recording, which `gridtune replay` takes");
    }
    std::string where;
    try {
      std::size_t number = 0;
      for (const Json& group : read_list(document, "winners")) {
        where = " in kernel " + kernel_label(group, ++number);
        read_group(document, group, winners);
      }
    } catch (const std::exception& error) {
      throw Error("it is damaged{}: {}", where, json_complaint(error));
    }
  });
  return winners;
}

}  // namespace gridtune
