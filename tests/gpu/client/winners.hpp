// Stands in for the daemon: writes the table that this process's clients read.
#pragma once

#include <string>

#include <gridtune/contract.hpp>

namespace gridtune::test {

class Winners {
 public:
  Winners();
  Winners(const Winners&) = delete;
  Winners& operator=(const Winners&) = delete;
  ~Winners();

  /// `function` is the CUfunction that is taken to have been tuned on the current device.
  void publish(const Contract& contract, void* function, Size size, const Policy& policy) const;

 private:
  std::string table_;
};

}  // namespace gridtune::test
