#include "daemon/worker/cuda/nvml.hpp"

#include <gmock/gmock.h>

#include "tests/support/process.hpp"

namespace gridtune::worker {
namespace {

using testing::HasSubstr;

Nvml fake(const std::string& uuid) {
  return Nvml{uuid, test::built("tests/plugins/fake_nvml.so").c_str()};
}

TEST(Nvml, GivesTheLoadAndTheDriversRelease) {
  const Nvml nvml = fake("0");
  EXPECT_EQ(nvml.load().utilisation, 37U);
  EXPECT_EQ(nvml.load().free_bytes, 50U);
  EXPECT_EQ(nvml.load().problem, "");
  EXPECT_EQ(nvml.driver_release(), "580.95.05");
}

TEST(Nvml, HeatAndThePowerBrakeThrottleButIdlenessAndThePowerCapDoNot) {
  for (const char* reasons : {"8", "20", "48", "88"}) {
    EXPECT_TRUE(fake(reasons).load().throttled) << reasons;
  }
  for (const char* reasons : {"0", "1", "2", "4"}) {
    EXPECT_FALSE(fake(reasons).load().throttled) << reasons;
  }
}

TEST(Nvml, WhatCannotBeReadIsUnknownAndSaysWhy) {
  for (const auto& [load, why] :
       {std::pair{fake("MIG-1").load(), "utilisation: Not Supported"},
        std::pair{fake("").load(), "find the GPU: Not Found"},
        std::pair{Nvml{"0", "libnone.so"}.load(), "libnone.so was not found"}}) {
    EXPECT_EQ(load.utilisation, std::nullopt) << why;
    EXPECT_THAT(load.problem, HasSubstr(why));
  }
}

}  // namespace
}  // namespace gridtune::worker
