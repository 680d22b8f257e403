// The real worker on a real GPU.

#include <gmock/gmock.h>

#include <cstdlib>

#include <gridtune/plan.hpp>

#include "client/cuda/driver.hpp"
#include "client/model/text.hpp"
#include "tests/daemon/worker/worker_process.hpp"
#include "tests/support/home.hpp"
#include "tests/support/needs_gpu.hpp"

namespace gridtune {

void PrintTo(const Verdict& verdict, std::ostream* out) {
  *out << fmt::format("flaw {} at {}[{}], {} bad: {} for {}; {}", static_cast<int>(verdict.flaw),
                      verdict.buffer, verdict.index, verdict.count, verdict.actual,
                      verdict.expected, verdict.message);
}

void PrintTo(const Timing& timing, std::ostream* out) {
  *out << fmt::format("outcome {} with {} samples; {}", static_cast<int>(timing.outcome),
                      timing.samples.size(), timing.detail);
}

namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::Gt;
using testing::HasSubstr;
using testing::SizeIs;

constexpr const char* features = "tests/plugins/features.so";
constexpr const char* bounds = "tests/zoo/bounds.so";
constexpr const char* contracts = "tests/zoo/contracts.so";
constexpr const char* faults = "tests/zoo/faults.so";
constexpr const char* values = "tests/zoo/values.so";

auto has_flaw(Flaw flaw) { return Field(&Verdict::flaw, flaw); }
auto passes() { return has_flaw(Flaw::none); }
auto has_samples(int count) { return Field(&Timing::samples, AllOf(SizeIs(count), Each(Gt(0)))); }
auto is_rejected() { return Field(&Timing::outcome, Outcome::rejected); }

class GpuWorker : public test::NeedsGpu {
 protected:
  void set_up_with_gpu() override { worker_.emplace(); }

  void open(const std::string& plugin, const std::string& kernel, Size size) {
    request_ = {.plugin = test::built(plugin), .kernel = kernel};
    for (const KernelSpec& spec : ask<std::vector<KernelSpec>>(WorkerCommand::inspect)) {
      contract_ = spec.name == kernel ? spec.contract : contract_;
    }
    target_ = ask<Target>(WorkerCommand::open);
    request_.problem.size = size;
    request_.problem.baseline = launch(*default_policy(contract_, target_.function.max_threads));
  }

  Launch launch(const Policy& policy) {
    Launch planned;
    EXPECT_EQ(Plan(contract_, policy, limits_of(target_)).launch(request_.problem.size, planned),
              Refusal::none);
    return planned;
  }
  Launch exact(Dim3 block) { return launch(Policy::exact(block)); }

  const WorkerRequest& request(WorkerCommand command, const std::vector<Launch>& launches = {}) {
    request_.command = command;
    request_.launches = launches;
    request_.warm_ups = 1;
    request_.rounds = 2;
    request_.bursts.clear();
    for (const Launch& each : launches) {
      request_.bursts.push_back({each, 4, 1});
    }
    return request_;
  }

  template <class Result>
  Result ask(WorkerCommand command, const std::vector<Launch>& launches = {}) {
    return worker_->ask<Result>(request(command, launches));
  }
  Verdict prepare() { return ask<Prepared>(WorkerCommand::prepare).baseline; }
  std::vector<Verdict> verify(const std::vector<Launch>& launches) {
    return ask<std::vector<Verdict>>(WorkerCommand::verify, launches);
  }
  std::vector<Timing> screen(const std::vector<Launch>& launches) {
    return ask<std::vector<Timing>>(WorkerCommand::screen, launches);
  }
  std::vector<Timing> burst(const std::vector<Launch>& launches) {
    return ask<std::vector<Timing>>(WorkerCommand::burst, launches);
  }

  /// The default, and the first, a middle and the last block, both exact and capped.
  std::vector<Launch> several_launches() {
    const std::vector<Dim3> blocks = candidate_blocks(contract_, target_.function.max_threads);
    std::vector<Launch> launches{request_.problem.baseline};
    for (const Dim3 block : {blocks.back(), blocks[blocks.size() / 2], blocks.front()}) {
      if (may_cap_grid(contract_)) {
        launches.push_back(launch(Policy::capped(block, 0.5)));
      }
      launches.push_back(exact(block));
    }
    return launches;
  }

  void expect_all_well(const std::string& plugin, const std::string& kernel, Size size) {
    SCOPED_TRACE(kernel + " at " + to_text(size));
    open(plugin, kernel, size);
    const auto prepared = ask<Prepared>(WorkerCommand::prepare);
    EXPECT_THAT(prepared.baseline, passes());
    EXPECT_GT(prepared.baseline_ns, 0);
    EXPECT_GT(prepared.bytes, 0);
    const std::vector<Launch> launches = several_launches();
    const auto each = [&](const auto& matcher) {
      return AllOf(SizeIs(launches.size()), Each(matcher));
    };
    EXPECT_THAT(verify(launches), each(passes()));
    EXPECT_THAT(screen(launches), each(has_samples(2)));
    EXPECT_THAT(burst(launches), each(has_samples(2)));
    EXPECT_THAT(verify(launches), each(passes())) << "after timing";
  }

  /// The verdict on 512 threads, whose neighbours in the batch must not suffer from it.
  Verdict verdict_on_bad_block(const char* plugin, const std::string& kernel) {
    open(plugin, kernel, 10'001);
    const std::vector<Verdict> verdicts = verify({exact(128), exact(512), exact(1024)});
    EXPECT_THAT(verdicts, ElementsAre(passes(), testing::_, passes())) << kernel;
    return verdicts.at(1);
  }

  std::optional<test::WorkerProcess> worker_;
  WorkerRequest request_;
  Contract contract_;
  Target target_;
};

TEST_F(GpuWorker, DescribesTheDeviceAsClientsDo) {
  const auto probe = ask<Probe>(WorkerCommand::probe);
  const Gpu gpu = list_gpus().gpus.front();
  EXPECT_EQ(probe.device.model, gpu.model);
  EXPECT_EQ(probe.device.uuid, gpu.uuid);
  EXPECT_GT(probe.device.l2_bytes, 0);
  EXPECT_EQ(probe.cupti_problem, "");

  open("plugins/saxpy.so", "saxpy", 1000);
  EXPECT_THAT(target_.function.symbol, HasSubstr("saxpy"));
  EXPECT_THAT(target_.resident_blocks, AllOf(SizeIs(32), Each(Gt(0))));
  EXPECT_EQ(target_.timer, Timer::cupti);
}

TEST_F(GpuWorker, VerifiesAndTimesEveryBundledKernel) {
  for (const std::string name : {"vector_add", "saxpy", "gelu", "dot", "histogram", "spmv_csr"}) {
    for (const Size size : {Size{1}, Size{1'000'003}, Size{1000}}) {
      expect_all_well("plugins/" + name + ".so", name, size);
    }
  }
  expect_all_well("plugins/transpose.so", "transpose", {1001, 515});
  expect_all_well("plugins/softmax_rows.so", "softmax_rows", {1001, 515});
  expect_all_well("plugins/stencil3d.so", "stencil3d", {65, 33, 47});
}

TEST_F(GpuWorker, RaisesNoFalseAlarmOverAnyFeature) {
  for (const char* kernel : {"bf16", "struct", "constant", "two_pass", "own_check", "own_reference",
                             "bit_exact", "instances", "large_shared", "launch_bounds", "halo",
                             "vectors", "sort", "needs_fresh_data"}) {
    expect_all_well(features, kernel, 50'001);
  }
}

TEST_F(GpuWorker, JudgesASumThatCancelsByTheSumsOfOtherInputs) {
  open(features, "cancelling", 1);
  EXPECT_THAT(verify({exact(1024)}),
              ElementsAre(AllOf(passes(), Field(&Verdict::bit_identical, false))));
}

TEST_F(GpuWorker, SaysWhetherAnOutputIsIdenticalToTheReference) {
  open(features, "own_reference", 10'000);
  EXPECT_FALSE(verify({exact(64)}).at(0).bit_identical);
  open(features, "bit_exact", 10'000);
  EXPECT_TRUE(verify({exact(64)}).at(0).bit_identical);
}

TEST_F(GpuWorker, RejectsOnlyTheLaunchThatCannotRun) {
  open(features, "instances", 1000);
  EXPECT_EQ(target_.function.max_threads, 256);
  open(features, "launch_bounds", 1000);
  EXPECT_EQ(target_.function.max_threads, 128);
  EXPECT_EQ(target_.resident_blocks.at(4), 0);

  const Launch too_wide{4, 256};
  const Launch too_tall{{1, 65'536}, 64};
  for (const Launch& bad : {too_wide, too_tall}) {
    const std::vector<Launch> launches{exact(32), bad, exact(64)};
    EXPECT_THAT(verify(launches), ElementsAre(passes(), has_flaw(Flaw::rejected), passes()));
    EXPECT_THAT(screen(launches), ElementsAre(has_samples(2), is_rejected(), has_samples(2)));
    EXPECT_THAT(burst(launches), ElementsAre(has_samples(2), is_rejected(), has_samples(2)));
  }
  EXPECT_THAT(verdict_on_bad_block(contracts, "refuses"),
              AllOf(has_flaw(Flaw::rejected), Field(&Verdict::message, "not this block")));
  request_.problem.baseline = exact(512);
  EXPECT_THAT(prepare(), has_flaw(Flaw::rejected));
}

TEST_F(GpuWorker, TimesWithAColdCache) {
  open("plugins/saxpy.so", "saxpy", 1 << 22);
  request_.problem.cache = CacheMode::cold;
  EXPECT_THAT(screen({exact(128), exact(512)}), Each(has_samples(2)));
  EXPECT_THAT(burst({exact(128), exact(512)}), Each(has_samples(2)));
}

TEST_F(GpuWorker, ScreensWithEventsWhenAskedTo) {
  worker_.emplace(std::vector<std::string>{"GRIDTUNE_TIMER=events"});
  expect_all_well("plugins/saxpy.so", "saxpy", 10'000);
  EXPECT_EQ(target_.timer, Timer::events);
  EXPECT_THAT(target_.timer_note, HasSubstr("GRIDTUNE_TIMER"));
}

TEST_F(GpuWorker, ScreensWithEventsUnderAnotherProfiler) {
  worker_.emplace(std::vector<std::string>{
      "CUDA_INJECTION64_PATH=" + test::built("tests/plugins/other_profiler.so").string()});
  expect_all_well("plugins/saxpy.so", "saxpy", 10'000);
  EXPECT_EQ(target_.timer, Timer::events);
  EXPECT_THAT(target_.timer_note, HasSubstr("another profiler"));
}

TEST_F(GpuWorker, ScreensWithEventsWhenCuptiIsUnusable) {
  const test::Home home;
  for (const char* name : {"libcupti.so.12", "libcupti.so.13"}) {
    home.write(name, test::read_file(test::built("tests/plugins/no_entry.so")));
  }
  const char* usual = std::getenv("LD_LIBRARY_PATH");
  worker_.emplace(std::vector{fmt::format("LD_LIBRARY_PATH={}:{}", home.folder().string(),
                                          usual != nullptr ? usual : "/")});
  expect_all_well("plugins/saxpy.so", "saxpy", 10'000);
  EXPECT_EQ(target_.timer, Timer::events);
  EXPECT_THAT(target_.timer_note, HasSubstr("install the CUPTI"));
}

TEST_F(GpuWorker, RestoresDataBeforeEachTimedLaunchIfTheKernelsTimeDependsOnIt) {
  open(features, "slow_on_fresh_data", 1);
  // Its 400,000 cycles take longer than this at any clock rate.
  const auto saw_fresh_data = Field(&Timing::samples, AllOf(SizeIs(2), Each(Gt(80'000))));
  EXPECT_THAT(screen({exact(64), exact(128)}), Each(saw_fresh_data));
  EXPECT_THAT(burst({exact(64), exact(128)}), Each(saw_fresh_data));
}

TEST_F(GpuWorker, ReadsCountersOrSaysHowToAllowThem) {
  open("plugins/saxpy.so", "saxpy", 1 << 24);
  try {
    const auto counters = ask<std::vector<Counters>>(WorkerCommand::count,
                                                     {exact(256), launch(Policy::capped(32, 1))});
    ASSERT_THAT(counters, SizeIs(2));
    EXPECT_GT(counters[0].dram_throughput, 0);
    EXPECT_GT(counters[0].sm_throughput, 0);
    EXPECT_GT(counters[0].achieved_occupancy, counters[1].achieved_occupancy);
  } catch (const worker::RequestFailure& failure) {
    EXPECT_EQ(failure.kind(), WorkerErrorKind::failed);
    EXPECT_THAT(failure.what(), HasSubstr("cannot read the GPU's counters"));
    GTEST_SKIP() << failure.what();
  }
}

TEST_F(GpuWorker, GoesOnAfterASizeThatDoesNotFit) {
  open("plugins/saxpy.so", "saxpy", std::uint64_t{1} << 37U);
  EXPECT_EQ(worker_->refusal(request(WorkerCommand::prepare)).kind, WorkerErrorKind::out_of_memory);
  expect_all_well("plugins/saxpy.so", "saxpy", 1000);
}

TEST_F(GpuWorker, NamesTheBufferThatAnUnguardedKernelWritesPast) {
  open(bounds, "unguarded_write", 1024);
  const std::vector<Verdict> verdicts = verify({exact(96), exact(128)});
  ASSERT_THAT(verdicts, ElementsAre(has_flaw(Flaw::wrote_outside), passes()));
  EXPECT_EQ(verdicts[0].buffer, "y");
  EXPECT_EQ(verdicts[0].index, 1024);
  EXPECT_EQ(verdicts[0].length, 1024);
  EXPECT_EQ(verdicts[0].count, 32);

  open(bounds, "unguarded_write", 1000);
  EXPECT_THAT(prepare(), has_flaw(Flaw::wrote_outside));
  EXPECT_THAT(verdict_on_bad_block(bounds, "underrun"),
              AllOf(has_flaw(Flaw::wrote_outside), Field(&Verdict::index, -2)));
}

TEST_F(GpuWorker, FaultsOutsideWhenAKernelOnlyReadsPastItsBuffer) {
  open(bounds, "unguarded_read", 1024);
  EXPECT_THAT(prepare(), passes());
  EXPECT_EQ(worker_->refusal(request(WorkerCommand::verify, {exact(96)})).kind,
            WorkerErrorKind::fault_outside);
  EXPECT_EQ(worker_->wait(), 1);
}

TEST_F(GpuWorker, FindsWhereAKernelWithNoStrideLoopStops) {
  open(contracts, "no_stride_loop", 10'000);
  const Verdict verdict = verify({Launch{10, 128}}).at(0);
  EXPECT_THAT(verdict, has_flaw(Flaw::unwritten));
  EXPECT_EQ(verdict.index, 1280);
  EXPECT_EQ(verdict.count, 10'000 - 1280);
  EXPECT_EQ(verdict.reference_span, 10'000);
}

TEST_F(GpuWorker, FailsATreeSumUnderBlocksThatAreNoPowerOfTwo) {
  open(contracts, "needs_power_of_two", 100'000);
  const auto wrong = has_flaw(Flaw::wrong_value);
  EXPECT_THAT(verify({exact(96), exact(128), exact(192), exact(768), exact(1024)}),
              ElementsAre(wrong, passes(), wrong, wrong, passes()));
}

TEST_F(GpuWorker, TellsOneBadElementFromAnother) {
  const auto at = [](const char* buffer, std::int64_t index) {
    return AllOf(Field(&Verdict::buffer, buffer), Field(&Verdict::index, index),
                 Field(&Verdict::count, 1));
  };
  EXPECT_THAT(verdict_on_bad_block(values, "nan"),
              AllOf(has_flaw(Flaw::not_finite), at("y", 5000), Field(&Verdict::actual, "nan")));
  EXPECT_THAT(verdict_on_bad_block(bounds, "changed_input"),
              AllOf(has_flaw(Flaw::changed_input), at("x", 5000), Field(&Verdict::actual, "-1")));
  EXPECT_THAT(verdict_on_bad_block(bounds, "stray_write"),
              AllOf(has_flaw(Flaw::stray_write), at("y", 10'000)));
  EXPECT_THAT(verdict_on_bad_block(values, "not_bit_exact"), has_flaw(Flaw::not_bit_exact));
  EXPECT_THAT(verdict_on_bad_block(values, "failed_check"),
              AllOf(has_flaw(Flaw::failed_check), Field(&Verdict::message, "not this block")));
}

TEST_F(GpuWorker, FailsADefaultThatDoesNothingOrDiffersFromRunToRun) {
  open(values, "no_output", 1000);
  EXPECT_THAT(prepare(), has_flaw(Flaw::no_output));
  open(values, "unsteady", 1000);
  EXPECT_THAT(prepare(), has_flaw(Flaw::wrong_value));
}

TEST_F(GpuWorker, RefusesBuffersWhoseLengthsBreakTheRules) {
  open(contracts, "unbounded_scratch", 1000);
  EXPECT_THAT(worker_->refusal(request(WorkerCommand::prepare)).message,
              AllOf(HasSubstr("partials"), HasSubstr("max_blocks")));
  open(contracts, "varying_output", 1000);
  EXPECT_THAT(worker_->refusal(request(WorkerCommand::verify, {exact(64)})).message,
              AllOf(HasSubstr("\"y\""), HasSubstr("only scratch")));
}

TEST_F(GpuWorker, ReportsAnIllegalAddressAndExits) {
  for (const auto command : {WorkerCommand::verify, WorkerCommand::screen, WorkerCommand::burst}) {
    worker_.emplace();
    open(faults, "illegal_address", 1000);
    const WorkerError error =
        worker_->refusal(request(command, {exact(64), exact(512), exact(32)}));
    EXPECT_EQ(error.kind, WorkerErrorKind::fault);
    EXPECT_THAT(error.message, HasSubstr("illegal"));
    EXPECT_EQ(worker_->wait(), 1);
  }
}

TEST_F(GpuWorker, ExitsOnHangUpWhileAKernelSpins) {
  open(faults, "spins", 1000);
  EXPECT_THAT(prepare(), passes());
  worker_->send(request(WorkerCommand::verify, {exact(512)}));
  EXPECT_EQ(worker_->hang_up(), 0);
}

}  // namespace
}  // namespace gridtune
