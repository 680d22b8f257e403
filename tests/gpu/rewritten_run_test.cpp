// Rewrites from `record --tune` to `run`, and from a manifest to its served cubin.
#include <cuda_runtime.h>
#include <gmock/gmock.h>

#include <gridtune/served_kernel.hpp>

#include "client/cuda/driver.hpp"
#include "client/protocol/json_fields.hpp"
#include "tests/support/home.hpp"

namespace gridtune::test {
namespace {

using testing::HasSubstr;

class Rewritten : public testing::Test {
 protected:
  void SetUp() override {
    if (const GpuList list = list_gpus(); list.gpus.empty()) {
      GTEST_SKIP() << list.problem;
    }
  }

  /// Expects the output that the program has alone, and returns the log.
  std::string log_of(const std::string& program, const Words& arguments) {
    Words words{"run", "--", built(program)};
    words.insert(words.end(), arguments.begin(), arguments.end());
    home_.set("GRIDTUNE_LOG", "1");
    const Finished served = home_.gridtune(words);
    home_.unset("GRIDTUNE_LOG");
    EXPECT_EQ(served.out, home_.start(program, arguments).wait().out) << served;
    return served.err;
  }

  Home home_;
  const std::string rewritable_ = "tests/bin/gridtune-rewritable";
};

TEST_F(Rewritten, CodeSharesTheProgramsVariablesAndKeepsItsResults) {
  const Json report = home_.json({"record", "--tune", "--", built(rewritable_)});
  ASSERT_EQ(report.at("kernels").size(), 2U);
  for (const Json& row : report.at("kernels")) {
    ASSERT_FALSE(row.at("advice").at("rewritten").is_null()) << row;
    const std::string name = row.at("advice").at("stored_as");
    EXPECT_THAT(home_.gridtune({"show", name}).out, HasSubstr("Rewritten, it takes"));
    EXPECT_THAT(home_.gridtune({"show", name, "--ptx"}).out, HasSubstr(".reqntid"));
  }
  EXPECT_THAT(log_of(rewritable_, {"others"}),
              testing::AllOf(testing::ContainsRegex("scale: [^\n]*rewritten"),
                             testing::ContainsRegex("reverse: [^\n]*rewritten")));
  EXPECT_THAT(log_of(rewritable_, {"beside"}), HasSubstr("its rewrite is not loaded"));
  EXPECT_THAT(home_.gridtune({"run", "--summary", "--no-rewrites", "--", built(rewritable_)}).err,
              testing::Not(HasSubstr(", rewritten")));
  EXPECT_THAT(home_.gridtune({"run", "--summary", "--", built(rewritable_)}).err,
              HasSubstr(", rewritten"));

  home_.json({"export", "-o", "winners.json"});
  Home other;
  other.json({"import", home_.folder() / "winners.json"});
  other.set("GRIDTUNE_LOG", "1");
  EXPECT_THAT(other.gridtune({"run", "--", built(rewritable_)}).err, HasSubstr("rewritten"));
}

TEST_F(Rewritten, NothingIsWithTheFlagThatTurnsThemOff) {
  home_.json({"record", "--tune", "--no-rewrites", "--", built(rewritable_)});
  EXPECT_THAT(home_.json({"list"}).at("kernels"), testing::IsEmpty());
}

TEST_F(Rewritten, CodeKeepsTheResultsOfEveryWayToLaunch) {
  const std::string program = "tests/bin/gridtune-served";
  home_.json({"record", "--tune", "--", built(program), "usual"});
  EXPECT_THAT(log_of(program, {"usual", "other_sizes", "in_chunks", "with_attributes", "refused",
                               "in_graph", "after_reset", "on_threads"}),
              HasSubstr("rewritten"));
}

TEST_F(Rewritten, CodeOfAManifestIsLaunchedByItsServedKernel) {
  constexpr int n = 1 << 24;
  home_.write("bump.cu", R"(
    extern "C" __global__ void bump(unsigned char* bytes, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) bytes[i] += 3;
    }
    void launch(unsigned char* bytes, int n) { bump<<<(n + 255) / 256, 256>>>(bytes, n); })");
  home_.json({"init", "bump.cu"});
  const Json report = home_.json({"tune", "bump.toml", "--size", std::to_string(n)});
  ASSERT_TRUE(report.at("results").at(0).contains("rewritten")) << report;

  EXPECT_EQ(home_.gridtune({"check", "bump", "--size", std::to_string(n - 77)}).status, 0);

  const std::string table = home_.folder() / "table";
  const ServedKernel bump{"bump", {.table = table.c_str()}};
  unsigned char* memory = nullptr;
  ASSERT_EQ(cudaMalloc(reinterpret_cast<void**>(&memory), n), cudaSuccess);
  for (const int count : {n, n - 77}) {
    cudaMemset(memory, 1, n);
    bump.launch(count, nullptr, memory, count);
    std::vector<unsigned char> bytes(n);
    cudaMemcpy(bytes.data(), memory, n, cudaMemcpyDeviceToHost);
    EXPECT_EQ(std::ranges::count(bytes, 4), count);
  }
}

}  // namespace
}  // namespace gridtune::test
