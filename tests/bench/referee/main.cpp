// gridtune-referee: answers each line of JSON on standard input with one on standard output.
//
//   {"ask": "device"}
//   {"ask": "space", "kernel": "dot", "size": [1024, 1, 1]}
//   {"ask": "verdict", "kernel": ..., "size": ..., "screening": "thorough" | "brief" | "none",
//    "picks": {NAME: {"grid": [4, 1, 1], "block": [256, 1, 1]}}}
#include <nlohmann/json.hpp>

#include <algorithm>
#include <iostream>
#include <map>
#include <string>

#include "judge.hpp"

namespace referee {
namespace {

using nlohmann::json;

template <class Triple>
Triple triple_from(const json& numbers) {
  Triple triple;
  for (unsigned axis = 0; axis < 3; ++axis) {
    numbers.at(axis).get_to(triple[axis]);
  }
  return triple;
}

json json_of(const Launch& launch) {
  return {{"grid", {launch.grid.x, launch.grid.y, launch.grid.z}},
          {"block", {launch.block.x, launch.block.y, launch.block.z}}};
}

json json_of(const Timed& timed) {
  json result = json_of(timed.launch);
  result["time_ns"] = timed.time_ns;
  return result;
}

json describe_device() {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, 0), "find a GPU");
  return {{"name", std::string{properties.name}}};
}

json describe_space(const Subject& subject) {
  json launches = json::array();
  for (const Candidate& candidate : whole_space(subject)) {
    launches.push_back(json_of(candidate.launch));
    launches.back()["blocks_per_sm"] = candidate.blocks_per_sm;
  }
  return {{"launches", launches}};
}

std::map<std::string, Launch> picks_with_baselines(const Subject& subject, const json& given) {
  std::map<std::string, Launch> picks{{"default", default_launch(subject)}};
  if (const auto launch = occupancy_launch(subject)) {
    picks["occupancy"] = *launch;
  }
  for (const auto& [name, pick] : given.items()) {
    const auto block = triple_from<gridtune::Dim3>(pick.at("block"));
    picks[name] = {triple_from<gridtune::Dim3>(pick.at("grid")), block,
                   gridtune::shared_bytes(subject.contract, block, subject.size)};
  }
  return picks;
}

json give_verdict(const Subject& subject, const json& request) {
  const auto screening = request.at("screening").get<std::string>();
  const Effort& effort = screening == "brief" ? brief : thorough;
  const auto picks = picks_with_baselines(subject, request.at("picks"));
  const std::vector<Candidate> space = whole_space(subject);

  std::vector<Launch> launches;
  if (screening != "none") {
    launches = screen(subject, space, effort);
  }
  for (const auto& [name, launch] : picks) {
    launches.push_back(launch);
  }
  const std::vector<Timed> timed = retime(subject, launches, effort);

  json verdict{{"candidates", space.size()},
               {"best", json_of(std::ranges::min(timed, {}, &Timed::time_ns))}};
  for (const auto& [name, launch] : picks) {
    verdict["picks"][name] = json_of(*std::ranges::find(timed, launch, &Timed::launch));
  }
  return verdict;
}

json answer(const json& request) {
  const auto ask = request.at("ask").get<std::string>();
  if (ask == "device") {
    return describe_device();
  }
  const Subject subject = make_subject(request.at("kernel").get<std::string>(),
                                       triple_from<gridtune::Size>(request.at("size")));
  return ask == "space" ? describe_space(subject) : give_verdict(subject, request);
}

}  // namespace
}  // namespace referee

int main() {
  try {
    for (std::string line; std::getline(std::cin, line);) {
      std::cout << referee::answer(nlohmann::json::parse(line)) << '\n' << std::flush;
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "gridtune-referee: " << error.what() << '\n';
    return 1;
  }
}
