#pragma once

#include <fstream>

#include "client/model/error.hpp"
#include "tests/support/home.hpp"

namespace gridtune::test {

/// A running gridtune-neighbour that holds a context, and computes when it is told to.
class Neighbour {
 public:
  explicit Neighbour(const Home& home)
      : folder_(home.folder()), process_(home.start("tests/bin/gridtune-neighbour", {})) {
    if (!eventually([this] { return std::filesystem::remove(folder_ / "ready"); })) {
      throw Error("the neighbour did not start");
    }
  }

  void compute() const { std::ofstream{folder_ / "go"}.flush(); }
  void leave() {
    std::filesystem::remove(folder_ / "go");
    process_.wait();
  }

 private:
  std::filesystem::path folder_;
  Process process_;
};

}  // namespace gridtune::test
