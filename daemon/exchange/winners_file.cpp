#include "daemon/exchange/winners_file.hpp"

#include "client/model/keys/hash.hpp"
#include "client/model/text.hpp"
#include "client/protocol/hex.hpp"
#include "daemon/catalog/validation.hpp"
#include "daemon/tuning/launches/sweep.hpp"

namespace gridtune {
namespace {

void check_winner(const GroupHead& head, const PortableWinner& winner) {
  const Result& result = winner.result;
  if (result.kernel != head.spec.name || result.device != head.target.device.model.name) {
    throw Error("it names another kernel or device");
  }
  if (!result.range.contains(result.size) || !(result.time_ns > 0) || winner.decided < 0) {
    throw Error("its range or its times are impossible");
  }
  if (result.variant.has_value() == head.spec.parameters.empty() ||
      head.target.variant.has_value() != (head.spec.kind == PluginKind::manifest)) {
    throw Error("its variants do not suit its kernel");
  }
  KernelSpec spec = head.spec;
  Target target = head.target;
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

PortableWinner read_winner(const GroupHead& head, const Json& item) {
  PortableWinner winner{.result = read_required<Result>(item, "result")};
  winner.result.stale = false;  // Staleness depends on this machine's driver.
  winner.decided = read_required<UnixTime>(item, "decided");
  try {
    check_winner(head, winner);
    for (const Json& row : required_field(item, "rows")) {
      winner.measurements.push_back(read_row(row, head.spec, head.target, winner.result.size));
    }
  } catch (const std::exception& error) {
    throw Error("size {}: {}", to_text(winner.result.size), json_complaint(error));
  }
  return winner;
}

std::string read_module(const std::string& hash, const Json& hex) {
  std::string cubin = hex.is_string() ? from_hex(hex.get_ref<const std::string&>()) : "";
  if (hash_text(hash_bytes(cubin)) != hash) {
    throw Error("it is damaged: a cubin does not match its hash");
  }
  return cubin;
}

}  // namespace

void WinnersWriter::begin(const GroupHead& head) {
  target_ = head.target;
  if (Json json = write_head(head.spec, head.target); json != head_) {
    document_.begin_group("winners", json, "results");
    head_ = std::move(json);
  }
}

void WinnersWriter::add(const PortableWinner& winner) {
  document_.add_item({{"decided", winner.decided}, {"result", winner.result}}, winner.measurements);
  for (std::string& hash : modules_of(target_, winner.result)) {
    modules_.insert(std::move(hash));
  }
}

void WinnersWriter::finish(const Store& store) {
  for (const std::string& hash : modules_) {
    document_.add_module(hash, to_hex(store.module(hash)));
  }
}

void read_winners(const OpenFile& file, WinnerImport& import,
                  const std::function<void(const OpenFile&)>& vet,
                  const Cancellation& cancellation) {
  GroupHead head;
  bool is_new_head = false;
  PortableWinner winner;
  std::set<std::string> named;
  std::set<std::string> held;
  const auto begin = [&](const Json& json) {
    read_head(json, head.spec, head.target);
    is_new_head = true;
  };
  const auto merge = [&] {
    cancellation.throw_if_requested();
    if (std::exchange(is_new_head, false)) {
      import.begin(head);
    }
    for (std::string& hash : modules_of(head.target, winner.result)) {
      named.insert(std::move(hash));
    }
    import.add(winner);
  };
  read_document(
      file, "import",
      {.list = "winners",
       .head = {"spec", "target"},
       .items = "results",
       .other_list = "kernels",
       .only_other_list = "it holds no winners, only a recording, which `gridtune replay` takes",
       .begin = begin,
       .item = [&](const Json& item) { winner = read_winner(head, item); },
       .item_done = merge,
       .module =
           [&](const std::string& hash, const Json& hex) {
             import.add_module(hash, read_module(hash, hex));
             held.insert(hash);
           }});
  for (const std::string& hash : named) {
    if (!held.contains(hash)) {
      throw Error("cannot import {}: it is damaged: \"modules\" lacks the cubin {}", file.path(),
                  hash);
    }
  }
  if (!held.empty()) {
    vet(file);
  }
}

}  // namespace gridtune
