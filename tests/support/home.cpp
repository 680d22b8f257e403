#include "tests/support/home.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "client/protocol/json_fields.hpp"

namespace gridtune::test {

Home::Home() {
  std::string name = std::filesystem::temp_directory_path() / "gridtune-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw Error("cannot make the folder {}", name);
  }
  folder_ = std::filesystem::canonical(name);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string variable = *entry;
    if (const std::size_t equals = variable.find('='); !variable.starts_with("GRIDTUNE_")) {
      set(variable.substr(0, equals), variable.substr(equals + 1));
    }
  }
  set("GRIDTUNE_HOME", folder_);
  set("LC_ALL", "C");
}

Home::~Home() {
  try {
    gridtune({"stop"});
    std::filesystem::remove_all(folder_);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cannot clean up %s: %s\n", folder_.c_str(), error.what());
  }
}

std::string Home::write(const std::string& name, const std::string& contents) const {
  const std::filesystem::path path = folder_ / name;
  std::filesystem::create_directories(path.parent_path());
  if (!(std::ofstream{path, std::ios::binary} << contents << std::flush)) {
    throw Error("cannot write {}", path.string());
  }
  return path;
}

Process Home::start(const std::string& program, Words arguments) const {
  arguments.insert(arguments.begin(), built(program));
  Words environment;
  for (const auto& [name, value] : variables_) {
    environment.push_back(fmt::format("{}={}", name, value));
  }
  return {std::move(arguments), std::move(environment), folder_};
}

Finished Home::gridtune(Words arguments) const {
  return start("bin/gridtune", std::move(arguments)).wait();
}

Json Home::json(Words arguments) const {
  arguments.insert(arguments.begin(), "--json");
  const Finished finished = gridtune(arguments);
  if (finished.status != 0) {
    throw Error("gridtune {} ended with status {}: {}{}", dump(arguments), finished.status,
                finished.err, finished.out);
  }
  return Json::parse(finished.out);
}

}  // namespace gridtune::test
