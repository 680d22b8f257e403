// The real worker, compilers and recorder, as far as they go without a GPU.
#include <elf.h>
#include <gmock/gmock.h>

#include "client/compiler/compiler.hpp"
#include "client/compiler/tool_options.hpp"
#include "client/formats/capture/capture.hpp"
#include "client/protocol/json_fields.hpp"
#include "tests/support/home.hpp"

namespace gridtune::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::string section_of(const std::string& cubin, std::string_view name) {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(cubin.data());
  const std::span sections{reinterpret_cast<const Elf64_Shdr*>(&cubin.at(header->e_shoff)),
                           header->e_shnum};
  for (const Elf64_Shdr& section : sections) {
    if (name == &cubin.at(sections[header->e_shstrndx].sh_offset + section.sh_name)) {
      return cubin.substr(section.sh_offset, section.sh_size);
    }
  }
  return "";
}

class Sources : public testing::Test {
 protected:
  Sources() {
    home_.write("scale.h", "#pragma once\n#include <cstdint>\nusing Count = std::uint32_t;\n");
  }

  std::string manifest(const std::string& source, const std::string& count_type = "uint32",
                       const std::string& kernel = "scale<float, ITEMS>") {
    return home_.write("scale.toml", fmt::format(R"(
      source = "{}"
      kernel = "{}"
      sizes = [1024]
      parameters = {{ ITEMS = [2, 4], UNROLL = [1, 0] }}
      [[arguments]]
      type = "float"
      role = "inout"
      length = "n"
      [[arguments]]
      type = "{}"
      value = "n")",
                                                 source, kernel, count_type));
  }

  Finished add(const std::string& path) const { return home_.gridtune({"plugin", "add", path}); }

  Binary compiled(const std::string& path, const Configuration& configuration,
                  std::uint32_t architecture = 80) const {
    const std::string bytes = pack(path, read_file);
    return compile(Package{bytes}, configuration, architecture, CubinCache{cache_});
  }

  std::string cubin_with(const std::string& options, const std::string& source,
                         const std::string& kernel = "scale<float, ITEMS>") {
    const std::string text = read_file(manifest(source, "uint32", kernel));
    return compiled(home_.write("scale.toml", fmt::format("options = ['{}']{}", options, text)),
                    {0, 0}, 90)
        .cubin;
  }

  [[nodiscard]] auto cached() const {
    return std::distance(std::filesystem::directory_iterator{cache_}, {});
  }

  Home home_;
  const std::string cache_ = home_.folder() / "cache";
  const std::string kernel_ = R"(#include "scale.h"
    template <class T, int ITEMS> __global__ void scale(T* y, Count n) {
    #pragma unroll UNROLL
      for (int i = 0; i < ITEMS; ++i) y[i] *= n;
    })";
};

TEST_F(Sources, NvrtcAndNvccBothInstantiateATemplate) {
  home_.write("plain.cu", kernel_);
  home_.write("whole.cu",
              "#include <vector>\n" + kernel_ +
                  "\nint main() { scale<float, 9><<<1, 1>>>(std::vector<float>{}.data(), 0); }");
  for (const char* source : {"plain.cu", "whole.cu"}) {
    const Binary binary = compiled(manifest(source), {1, 0});
    EXPECT_EQ(binary.symbol, "_Z5scaleIfLi4EEvPT_j");
    EXPECT_EQ(binary.parameter_bytes, (std::vector<std::uint32_t>{8, 4}));
    EXPECT_THAT(binary.cubin, testing::StartsWith("\177ELF"));
  }
}

TEST_F(Sources, AParameterOverridesTheSourcesOwnDefinitionUnderEitherCompiler) {
  for (const char* more : {"", "constexpr double pi = M_PI;"}) {
    home_.write("plain.cu",
                "#define UNROLL \\\n 7\nstatic_assert(UNROLL == 1);\n" + kernel_ + more);
    EXPECT_EQ(add(manifest("plain.cu")).err, "");
  }
  home_.write("plain.cu", "constexpr int UNROLL = 7;\n" + kernel_);
  EXPECT_THAT(add(manifest("plain.cu")).err, HasSubstr("UNROLL comes as a macro"));
}

TEST_F(Sources, TheCacheTellsVariantsHeadersAndArchitecturesApartAndMendsItself) {
  const std::string path = manifest(home_.write("plain.cu", kernel_));
  const std::string cubin = compiled(path, {0, 0}).cubin;
  const std::filesystem::path entry = *std::filesystem::directory_iterator{cache_};
  std::filesystem::resize_file(entry, 100);
  EXPECT_EQ(compiled(path, {0, 0}).cubin, cubin);
  EXPECT_EQ(cached(), 1);
  compiled(path, {1, 0});
  compiled(path, {0, 0}, 90);
  home_.write("scale.h", "using Count = unsigned;");
  compiled(path, {0, 0});
  EXPECT_EQ(cached(), 4);
  CubinCache{cache_}.trim(0);
  EXPECT_EQ(cached(), 0);
}

TEST_F(Sources, TheVariablesThatAKernelReadsAreFoundAndCached) {
  const std::string kernel = R"(__constant__ float taps[8]; __device__ float table[8];
    extern "C" __global__ void k(float* y, unsigned n) { y[ITEMS + UNROLL] = taps[n] + table[n]; })";
  home_.write("plain.cu", kernel);
  home_.write("whole.cu", "#include <stdio.h>\n" + kernel);
  home_.write("k.ptx", R"(.version 8.0
    .target sm_75
    .address_size 64
    .const .f32 taps[8]; .global .f32 table[8];
    .visible .entry k(.param .u64 y, .param .u32 n) { .reg .f32 %f<2>; .reg .u64 %y;
      ld.const.f32 %f0, [taps]; ld.global.f32 %f1, [table]; add.f32 %f0, %f0, %f1;
      ld.param.u64 %y, [y]; st.f32 [%y], %f0; ret; })");
  const HostFilledVariables read{{"table", false}, {"taps", true}};
  for (const char* source : {"plain.cu", "whole.cu", "k.ptx", "plain.cu"}) {
    EXPECT_EQ(compiled(manifest(source, "uint32", "k"), {0, 0}).variables, read) << source;
  }
  home_.write("k.cubin", compiled(manifest("plain.cu", "uint32", "k"), {0, 0}).cubin);
  EXPECT_EQ(compiled(manifest("k.cubin", "uint32", "k"), {0, 0}).variables,
            (HostFilledVariables{{"taps", true, false}}));
}

TEST_F(Sources, PtxAndCubinsAreTakenAsTheyAre) {
  home_.write("k.ptx",
              ".version 8.0\r\n.target sm_75\r\n.address_size 64\r\n.visible .entry k_1f(.param "
              ".u64 y, .param .u32 n) { ret; }\r\n");
  home_.write("k.cubin", compiled(manifest("k.ptx", "uint32", "k_*"), {0, 0}).cubin);
  EXPECT_EQ(compiled(manifest("k.cubin", "uint32", "k_1f"), {0, 0}).symbol, "k_1f");
  EXPECT_THAT(add(manifest("k.ptx", "uint32", "other")).err,
              HasSubstr("scale.toml:3: kernel: there is no kernel \"other\"; the file has k_1f"));
}

TEST_F(Sources, EveryDialectHasTheIntegerHeaders) {
  home_.write("scale.h", R"(#include <stdint.h>
    #include <stddef.h>
    #include <cstdint>
    #include <cstddef>
    typedef std::uint32_t Count;
    typedef char check[sizeof(int64_t) == sizeof(std::size_t) && INT32_MIN < 0 &&
                       UINT64_MAX == ~uint64_t() && __cplusplus == DIALECT ? 1 : -1];
    #ifndef __CUDACC_RTC__
    #error This needs no nvcc.
    #endif)");
  home_.write("plain.cu", kernel_);
  for (const char* options : {"-std=c++03 -DDIALECT=199711", "-std=c++0x -DDIALECT=201103",
                              "--std c++14 -DDIALECT=201402", "-std=gnu++17 -DDIALECT=201703"}) {
    EXPECT_NO_THROW(cubin_with(options, "plain.cu")) << options;
  }
}

TEST_F(Sources, AHeaderThatNeedsANewerDialectGetsIt) {
  home_.write("plain.cu", "#include <cuda/std/type_traits>\n" + kernel_);
  EXPECT_NO_THROW(cubin_with("-std=c++11", "plain.cu"));
}

TEST_F(Sources, AMakefilesFlagsSuitEitherCompiler) {
  home_.write("first.h", "#define FIRST 1");
  for (const char* more : {"", "constexpr double pi = M_PI;"}) {
    home_.write("plain.cu", "static_assert(FIRST, \"\");\n" + kernel_ + more);
    EXPECT_NO_THROW(cubin_with(
        "-std=c++11 -std=c++14 -include first.h -gencode arch=compute_100f,code=sm_100f -ftz=1 "
        "-Xptxas -O3,-v --expt-extended-lambda -default-device -Xcompiler -fPIC -use_fast_math",
        "plain.cu"));
  }
}

TEST_F(Sources, PtxIsAssembledWithoutFusingIfTheOptionsSaySo) {
  const auto code_with = [this](const char* options, const char* rounding) {
    home_.write("k.ptx", fmt::format(R"(.version 8.0
      .target sm_75 // not sm_90a
      .address_size 64
      .visible .entry k(.param .u64 y, .param .u32 n) {{
        .reg .f32 f<4>; .reg .u64 p;
        ld.param.u64 p, [y]; ld.global.v2.f32 {{f0, f1}}, [p];
        mul{0}.f32 f2, f0, f1; add{0}.f32 f3, f2, f1;
        st.global.f32 [p], f3; ret;
      }})",
                                     rounding));
    return section_of(cubin_with(options, "k.ptx", "k"), ".text.k");
  };
  // ptxas never fuses instructions that name their rounding.
  const std::string fused = code_with("-w", "");
  const std::string separate = code_with("-w", ".rn");
  ASSERT_NE(fused, separate);
  EXPECT_EQ(code_with("--fmad=false", ""), separate);
  EXPECT_EQ(code_with("-fmad false -Xptxas -v,-O3 -std=c++17 --use_fast_math", ""), separate);
  EXPECT_EQ(code_with("--fmad=true --generate-line-info --restrict -arch=sm_100f", ""), fused);
}

TEST(ToolOptions, TheGpuDecidesTheArchitectureAndKeepsASuffixThatItHas) {
  using Options = std::vector<std::string>;
  for (const auto& [given, gpu, wanted] : std::vector<std::tuple<Options, unsigned, const char*>>{
           {{"-arch=sm_100f"}, 90, "-arch=sm_90"},
           {{"--gpu-architecture=compute_100f"}, 103, "-arch=sm_103f"},
           {{"-arch=sm_90a"}, 80, "-arch=sm_80"},
           {{"-arch=compute_90", "-code=sm_90a,compute_90"}, 90, "-arch=sm_90a"},
           {{"-gencode=arch=compute_90a,code=sm_90a", "-arch=sm_100f"}, 90, "-arch=sm_90a"},
           {{"-arch=native", "-maxrregcount=0"}, 90, "-arch=sm_90"}}) {
    EXPECT_EQ(options_for(Tool::nvrtc, given, gpu), Options{wanted});
  }
}

TEST_F(Sources, AnOverloadIsNamedByItsParametersUnlessOnlyOneIsAKernel) {
  home_.write("two.cu", R"(
    __global__ void clear(float* y) { *y = 0; }
    __global__ void clear(double* y) { *y = 0; }
    __global__ void wipe(float* y) { *y = 0; }
    void wipe(float* y, int blocks) { wipe<<<blocks, 1>>>(y); })");
  const auto added = [this](const std::string& kernel) {
    return home_.gridtune({"plugin", "add",
                           home_.write("two.toml", fmt::format(R"(
      source = "two.cu"
      kernel = "{}"
      name = "two"
      sizes = [1]
      arguments = [{{ type = "double", role = "out", length = 1 }}])",
                                                               kernel))});
  };
  EXPECT_THAT(added("clear").err, HasSubstr("the file has clear(float*), clear(double*)"));
  EXPECT_EQ(added("clear(double*)").err, "");
  EXPECT_EQ(added("wipe").err, "");
}

TEST_F(Sources, AddingShowsTheCompilersMessageOrTheArgumentThatDoesNotFit) {
  home_.write("plain.cu", kernel_);
  EXPECT_EQ(add(manifest("plain.cu")).status, 0);
  EXPECT_THAT(add(manifest("plain.cu", "size_t")).err,
              AllOf(HasSubstr("scale.toml:10: arguments: "),
                    HasSubstr("uint64, of 8 bytes, but the kernel's parameter 2 has 4")));
  EXPECT_THAT(add(manifest("plain.cu", "uint32", "scael<float, ITEMS>")).err,
              HasSubstr("scale.toml:3: kernel: there is no kernel \"scael\"; the file has scale"));
  home_.write("scale.h", "\nusing Count = typo;");
  EXPECT_THAT(add(manifest("plain.cu")).err,
              HasSubstr("scale.h(2): error: identifier \"typo\" is undefined"));
}

TEST_F(Sources, ACaptureWithNoProofIsNeverAddedAndADamagedOneIsRefusedByName) {
  std::string bytes;
  write_capture({"k", {"Card", 9, 0, 8}, {1, 32}, {}, "a cubin"},
                [&bytes](std::string_view part) { bytes += part; });
  EXPECT_THAT(add(home_.write("k.capture", bytes)).err,
              HasSubstr("only a proved kernel is served"));
  for (const std::size_t at : {std::size_t{0}, bytes.find("a cubin")}) {
    const Finished finished = home_.gridtune(
        {"tune", home_.write("bad.capture", std::string{bytes}.replace(at, 1, "?"))});
    EXPECT_EQ(finished.status, 1);
    EXPECT_THAT(finished.err, AllOf(HasSubstr("bad.capture"), HasSubstr("is damaged")));
  }
}

TEST_F(Sources, RecordLeavesAProgramItsArgumentsOutputAndStatus) {
  const Words words{"--", "sh",     "-c",  "printf '%s|' \"$@\"; exit 7",
                    "sh", "--json", "a b", "--tune"};
  Words command{"record"};
  command.insert(command.end(), words.begin(), words.end());
  const Finished finished = home_.gridtune(command);
  EXPECT_EQ(finished.out, "--json|a b|--tune|");
  EXPECT_EQ(finished.status, 7);
  EXPECT_THAT(finished.err, HasSubstr("no process of it started CUDA"));

  command.insert(command.begin() + 1, "--json");
  EXPECT_EQ(Json::parse(home_.gridtune(command).out).at("exit_status"), 7);
  EXPECT_THAT(home_.gridtune({"record", "--", "./absent"}).err, HasSubstr("cannot run ./absent"));
  EXPECT_EQ(home_.gridtune({"record", "echo", "--json"}).out, "--json\n");
}

TEST_F(Sources, RecordLeavesNoDataBehindEvenIfItIsKilled) {
  const std::filesystem::path folder = home_.folder() / "kept";
  const Finished finished =
      home_.gridtune({"record", "-o", folder, "--", "sh", "-c", "ls kept; kill -KILL $PPID"});
  EXPECT_THAT(finished.out, HasSubstr("gridtune-record-"));
  EXPECT_TRUE(eventually([&folder] { return std::filesystem::is_empty(folder); }));
}

}  // namespace
}  // namespace gridtune::test
