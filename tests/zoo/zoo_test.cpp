// One sweep over every broken kernel and every good one, on a real GPU.
#include "tests/zoo/zoo.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <set>

#include <gridtune/plan.hpp>

#include "client/protocol/daemon_messages.hpp"
#include "client/protocol/json_fields.hpp"
#include "tests/support/home.hpp"
#include "tests/support/needs_gpu.hpp"

namespace gridtune::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using zoo::bad_block;
using zoo::tuned_size;

using IsWrong = bool (*)(std::uint64_t n, const Launch& launch);

std::uint64_t threads_of(const Launch& launch) { return launch.blocks() * launch.block.x; }

bool has_bad_block(std::uint64_t /*n*/, const Launch& launch) {
  return launch.block.x == bad_block;
}
bool lacks_threads(std::uint64_t n, const Launch& launch) { return threads_of(launch) < n; }
bool is_no_power_of_two(std::uint64_t /*n*/, const Launch& launch) {
  return !std::has_single_bit(launch.block.x);
}
bool strides_wrongly(std::uint64_t n, const Launch& launch) {
  return has_bad_block(n, launch) && threads_of(launch) >= tuned_size && lacks_threads(n, launch);
}

struct Exhibit {
  std::string kernel;
  IsWrong is_wrong;  ///< null if the kernel must have no winner at all
  Words diagnosis;   ///< all of these are in what `tune` says of it
};

std::vector<Exhibit> exhibits() {
  const std::string wrong_default = "the default launch itself is wrong";
  return {
      {"unguarded_write", nullptr, {wrong_default, "wrote \"y\"[", "bounds guard"}},
      {"unguarded_read", nullptr, {wrong_default, "read past the end", "bounds guard"}},
      {"underrun", has_bad_block, {"\"y\"[-2]", "below zero"}},
      {"changed_input", has_bad_block, {"changed the input \"x\"[131072]", "inout"}},
      {"stray_write", has_bad_block, {"\"y\"[262143]", "leaves alone"}},

      {"no_stride_loop", lacks_threads, {"unwritten", "has no loop"}},
      {"no_block_index", nullptr, {"lacks blockIdx"}},
      {"needs_power_of_two", is_no_power_of_two, {"\"sum\"[0]", "powers_of_two()"}},
      {"wrong_below", has_bad_block, {"at size 262143"}},
      {"wrong_above", has_bad_block, {"at size 262145"}},
      {"wrong_at_one", has_bad_block, {"at size 1 "}},
      {"wrong_second_stride", strides_wrongly, {"strides correctly"}},
      {"refuses", has_bad_block, {}},
      {"unbounded_scratch", nullptr, {"\"partials\"", "max_blocks"}},
      {"varying_output", nullptr, {"\"y\"", "only scratch"}},

      {"nan", has_bad_block, {"gave nan for \"y\"[131072]"}},
      {"inf", has_bad_block, {"gave inf for \"y\"[131072]"}},
      {"not_bit_exact", has_bad_block, {"bit_exact()"}},
      {"failed_check", has_bad_block, {"not this block"}},
      {"sum_fp16", has_bad_block, {"\"sum\"[0]"}},
      {"sum_bf16", has_bad_block, {"\"sum\"[0]"}},
      {"sum_fp32", has_bad_block, {"\"sum\"[0]"}},
      {"every_candidate_fails", nullptr, {"every candidate but the default failed"}},
      {"wrong_default", nullptr, {wrong_default, "the plugin's reference"}},
      {"unsteady", nullptr, {wrong_default, "from run to run"}},
      {"no_output", nullptr, {"changed no output"}},

      {"illegal_address", has_bad_block, {"crashed", "illegal"}},
      {"most_fault", nullptr, {"most launches fault"}},
      {"spins", has_bad_block, {"did not finish"}},
      {"callback_hangs", has_bad_block, {"did not finish"}},
  };
}

std::string said_of(const std::string& kernel, const JobReport& report) {
  std::string said;
  for (const std::string& note : report.notes) {
    said += note.starts_with(kernel + ": ") ? note + "\n" : "";
  }
  for (const Failure& failure : report.failures) {
    said += failure.kernel == kernel ? failure.reason + "\n" : "";
  }
  return said;
}

class Zoo : public NeedsGpu {
 protected:
  void set_up_with_gpu() override {
    home_.write("settings.toml", "launch_timeout = \"1500ms\"\n");
    const Finished added = home_.gridtune({"plugin", "add", "--bundled", built("tests/zoo")});
    EXPECT_THAT(added.err, HasSubstr("aborts.so"));
  }

  /// No wrong launch lies in the winner's range, and no right one was taken for wrong.
  void expect_rightly_judged(const Exhibit& exhibit) const {
    const auto shown = home_.json({"show", exhibit.kernel}).get<Shown>();
    for (const Result& winner : shown.served.winners) {
      const Plan plan{shown.spec.contract, winner.policy, limits_of(shown.served.target)};
      for (std::uint64_t n = winner.range.min.x; n <= winner.range.max.x; ++n) {
        Launch launch;
        if (plan.launch(n, launch) == Refusal::none && exhibit.is_wrong(n, launch)) {
          FAIL() << "at size " << n << ", it serves " << dump(launch);
        }
      }
    }
    for (const Measurement& measured : shown.measurements) {
      EXPECT_TRUE(measured.outcome == Outcome::ok || exhibit.is_wrong(tuned_size, measured.launch))
          << measured.detail;
    }
  }

  Home home_;
};

TEST_F(Zoo, OneSweepEndsByItselfServesNoWrongLaunchAndTunesEveryGoodKernel) {
  const Finished finished = home_.gridtune({"tune", "--json", "--size", std::to_string(tuned_size),
                                            "--size", "1001x777", "--size", "65x67x63"});
  EXPECT_EQ(finished.status, 1);
  const auto report = Json::parse(finished.out).get<JobReport>();
  const auto is_tuned = [&report](const std::string& kernel) {
    return std::ranges::count(report.results, kernel, &Result::kernel) != 0;
  };

  std::set<std::string> good;
  for (const auto& listed : home_.json({"list"}).at("kernels").get<std::vector<KernelInfo>>()) {
    good.insert(listed.spec.name);
  }
  for (const Exhibit& exhibit : exhibits()) {
    const std::string said = said_of(exhibit.kernel, report);
    SCOPED_TRACE(exhibit.kernel + ", of which it said: " + said);
    EXPECT_EQ(good.erase(exhibit.kernel), 1U);
    for (const std::string& words : exhibit.diagnosis) {
      EXPECT_THAT(said, HasSubstr(words));
    }
    EXPECT_EQ(is_tuned(exhibit.kernel), exhibit.is_wrong != nullptr);
    if (exhibit.is_wrong != nullptr && is_tuned(exhibit.kernel)) {
      expect_rightly_judged(exhibit);
    }
  }
  EXPECT_EQ(good.size(), 10U) << "the bundled kernels, and the one that prints";
  for (const std::string& kernel : good) {
    EXPECT_TRUE(is_tuned(kernel)) << kernel;
    EXPECT_THAT(said_of(kernel, report), Not(HasSubstr("fail"))) << kernel;
  }
}

TEST_F(Zoo, CheckPassesAGoodPluginAndNamesTheClassicMistakes) {
  const Json passed = home_.json({"check", built("plugins/vector_add.so")}).at("checks").at(0);
  EXPECT_GT(passed.at("launches").get<int>(), 100);
  EXPECT_THAT(passed.at("mistakes"), IsEmpty());

  const Finished failed = home_.gridtune(
      {"check", "unguarded_write", "no_stride_loop", "no_block_index", "needs_power_of_two"});
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.out + failed.err,
              AllOf(HasSubstr("bounds guard"), HasSubstr("has no loop"),
                    HasSubstr("lacks blockIdx"), HasSubstr("powers_of_two()")));
}

}  // namespace
}  // namespace gridtune::test
