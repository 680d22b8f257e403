// The adapter from the plugin ABI, on a plugin that is made of lambdas.
#include "daemon/worker/kernels/abi_kernel.hpp"

#include <gmock/gmock.h>

#include "client/system/files/mapped_file.hpp"
#include "daemon/worker/kernels/failure.hpp"

namespace gridtune::worker {
namespace {

class AbiAdapter : public testing::Test, public Declarer {
 protected:
  using Declare = std::function<const char*(const gridtune_host&)>;

  void declare(Declare calls) {
    const gridtune_plugin plugin{.find_function = [](const void* function, void** found) {
      *found = const_cast<void*>(function);
      return function != nullptr ? nullptr : "no such function";
    }};
    const gridtune_plugin_kernel abi{
        .self = &calls,
        .declare = [](void* self, const gridtune_size*, const gridtune_launch*,
                      const gridtune_host* host) { return (*static_cast<Declare*>(self))(*host); }};
    const MappedFile program{"/proc/self/exe"};
    LibraryVariables variables{ElfImage{program.bytes()}, 90};
    AbiKernel{{"k"}, plugin, abi, variables}.declare(*this, {}, {1, 32});
  }

  std::uint64_t add_buffer(const BufferSpec& spec) override {
    seen_.push_back(spec.name);
    return 4096;
  }
  void set_variable(const Variable& /*variable*/, std::string_view /*bytes*/) override {}
  void add_step(gridtune_phase /*phase*/, CUfunction /*function*/, const Launch& /*launch*/,
                std::span<const std::string_view> arguments) override {
    seen_.insert(seen_.end(), arguments.begin(), arguments.end());
  }

  std::vector<std::string> seen_;
};

TEST_F(AbiAdapter, PassesBuffersAndArgumentsOnAndSkipsAnEmptyStep) {
  declare([this](const gridtune_host& host) {
    const gridtune_buffer unnamed{sizeof(gridtune_buffer), 7};
    EXPECT_EQ(host.buffer(host.self, &unnamed), 4096U);
    const void* argument = "abcdef";
    const std::uint32_t bytes = 4;
    const gridtune_step main{sizeof(gridtune_step),
                             GRIDTUNE_PHASE_MAIN,
                             this,
                             Launch{1, 32}.to_c(),
                             1,
                             &argument,
                             &bytes};
    const gridtune_step empty{sizeof(gridtune_step), GRIDTUNE_PHASE_FINISH};
    host.step(host.self, &main);
    host.step(host.self, &empty);
    return nullptr;
  });
  EXPECT_THAT(seen_, testing::ElementsAre("buffer 7", "abcd"));
}

TEST_F(AbiAdapter, ThrowsTheFirstErrorOnlyOnceThePluginHasReturned) {
  bool returned = false;
  const auto calls = [&](const gridtune_host& host) {
    const gridtune_buffer bad{sizeof(gridtune_buffer), 0, "x", 99};
    const gridtune_buffer good{sizeof(gridtune_buffer), 1, "y"};
    EXPECT_EQ(host.buffer(host.self, &bad) + host.buffer(host.self, &good), 0U);
    returned = true;
    return "a later refusal";
  };
  EXPECT_THAT([&] { declare(calls); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("\"x\" has an unknown type")));
  EXPECT_TRUE(returned);
  EXPECT_THAT(seen_, testing::IsEmpty());
  EXPECT_THROW(declare([](const gridtune_host&) { return "too wide"; }), Rejection);
}

}  // namespace
}  // namespace gridtune::worker
