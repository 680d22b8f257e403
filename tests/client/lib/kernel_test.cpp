// gridtune::Kernel over the fake driver, and a CUDA runtime that only records launches.
#include <gmock/gmock.h>

#include <gridtune/kernel.hpp>

#include "tests/client/lib/default_stream_launches.hpp"
#include "tests/client/lib/fake_driver.hpp"
#include "tests/client/lib/library.hpp"

namespace {

void sum(float* /*partial_sums*/, std::size_t /*n*/) {}
/// An instance with too many registers for more than 512 threads.
void greedy_sum(float* partial_sums, std::size_t /*n*/) { *partial_sums = 0; }

FakeFunction function_of_sum{"sum", {1024, 0, 0, 0, 24}};
gridtune::Launch last_launch;
bool last_launch_was_per_thread = false;
cudaError_t last_error = cudaSuccess;
cudaError_t runtime_state = cudaSuccess;
bool registered = false;

cudaError_t result(cudaError_t error) {
  last_error = error != cudaSuccess ? error : last_error;
  return error;
}

}  // namespace

extern "C" {

cudaError_t cudaGetDevice(int* device) {
  cuCtxGetDevice(device);
  return result(runtime_state);
}

cudaError_t cudaGetDeviceCount(int* count) {
  return static_cast<cudaError_t>(cuDeviceGetCount(count));
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* /*symbol*/) {
  *function = reinterpret_cast<cudaFunction_t>(&function_of_sum);
  return result(registered ? cudaSuccess : cudaErrorInvalidDeviceFunction);
}

cudaError_t cudaLaunchKernel(const void* /*function*/, dim3 grid, dim3 block, void** /*arguments*/,
                             std::size_t /*shared_bytes*/, cudaStream_t /*stream*/) {
  last_launch = {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}};
  last_launch_was_per_thread = false;
  return result(runtime_state);
}

// NOLINTNEXTLINE(readability-identifier-naming): the runtime's name
cudaError_t cudaLaunchKernel_ptsz(const void*, dim3, dim3, void**, std::size_t, cudaStream_t) {
  last_launch_was_per_thread = true;
  return result(runtime_state);
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
const char* cudaGetErrorString(cudaError_t /*error*/) { return "the runtime's words"; }

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  attributes->maxThreadsPerBlock = function == reinterpret_cast<void*>(greedy_sum) ? 512 : 1024;
  return cudaSuccess;
}

// Only template instances with shared memory need these.
cudaError_t cudaDeviceGetAttribute(int*, cudaDeviceAttr, int) { return cudaErrorNotSupported; }
cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int) {
  return cudaErrorNotSupported;
}
}

namespace gridtune {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Sum = Kernel<float*, std::size_t>;

constexpr std::size_t n = 1'000'000;
constexpr Launch habitual{3907, 256};

// Used before its own definition is reached, and before the runtime knows its function.
extern Sum global;
const Answer answer_before_main = global.query(n);
const cudaError_t error_before_main = cudaGetLastError();
Sum global{sum, saxpy};

class Kernels : public Library {
 protected:
  Kernels() {
    registered = true;
    runtime_state = cudaSuccess;
    show_cards("0,1,2");
  }
  ~Kernels() override { tuned_.close(); }

  /// As in a new process.
  void show_cards(const char* list) {
    ::setenv("CUDA_VISIBLE_DEVICES", list, 1);
    fake_set_device(0);
    tuned_.close();
  }

  static TableSection section(const DeviceModel& model, const Policy& policy,
                              const Contract& contract = saxpy) {
    return {model, contract_hash(complete(contract)), "first", {"sum", 24}, {{n, {1, n}, policy}}};
  }

  const DeviceModel whole_{"Fake GPU", 9, 0, 16};
  Sum tuned_{sum, saxpy};
};

TEST_F(Kernels, EachDeviceGetsItsOwnModelsWinnerInAnyOrder) {
  const TableEntry both{"saxpy",
                        {section(whole_, Policy::capped(128, 2)),
                         section({"Other GPU", 9, 0, 16}, Policy::capped(512, 3))}};
  const auto launched_on = [this](int device) {
    fake_set_device(device);
    tuned_.launch(n, nullptr, nullptr, n);
    return last_launch;
  };
  publish_entry(both);
  EXPECT_EQ(launched_on(0), (Launch{32, 128}));
  EXPECT_EQ(launched_on(1), (Launch{48, 512}));
  EXPECT_EQ(launched_on(0), (Launch{32, 128}));
  EXPECT_EQ(launched_on(2), habitual);
  EXPECT_THAT(tuned_.explain(), HasSubstr("not been tuned on Fake GPU MIG 1g.10gb"));

  TableEntry all = both;
  all.sections.push_back(section({"Fake GPU MIG 1g.10gb", 9, 0, 2}, Policy::capped(64, 4)));
  publish_entry(all);
  show_cards("1,2,0");
  EXPECT_EQ(launched_on(0), (Launch{48, 512}));
  EXPECT_EQ(launched_on(1), (Launch{8, 64}));
  EXPECT_EQ(launched_on(2), (Launch{32, 128}));
  show_cards("2");
  EXPECT_EQ(launched_on(0), (Launch{8, 64}));
}

TEST_F(Kernels, EachTranslationUnitKeepsItsOwnDefaultStream) {
  test::per_thread_launches.launch(tuned_);
  EXPECT_TRUE(last_launch_was_per_thread);
  test::legacy_launches.launch(tuned_);
  EXPECT_FALSE(last_launch_was_per_thread);
}

TEST_F(Kernels, AnEditThatKeepsTheRegisterCountIsNoticedByItsFingerprint) {
  publish_entry({"saxpy", {section(whole_, Policy::exact(128))}});
  Sum same{sum, saxpy, "first"};
  Sum edited{sum, saxpy, "second"};
  EXPECT_EQ(same.query(n).origin, Origin::tuned);
  EXPECT_EQ(edited.query(n), habitual);
  EXPECT_THAT(edited.explain(), HasSubstr("another fingerprint"));
  same.close();
  edited.close();
}

TEST_F(Kernels, AWinnerWhoseInstanceCannotLaunchYieldsToTheDefault) {
  constexpr Contract listed = saxpy.blocks({256, 1024});
  publish_entry({"saxpy", {section(whole_, Policy::exact(1024), listed)}});
  Sum able{instance(256, sum).instance(1024, sum), listed};
  Sum unable{instance(256, sum).instance(1024, greedy_sum), listed};
  EXPECT_EQ(able.query(n).block, Dim3(1024));
  EXPECT_EQ(unable.query(n), habitual);
  able.close();
  unable.close();
}

TEST_F(Kernels, BothPassesOfASumKeepOneGridThoughAWinnerArrivesBetweenThem) {
  constexpr Contract partial = saxpy.max_blocks(100);
  Sum first_pass{sum, partial};
  publish_entry({"saxpy", {section(whole_, Policy::capped(128, 2), partial)}});
  const std::uint64_t allocated = first_pass.max_grid(n);
  const Answer used = first_pass.launch(n, nullptr, nullptr, n);
  EXPECT_EQ(used, (Launch{32, 128}));
  EXPECT_EQ(last_launch, used);

  publish_entry({"saxpy", {section(whole_, Policy::capped(32, 128), partial)}});
  first_pass.freeze(false);
  EXPECT_EQ(first_pass.query(n), (Launch{100, 32}));
  EXPECT_EQ(allocated, 100U);
  first_pass.launch_with(used, nullptr, nullptr, used.blocks());
  EXPECT_EQ(last_launch, used);
  first_pass.close();
}

TEST_F(Kernels, FreezingReachesADeviceThatIsFirstUsedLater) {
  publish_entry({"saxpy", {section(whole_, Policy::exact(128))}});
  tuned_.freeze();
  EXPECT_EQ(tuned_.query(n).block, Dim3(128));
  publish_entry({"saxpy", {section(whole_, Policy::exact(64))}});
  Sum live{sum, saxpy};
  ASSERT_EQ(live.query(n).block, Dim3(64));
  publish_entry({"saxpy", {section(whole_, Policy::exact(32))}});
  while (live.query(n).block != Dim3(32)) {  // until a check of the table is due for both
  }
  EXPECT_EQ(tuned_.query(n).block, Dim3(128));
  live.close();
}

TEST_F(Kernels, AStaticConstructorGetsTheDefaultAndMainTheWinner) {
  EXPECT_EQ(answer_before_main, habitual);
  EXPECT_EQ(error_before_main, cudaSuccess);
  publish_entry({"saxpy", {section(whole_, Policy::exact(128))}});
  EXPECT_EQ(global.query(n).origin, Origin::tuned);
}

TEST_F(Kernels, AQueryAnswersAtExitAfterTheRuntimeHasGone) {
  publish_entry({"saxpy", {section(whole_, Policy::exact(128))}});
  const auto exit_with_queries = [] {
    // Exit handlers and static destructors run in reverse order, so this is the last.
    std::atexit([] {
      runtime_state = cudaErrorCudartUnloading;
      std::fprintf(stderr, "blocks: %u", global.query(n).block.x);
      gridtune_query(nullptr, 1, 1, 1, nullptr);
      std::fprintf(stderr, ", %s", gridtune_last_error());
    });
    static_cast<void>(global.query(n));
    std::exit(0);
  };
  EXPECT_EXIT(exit_with_queries(), testing::ExitedWithCode(0), "blocks: 256, .* null pointer");
}

TEST_F(Kernels, AForkedChildThatCannotUseCudaStillGetsAnswersButNoLaunch) {
  runtime_state = cudaErrorInitializationError;
  EXPECT_EQ(tuned_.query(n), habitual);
  EXPECT_THAT(tuned_.explain(), HasSubstr("cannot be used"));
  EXPECT_THAT([this] { tuned_.launch(n, nullptr, nullptr, n); },
              ThrowsMessage<Exception>(HasSubstr("saxpy: the runtime's words")));
}

TEST_F(Kernels, ANullFunctionOrAMissingGpuIsAnError) {
  EXPECT_THAT([] { (void)Sum(nullptr, saxpy).query(n); },
              ThrowsMessage<Exception>(HasSubstr("null pointer")));
  runtime_state = cudaErrorNoDevice;
  EXPECT_THROW((void)tuned_.query(n), Exception);
}

}  // namespace
}  // namespace gridtune
