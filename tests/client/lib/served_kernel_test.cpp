// gridtune::ServedKernel over the fake driver.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <gmock/gmock.h>

#include "tests/client/lib/default_stream_launches.hpp"
#include "tests/client/lib/fake_streams.hpp"
#include "tests/client/lib/library.hpp"

namespace {

/// Like PyTorch's and Eigen's types of 16 bits.
template <int digits>
struct OwnFloat {
  std::uint16_t bits = 0;
};

struct Opaque;

struct Mixed {
  float x;
  int y;
};

enum class Mode : std::int32_t { first };

}  // namespace

template <int count>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): a specialization for a type of our own
struct std::numeric_limits<OwnFloat<count>> {
  static constexpr bool is_integer = false;
  static constexpr int digits = count;
};

namespace gridtune {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class ServedKernels : public Library {
 protected:
  ServedKernel taking(const ArgumentType& type) const {
    const TableVariant variant{complete(saxpy), {}, "hash", {"k"}, {type}};
    publish_entry(
        {"k", {{.device = {"Card", 9, 0, 100}, .variants = {variant}}}, {{"hash", "cubin"}}});
    return ServedKernel{"k", {.device = &card}};
  }

  /// Those of `types` that `value` can be passed as.
  template <class T>
  std::vector<std::string> accepted(const T& value, const std::vector<ArgumentType>& types) const {
    std::vector<std::string> names;
    for (const ArgumentType& type : types) {
      try {
        taking(type).launch(1, nullptr, value);
        names.push_back(type.name);
      } catch (const Exception& error) {
        EXPECT_THAT(error.what(), HasSubstr("argument 1 must be " + type.name));
      }
    }
    return names;
  }

  template <class T>
  std::vector<std::string> values_for(const T& value) const {
    return accepted(
        value, {{"int8", 1},      {"uint8", 1},   {"int16", 2},   {"uint16", 2},  {"half", 2},
                {"bfloat16", 2},  {"int32", 4},   {"uint32", 4},  {"float", 4},   {"half2", 4},
                {"bfloat162", 4}, {"ushort2", 4}, {"int64", 8},   {"double", 8},  {"float2", 8},
                {"int2", 8},      {"uint2", 8},   {"half4", 8},   {"struct", 8},  {"float*", 8},
                {"float3", 12},   {"int3", 12},   {"float4", 16}, {"double2", 16}});
  }

  template <class T>
  std::vector<std::string> pointers_for() const {
    return accepted(static_cast<T*>(nullptr), pointers_);
  }

  const std::vector<ArgumentType> pointers_{
      {"int8*", 8},      {"uint8*", 8}, {"half*", 8},   {"half2*", 8}, {"bfloat16*", 8},
      {"bfloat162*", 8}, {"int32*", 8}, {"uint32*", 8}, {"float*", 8}, {"float4*", 8}};
};

TEST_F(ServedKernels, OnlyBytesMayHoldEightBitFloats) {
  const std::vector<ArgumentType> types{{"float8_e4m3*", 8}};
  EXPECT_THAT(accepted(static_cast<std::uint8_t*>(nullptr), types), ElementsAre("float8_e4m3*"));
  EXPECT_THAT(accepted(static_cast<float*>(nullptr), types), ElementsAre());
}

TEST_F(ServedKernels, HalfAndBfloat16AreToldApart) {
  EXPECT_THAT(values_for(__half{}), ElementsAre("half"));
  EXPECT_THAT(values_for(__nv_bfloat16{}), ElementsAre("bfloat16"));
  EXPECT_THAT(values_for(__half2{}), ElementsAre("half2"));
  EXPECT_THAT(values_for(__nv_bfloat162{}), ElementsAre("bfloat162"));
  EXPECT_THAT(values_for(std::array<__half, 4>{}), ElementsAre("half4", "struct"));
  EXPECT_THAT(values_for(OwnFloat<11>{}), ElementsAre("half"));
  EXPECT_THAT(values_for(OwnFloat<8>{}), ElementsAre("bfloat16"));
  EXPECT_THAT(pointers_for<const __half>(), ElementsAre("half*", "half2*"));
  EXPECT_THAT(pointers_for<__nv_bfloat162>(), ElementsAre("bfloat16*", "bfloat162*"));
  EXPECT_THAT(pointers_for<OwnFloat<8>>(), ElementsAre("bfloat16*", "bfloat162*"));
  EXPECT_THAT([this] { taking({"bfloat16", 2}).launch(1, nullptr, __half{}); },
              ThrowsMessage<Exception>(HasSubstr("must be bfloat16, but it holds half")));
}

TEST_F(ServedKernels, OtherTypesOfOneSizeAreToldApart) {
  EXPECT_THAT(values_for(1.0F), ElementsAre("float"));
  EXPECT_THAT(values_for(1.0), ElementsAre("double"));
  EXPECT_THAT(values_for(float2{}), ElementsAre("float2", "struct"));
  EXPECT_THAT(values_for(int2{}), ElementsAre("int2", "struct"));
  EXPECT_THAT(values_for(float3{}), ElementsAre("float3"));
  EXPECT_THAT(values_for(float4{}), ElementsAre("float4"));
  EXPECT_THAT(values_for(Mode::first), ElementsAre("int32", "uint32"));
  EXPECT_THAT(pointers_for<float>(), ElementsAre("float*", "float4*"));
  EXPECT_THAT(pointers_for<const float4>(), ElementsAre("float*", "float4*"));
  EXPECT_THAT(pointers_for<float[3]>(), ElementsAre("float*", "float4*"));
  EXPECT_THAT(pointers_for<int>(), ElementsAre("int32*"));
  EXPECT_THAT(pointers_for<std::uint8_t>(), ElementsAre("uint8*"));
}

TEST_F(ServedKernels, AnIntegerOfTheOtherSignednessMustKeepItsValue) {
  EXPECT_THAT(values_for(INT32_MAX), ElementsAre("int32", "uint32"));
  EXPECT_THAT(values_for(-1), ElementsAre("int32"));
  EXPECT_THAT(values_for(1U << 31U), ElementsAre("uint32"));
  EXPECT_THAT(values_for(std::size_t{5}), ElementsAre("int64", "struct"));
  EXPECT_THAT(values_for(SIZE_MAX), ElementsAre("struct"));
  EXPECT_THAT(values_for(true), ElementsAre("int8", "uint8"));
}

TEST_F(ServedKernels, WhatHasNoKnownTypeIsJudgedByItsSize) {
  EXPECT_EQ(pointers_for<void>().size(), pointers_.size());
  EXPECT_EQ(pointers_for<const char>().size(), pointers_.size());
  EXPECT_EQ(pointers_for<std::byte>().size(), pointers_.size());
  EXPECT_EQ(pointers_for<Opaque>().size(), pointers_.size());
  EXPECT_EQ(pointers_for<Mixed>().size(), pointers_.size());
  EXPECT_THAT(values_for(nullptr), ElementsAre("float*"));
  EXPECT_THAT(values_for(Mixed{}), testing::IsSupersetOf({"struct", "int2"}));
  EXPECT_THAT(pointers_for<std::uint16_t>(),
              ElementsAre("half*", "half2*", "bfloat16*", "bfloat162*"));
  EXPECT_THAT(values_for(__half2_raw{}), ElementsAre("half2", "bfloat162", "ushort2"));
}

TEST_F(ServedKernels, StreamZeroIsTheDefaultStreamOfTheCallingTranslationUnit) {
  const ServedKernel kernel = taking({"float", 4});
  const auto last_stream = [] {
    return reinterpret_cast<cudaStream_t>(fake_stream_of(fake_last_work()));
  };
  for (const auto& [launches, expected] :
       {std::pair{test::per_thread_launches, cudaStreamPerThread},
        {test::legacy_launches, cudaStreamLegacy}}) {
    launches.launch_served(kernel, nullptr);
    EXPECT_EQ(last_stream(), expected);
    const int launch = fake_last_work();
    launches.set_variable(kernel);
    EXPECT_EQ(last_stream(), expected);
    EXPECT_TRUE(fake_follows(fake_last_work(), launch));
    for (cudaStream_t given :
         {cudaStreamLegacy, reinterpret_cast<cudaStream_t>(fake_create_stream(1))}) {
      launches.launch_served(kernel, given);
      EXPECT_EQ(last_stream(), given);
    }
  }
}

}  // namespace
}  // namespace gridtune
