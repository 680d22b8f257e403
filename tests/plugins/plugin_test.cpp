// To the header, a kernel is an address with a signature, so plain functions stand in for kernels.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <dlfcn.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <memory>

#include <gridtune/plan.hpp>
#include <gridtune/plugin.hpp>

#include "tests/plugins/fake_host.hpp"

namespace gridtune::plugin_test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct Span {
  const float* data;
  int count;
};

struct Particle {
  float x, y, mass;
};

void axpy(float, const float*, float*, std::size_t) {}
void take_int(int) {}
void take_buffer(void*) {}
void take_span(Span, const float*) {}
void sum_partials(const float*, float*, unsigned) {}
template <int Threads>
void reduce() {}

constexpr auto plain = contract("plain");

const gridtune_plugin_kernel& only_kernel(const Plugin& plugin) {
  if (plugin.to_c()->error != nullptr) {
    throw std::runtime_error(plugin.to_c()->error);
  }
  return *plugin.to_c()->kernels[0];
}

std::string error_of(void (*declare)(Plugin&)) {
  const Plugin plugin{declare};
  return plugin.to_c()->error != nullptr ? plugin.to_c()->error : "";
}

std::tuple<int> one_int(Size n) { return {static_cast<int>(n.x)}; }

class Declaring : public ::testing::Test {
 protected:
  /// Declares `Function` with the arguments that a lambda without captures gives.
  template <auto Function, class Arguments>
  std::string declare(Arguments, Size size = 4, const Launch& launch = {4, 256}) {
    const Plugin plugin{[](Plugin& p) { p.kernel(Function, plain).arguments(Arguments{}); }};
    return host_.declare(only_kernel(plugin), size, launch);
  }

  FakeHost host_;
};

TEST_F(Declaring, PassesScalarsAndAddressesWithTheParametersTypes) {
  ASSERT_EQ(declare<axpy>(
                [](Size n) { return std::tuple{2, in<float>(n.x), inout<float>(n.x), n.x}; }, 1000),
            "");
  ASSERT_EQ(host_.steps.size(), 1);
  const auto& step = host_.steps[0];
  EXPECT_EQ(step.phase, GRIDTUNE_PHASE_MAIN);
  EXPECT_EQ(step.function, reinterpret_cast<const void*>(axpy));
  EXPECT_EQ(Launch::from_c(step.launch), (Launch{4, 256}));
  EXPECT_EQ(step.argument<float>(0), 2.f);
  EXPECT_EQ(step.argument<std::uint64_t>(2), FakeHost::address_of(1));
  EXPECT_EQ(step.argument<std::size_t>(3), 1000);
  ASSERT_EQ(host_.buffers.size(), 2);
  EXPECT_EQ(host_.buffers[0].label, "argument 2");
  EXPECT_EQ(host_.buffers[0].role, GRIDTUNE_IN);
  EXPECT_EQ(host_.buffers[1].role, GRIDTUNE_INOUT);
  EXPECT_EQ(host_.buffers[1].count, 1000);
}

TEST_F(Declaring, RefusesANumberThatDoesNotFitItsParameter) {
  const auto size_as_int = [](Size n) { return std::tuple{n.x}; };
  EXPECT_EQ(declare<take_int>(size_as_int, INT32_MAX), "");
  EXPECT_EQ(declare<take_int>(size_as_int, 1ULL << 31),
            "argument 1 of the kernel is 2147483648, which does not fit its parameter (32-bit "
            "signed integer)");
  EXPECT_THAT(declare<axpy>([](Size) { return std::tuple{1.f, nullptr, nullptr, -1}; }),
              HasSubstr("argument 4 of the kernel is -1"));
  EXPECT_THAT(declare<axpy>([](Size) { return std::tuple{1e300, nullptr, nullptr, 1}; }),
              HasSubstr("32-bit float"));
}

TEST_F(Declaring, CountsVectorsAndStructsInTheirScalars) {
  ASSERT_EQ(declare<take_int>([](Size n) {
              in<__half>(n.x);
              in<__nv_bfloat162>(n.x);
              in<float3>(n.x);
              in<uchar4>(n.x);
              in<long long>(n.x);
              in<Particle>(n.x).made_of<float>();
              out<Particle>(n.x);
              return std::tuple{0};
            }),
            "");
  std::vector<std::pair<std::uint32_t, std::uint64_t>> seen;
  seen.reserve(host_.buffers.size());
  for (const auto& buffer : host_.buffers) {
    seen.emplace_back(buffer.type, buffer.count);
  }
  EXPECT_EQ(seen, (decltype(seen){{GRIDTUNE_F16, 4},
                                  {GRIDTUNE_BF16, 8},
                                  {GRIDTUNE_F32, 12},
                                  {GRIDTUNE_U8, 16},
                                  {GRIDTUNE_I64, 4},
                                  {GRIDTUNE_F32, 12},
                                  {GRIDTUNE_U8, 48}}));
}

TEST_F(Declaring, HandsModifiersToTheHost) {
  ASSERT_EQ(
      declare<take_buffer>([](Size n) {
        in<int>(n.x).sequence(5, 2);
        return std::tuple{
            inout<float>(n.x).named("keys").uniform(-1, 3).aligned(128).restore_each_launch()};
      }),
      "");
  const auto& sequence = host_.buffers.at(0);
  EXPECT_EQ(std::tie(sequence.label, sequence.fill, sequence.low, sequence.high),
            std::tuple("buffer 1", GRIDTUNE_FILL_SEQUENCE, 5, 2));
  const auto& keys = host_.buffers.at(1);
  EXPECT_EQ(std::tie(keys.label, keys.fill, keys.low, keys.high),
            std::tuple("keys", GRIDTUNE_FILL_UNIFORM, -1, 3));
  EXPECT_EQ(keys.alignment, 128);
  EXPECT_NE(keys.restore_each_launch, 0);
}

TEST_F(Declaring, AsksOnceForABufferThatGoesIntoAStructAndAnOffset) {
  ASSERT_EQ(declare<take_span>([](Size n) {
              const auto x = in<float>(n.x);
              return std::tuple{Span{x, 4}, x.data() + 1};
            }),
            "");
  EXPECT_EQ(host_.buffers.size(), 1);
  EXPECT_EQ(reinterpret_cast<std::uint64_t>(host_.steps.at(0).argument<Span>(0).data),
            FakeHost::address_of(0));
  EXPECT_EQ(host_.steps.at(0).argument<std::uint64_t>(1), FakeHost::address_of(0) + sizeof(float));
}

TEST_F(Declaring, ExplainsMistakesInBuffers) {
  EXPECT_THAT(declare<take_span>([](Size n) {
                const auto x = in<float>(n.x).named("x");
                return std::tuple{Span{x, 4}, x.zeroed()};
              }),
              HasSubstr("x: zeroed() comes after its pointer was taken"));
  EXPECT_THAT(declare<take_buffer>([](Size n) { return std::tuple{in<Particle>(n.x)}; }),
              HasSubstr("argument 1 holds structs"));
  EXPECT_THAT(declare<take_buffer>([](Size n) { return std::tuple{in<int>(n.x - 5)}; }),
              HasSubstr("negative or too large"));
  EXPECT_THAT(declare<take_buffer>([](Size n) { return std::tuple{in<int>(n.x).aligned(24)}; }),
              HasSubstr("power of two"));
  EXPECT_EQ(declare<take_buffer>([](Size n) {
              in<int>(n.x).named("x");
              return std::tuple{out<int>(n.x).named("x")};
            }),
            "two buffers are named x");
}

TEST_F(Declaring, GeneratorsMayReferToLocals) {
  ASSERT_EQ(declare<take_buffer>([](Size n) {
              const std::vector<int> table{7, 5, 3, 1};
              in<int>(2).generate(
                  [](int* values, std::uint64_t count) { std::fill_n(values, count, 9); });
              return std::tuple{
                  in<int>(n.x).generate([&](std::size_t i) { return table[i]; }).named("odd")};
            }),
            "");
  ASSERT_EQ(host_.buffers.size(), 2);
  EXPECT_THAT(values_in<int>(host_.buffers[0].generated), ElementsAre(9, 9));
  EXPECT_THAT(values_in<int>(host_.buffers[1].generated), ElementsAre(7, 5, 3, 1));
  EXPECT_EQ(host_.buffers[1].label, "odd");
  EXPECT_EQ(host_.steps.size(), 1);
}

TEST_F(Declaring, NoExceptionCrossesTheAbi) {
  EXPECT_EQ(declare<take_buffer>([](Size n) {
              return std::tuple{in<int>(n.x).generate(
                  [](std::size_t) -> int { throw std::runtime_error("no data"); })};
            }),
            "no data");
  EXPECT_THAT(declare<take_int>([](Size) -> std::tuple<int> { throw 7; }),
              HasSubstr("has no message"));
}

TEST_F(Declaring, StepsAndScratchFollowTheLaunch) {
  ASSERT_EQ(declare<take_buffer>(
                [](Size n, const Launch& launch) {
                  const auto partials = scratch<float>(launch.blocks());
                  setup(take_int, covering(n.x), 1);
                  setup(take_int, covering(0), 2);
                  reference(take_int, {1, 1}, 3);
                  finish(sum_partials, {1, 64}, partials, out<float>(1), launch.blocks());
                  return std::tuple{partials};
                },
                257, {33, 128}),
            "");
  EXPECT_EQ(host_.buffers.at(0).label, "argument 1");
  EXPECT_EQ(host_.buffers.at(0).count, 33);
  ASSERT_EQ(host_.steps.size(), 4);
  EXPECT_EQ(host_.steps[0].phase, GRIDTUNE_PHASE_SETUP);
  EXPECT_EQ(Launch::from_c(host_.steps[0].launch), (Launch{2, 256}));
  EXPECT_EQ(host_.steps[1].phase, GRIDTUNE_PHASE_REFERENCE);
  EXPECT_EQ(host_.steps[2].phase, GRIDTUNE_PHASE_FINISH);
  EXPECT_EQ(host_.steps[2].argument<unsigned>(2), 33);
}

float weights[3];
float gain;

TEST_F(Declaring, ConstantsTakeListsRangesAndValues) {
  ASSERT_EQ(declare<take_int>([](Size) {
              constant(weights, {1.f, 2.f, 3.f});
              constant(gain, 0.5);
              return std::tuple{0};
            }),
            "");
  EXPECT_THAT(values_in<float>(host_.constants[weights]), ElementsAre(1, 2, 3));
  EXPECT_THAT(values_in<float>(host_.constants[&gain]), ElementsAre(0.5));

  const auto from_vector = [](Size n) {
    constant(weights, std::vector<float>(n.x, 8));
    return std::tuple{0};
  };
  ASSERT_EQ(declare<take_int>(from_vector, 2), "");
  EXPECT_THAT(values_in<float>(host_.constants[weights]), ElementsAre(8, 8));
  EXPECT_THAT(declare<take_int>(from_vector, 4), HasSubstr("16 bytes do not fit"));
}

TEST(Plugin, LaunchesTheInstanceForTheBlock) {
  const Plugin plugin{[](Plugin& p) {
    p.kernel(instance(128, reduce<128>).instance(256, reduce<256>), plain.blocks({128, 256}))
        .arguments([](Size) { return std::tuple{}; });
  }};
  const auto& kernel = only_kernel(plugin);
  ASSERT_EQ(kernel.function_count, 2);
  EXPECT_EQ(kernel.function_threads[1], 256);
  FakeHost host;
  ASSERT_EQ(host.declare(kernel, 1000, {4, 256}), "");
  EXPECT_EQ(host.steps.at(0).function, reinterpret_cast<const void*>(reduce<256>));
  EXPECT_THAT(host.declare(kernel, 1000, {4, 512}), HasSubstr("no instance"));
}

TEST(Plugin, PublishesSizesToleranceAndFingerprint) {
  const Plugin plugin{[](Plugin& p) {
    p.kernel(take_int, contract("short").work(per_thread().at_most(5000))).arguments(one_int);
    p.kernel(take_int, contract("image").work(per_thread(), per_thread()), "abc")
        .at_sizes({{64, 8}, {16, 32}})
        .tolerance(0.1, 0.2)
        .arguments(one_int);
  }};
  ASSERT_EQ(plugin.to_c()->kernel_count, 2);
  const auto& usual = *plugin.to_c()->kernels[0];
  EXPECT_EQ(Size{usual.min_size}, Size{1024});
  EXPECT_EQ(Size{usual.max_size}, Size{5000});
  EXPECT_LT(usual.relative_tolerance, 0);
  EXPECT_EQ(usual.fingerprint, nullptr);
  EXPECT_EQ(usual.check, nullptr);
  const auto& image = *plugin.to_c()->kernels[1];
  EXPECT_EQ(image.size_count, 2);
  EXPECT_EQ(Size{image.min_size}, Size(16, 8));
  EXPECT_EQ(Size{image.max_size}, Size(64, 32));
  EXPECT_EQ(image.absolute_tolerance, 0.2);
  EXPECT_STREQ(image.fingerprint, "abc");
}

TEST(Plugin, ExplainsMistakesInAKernel) {
  EXPECT_EQ(error_of([](Plugin& p) { p.kernel(take_int, plain); }),
            "kernel plain: it has no arguments()");
  EXPECT_THAT(error_of([](Plugin& p) { p.kernel(take_int, plain).sizes(8, 4); }),
              HasSubstr("minimum above"));
  EXPECT_THAT(error_of([](Plugin& p) { p.kernel(take_int, plain).at_sizes({{8, 4}}); }),
              HasSubstr("more axes"));
  EXPECT_THAT(error_of([](Plugin& p) {
                p.kernel(take_int, plain.work(per_thread(), per_thread())).arguments(one_int);
              }),
              HasSubstr("needs sizes()"));
  EXPECT_THAT(error_of([](Plugin& p) {
                p.kernel(take_int, plain);
                p.kernel(axpy, plain);
              }),
              HasSubstr("declared twice"));
  EXPECT_THAT(error_of([](Plugin&) { in<float>(1); }), HasSubstr("only inside arguments()"));
}

TEST(Plugin, ACheckReadsBuffersAndGivesAVerdict) {
  const Plugin plugin{[](Plugin& p) {
    p.kernel(take_int, plain).arguments(one_int).check([](Size, const Results& results) {
      const auto after = results.after<int>("keys");
      return std::is_permutation(after.begin(), after.end(), results.before<int>("keys").begin());
    });
    p.kernel(take_int, contract("wordy")).arguments(one_int).check([](Size n, const Results&) {
      return std::string{n.x == 1 ? "" : "too many"};
    });
  }};
  FakeHost host;
  EXPECT_THAT(host.check(only_kernel(plugin), 2), HasSubstr("no buffer has that name"));
  host.before["keys"] = {2, 1};
  host.after["keys"] = {1, 2};
  EXPECT_EQ(host.check(only_kernel(plugin), 2), "");
  host.after["keys"] = {1, 1};
  EXPECT_THAT(host.check(only_kernel(plugin), 2), HasSubstr("returned false"));
  EXPECT_EQ(host.check(*plugin.to_c()->kernels[1], 1), "");
  EXPECT_EQ(host.check(*plugin.to_c()->kernels[1], 2), "too many");
}

struct CloseLibrary {
  void operator()(void* library) const { dlclose(library); }
};

class BundledPlugin : public ::testing::TestWithParam<const char*> {};

TEST_P(BundledPlugin, DeclaresItsWholeRangeWithoutAGpu) {
  const std::string path = std::string{PLUGIN_FOLDER "/"} + GetParam() + ".so";
  const std::unique_ptr<void, CloseLibrary> library{dlopen(path.c_str(), RTLD_NOW)};
  ASSERT_TRUE(library) << dlerror();
  const auto entry =
      reinterpret_cast<decltype(&gridtune_plugin_v1)>(dlsym(library.get(), "gridtune_plugin_v1"));
  ASSERT_NE(entry, nullptr);
  ASSERT_EQ(entry()->kernel_count, 1);
  const gridtune_plugin_kernel& kernel = *entry()->kernels[0];
  EXPECT_STREQ(kernel.contract->name, GetParam());
  EXPECT_NE(kernel.fingerprint, nullptr);

  const Contract completed = complete(*kernel.contract);
  ASSERT_EQ(contract_problem(completed), nullptr);
  const Policy policy = *default_policy(completed, max_block_threads);
  EXPECT_EQ(policy.block.volume(), 256);
  EXPECT_EQ(policy.strategy, Strategy::exact);
  for (const Size size : {kernel.min_size, kernel.max_size}) {
    Launch launch;
    ASSERT_EQ(Plan(completed, policy, {}).launch(size, launch), Refusal::none);
    EXPECT_EQ(FakeHost{}.declare(kernel, size, launch), "");
  }
}

INSTANTIATE_TEST_SUITE_P(All, BundledPlugin,
                         ::testing::Values("vector_add", "saxpy", "gelu", "dot", "histogram",
                                           "transpose", "stencil3d", "spmv_csr", "softmax_rows"),
                         [](const auto& test) { return std::string{test.param}; });

}  // namespace
}  // namespace gridtune::plugin_test
