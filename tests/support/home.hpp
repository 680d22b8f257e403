#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "client/protocol/json.hpp"
#include "tests/support/process.hpp"

namespace gridtune::test {

/// A private GRIDTUNE_HOME, which is also the working folder of the programs that run in it.
/// At its end, its daemon is stopped and the folder is removed.
class Home {
 public:
  Home();
  Home(const Home&) = delete;
  Home& operator=(const Home&) = delete;
  ~Home();

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// Returns the file's absolute path.
  std::string write(const std::string& name, const std::string& contents) const;

  /// For the programs that start from now on.
  void set(const std::string& variable, const std::string& value) { variables_[variable] = value; }
  void unset(const std::string& variable) { variables_.erase(variable); }

  /// `program` is as for `built`.
  [[nodiscard]] Process start(const std::string& program, Words arguments) const;

  /// Runs the CLI to its end.
  Finished gridtune(Words arguments) const;

  /// The same with --json; throws unless it succeeds.
  Json json(Words arguments) const;

 private:
  std::filesystem::path folder_;
  std::map<std::string, std::string> variables_;
};

}  // namespace gridtune::test
