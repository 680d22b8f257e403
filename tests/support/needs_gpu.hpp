#pragma once

#include <gtest/gtest.h>

#include "client/cuda/driver.hpp"

namespace gridtune::test {

/// Skips the test, with the driver's reason, where there is no GPU.
class NeedsGpu : public testing::Test {
 protected:
  void SetUp() final {
    if (const GpuList list = list_gpus(); list.gpus.empty()) {
      GTEST_SKIP() << list.problem;
    }
    set_up_with_gpu();
  }

  virtual void set_up_with_gpu() {}
};

}  // namespace gridtune::test
