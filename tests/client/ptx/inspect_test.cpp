// `gridtune inspect` on each kind of file that nvcc makes.
#include <gmock/gmock.h>

#include "client/protocol/json_fields.hpp"
#include "tests/support/home.hpp"

namespace gridtune::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Inspect : public testing::Test {
 protected:
  Inspect() {
    home_.write("k.cu", R"(
      namespace image {
      __global__ void fill(float* y, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
      #if __CUDA_ARCH__ >= 900 || defined(BY_BLOCK)
        if (i < n) y[i] = 1;
      #else
        if (i < n) y[i] = blockIdx.x;
      #endif
      }
      }
      __global__ void tiled(float* y) { y[blockIdx.x * 128 + threadIdx.x] = 1; }
      int main() {})");
  }

  void nvcc(Words words) const {
    words.insert(words.end(), {"k.cu", "-o", "made"});
    const Finished finished = home_.start(NVCC, words).wait();
    ASSERT_EQ(finished.status, 0) << finished;
  }

  [[nodiscard]] Json fill_in(const std::string& file,
                             const std::string& architecture = "sm_90") const {
    const Json kernels =
        home_.json({"inspect", file, "--kernel", "fill", "--arch", architecture}).at("kernels");
    EXPECT_EQ(kernels.size(), 1U) << kernels;
    return kernels.at(0);
  }

  static Json proved(bool any_block, bool bounds_guard) {
    return {{"any_block", any_block}, {"bounds_guard", bounds_guard}, {"any_grid", false}};
  }

  Home home_;
};

TEST_F(Inspect, SaysOfASourceWhatIsProvedAndWhyTheRestIsNot) {
  const Json fill = fill_in("k.cu");
  EXPECT_EQ(fill.at("symbol"), "_ZN5image4fillEPfi");
  EXPECT_EQ(fill.at("proved"), proved(true, true));
  EXPECT_EQ(fill.at("reason"),
            "it has no loop along x in steps of the total number of threads (k.cu:6)");
  EXPECT_THAT(
      home_.gridtune({"inspect", "k.cu", "--arch", "80"}).out,
      AllOf(HasSubstr("fill: it uses blockIdx.x outside the global index (k.cu:8)"),
            HasSubstr("tiled: it multiplies blockIdx.x by 128, and not by blockDim.x (k.cu:12)")));
  EXPECT_EQ(home_.json({"inspect", "k.cu", "--kernel", "fi*", "--arch", "80", "-DBY_BLOCK"})
                .at("/kernels/0/proved"_json_pointer),
            proved(true, true));
}

class InspectEachKind : public Inspect, public testing::WithParamInterface<Words> {};

TEST_P(InspectEachKind, FindsThePtx) {
  Words words = GetParam();
  words.emplace_back("-arch=sm_90");
  nvcc(words);
  EXPECT_EQ(fill_in("made").at("proved"), proved(true, true));
}

INSTANTIATE_TEST_SUITE_P(OfFile, InspectEachKind,
                         testing::Values(Words{"-ptx"}, Words{"-fatbin", "-Xfatbin=-compress-all"},
                                         Words{"-cubin", "-lineinfo"}, Words{"-lib"},
                                         Words{"-rdc=true"}));

TEST_F(Inspect, ProvesNothingFromThePtxOfAnotherArchitecture) {
  nvcc({"-fatbin", "-gencode=arch=compute_80,code=[sm_80,sm_89]",
        "-gencode=arch=compute_90,code=[sm_90,compute_90]"});
  EXPECT_EQ(fill_in("made").at("proved"), proved(true, true));
  const Json older = fill_in("made", "sm_80");
  EXPECT_EQ(older.at("proved"), proved(false, false));
  EXPECT_THAT(
      older.at("reason").get<std::string>(),
      AllOf(
          HasSubstr("its PTX is for compute_90, but its machine code was compiled from compute_80"),
          HasSubstr("-arch=sm_80")));
  nvcc({"-fatbin", "-gencode=arch=compute_80,code=sm_90",
        "-gencode=arch=compute_90,code=compute_90"});
  EXPECT_EQ(fill_in("made").at("proved"), proved(false, false));
}

TEST_F(Inspect, TakesAKernelsNameWithItsNamespace) {
  EXPECT_EQ(home_.json({"inspect", "k.cu", "--kernel", "image::fill"}).at("kernels").size(), 1U);
}

TEST_F(Inspect, NamesAKernelAsInitTakesIt) {
  home_.write("map.cu", R"(
    #include <type_traits>
    static __device__ float halve(float x) { return x / 2; }
    template <float (*f)(float), class T>
    __global__ std::enable_if_t<sizeof(T) == 4> map(T* y) { y[threadIdx.x] = f(y[threadIdx.x]); }
    void run(float* y) { map<halve><<<1, 32>>>(y); })");
  const std::string name = home_.json({"inspect", "map.cu"}).at("/kernels/0/kernel"_json_pointer);
  EXPECT_EQ(name, "map<&halve, float>");
  EXPECT_THAT(home_.gridtune({"init", "map.cu", "--kernel", name}).out,
              HasSubstr("There are no blanks"));
}

TEST_F(Inspect, RefusesAnArchitectureThatNoCodeRunsOn) {
  nvcc({"-c", "-arch=sm_90"});
  EXPECT_THAT(home_.gridtune({"inspect", "made", "--arch", "sm_80"}).err,
              HasSubstr("made: has no code that runs on sm_80"));
}

TEST_F(Inspect, SaysHowToGetPtxWhereThereIsNone) {
  nvcc({"-c", "-gencode=arch=compute_90,code=sm_90"});
  EXPECT_THAT(fill_in("made").at("reason").get<std::string>(),
              AllOf(HasSubstr("has no PTX"), HasSubstr("-arch=sm_90")));
  EXPECT_THAT(home_.gridtune({"inspect", FORMAT_1_CAPTURE}).out,
              HasSubstr("record the program again"));
}

TEST_F(Inspect, RefusesWhatItCannotReadByName) {
  const auto complaint = [this](Words words) {
    words.insert(words.begin(), "inspect");
    const Finished finished = home_.gridtune(words);
    EXPECT_NE(finished.status, 0) << finished;
    return finished.err;
  };
  home_.write("cut.ptx", ".version 8.0\n.target sm_90\n.entry k()\n{\n  ret");
  EXPECT_THAT(complaint({"cut.ptx"}), HasSubstr("cut.ptx: line 5 of the PTX: it is cut short"));
  home_.write("empty.cu", "");
  EXPECT_THAT(complaint({"empty.cu"}), HasSubstr("empty.cu: is empty"));
  EXPECT_THAT(complaint({"absent.so"}), HasSubstr("absent.so: cannot be read"));
  EXPECT_THAT(complaint({built("bin/gridtune")}), HasSubstr("has no CUDA kernels"));
  home_.write("one.ptx", "\xef\xbb\xbf.version 8.0\r\n.target sm_90\r\n.entry k() { ret; }\r\n");
  EXPECT_THAT(complaint({"one.ptx", "--kernel", "other"}), HasSubstr("no kernel named other"));
}

}  // namespace
}  // namespace gridtune::test
