#include <gmock/gmock.h>

#include "client/cli/compile/compilation.hpp"
#include "client/cuda/nvcc/nvcc.hpp"
#include "tests/support/scratch_folder.hpp"

namespace gridtune::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

TEST(CompilerFlags, ComeFromTheBuildAboveTheSourceAndThenFromTheCommandLine) {
  const ScratchFolder folder;
  std::filesystem::create_directories(folder / "build");
  std::filesystem::create_directories(folder / "src");
  const std::string source = folder.write("src/k.cu", "");
  folder.write("build/includes.rsp", "-I\"../my headers\"\n");
  const std::string database = folder.write("build/compile_commands.json", R"([
    {"directory": ".", "file": "../other.cu", "arguments": ["nvcc", "-DOTHER"]},
    {"directory": ".", "file": "../src/k.cu", "command":
     "ccache nvcc --options-file includes.rsp -DN=1 '-DT=long int' -std=c++17 ../src/k.cu -c"}])");
  const CompilerFlags flags = compiler_flags(source, {.definitions = {"N=2"}});
  EXPECT_EQ(flags.compile_commands, database);
  EXPECT_THAT(flags.include_folders, ElementsAre(folder / "my headers"));
  EXPECT_THAT(flags.definitions, ElementsAre(Pair("T", "long int"), Pair("N", "2")));
  EXPECT_THAT(flags.options, ElementsAre("-std=c++17"));
  EXPECT_EQ(compiler_flags(folder.write("src/k.cuh", ""), {}).options, flags.options);
  EXPECT_THAT(compiler_flags(source, {.compile_commands = ""}).definitions, IsEmpty());
  const std::string stranger = folder.write("new.cu", "");
  EXPECT_THAT(error_of([&] { compiler_flags(stranger, {.compile_commands = database}); }),
              HasSubstr("has no command for"));
}

TEST(CompileToPtx, TakesPathsAndMacrosAsTextAndNamesErrors) {
  if (nvcc_path().empty()) {
    GTEST_SKIP() << "no nvcc";
  }
  const ScratchFolder folder;
  std::filesystem::create_directories(folder / "$a, b");
  folder.write("$a, b/name.h", "#define NAME fill\n");
  const std::string source =
      folder.write("$k.cu", "#include <name.h>\n__global__ void NAME(int* p) { *p = VALUE; }\n");
  const std::string ptx =
      compile_to_ptx(source, compiler_flags(source, {.include_folders = {folder / "$a, b"},
                                                     .definitions = {"VALUE=sizeof(\"$HOME\")*111"},
                                                     .options = {"-arch=sm_80"}}));
  EXPECT_THAT(ptx, testing::AllOf(HasSubstr(".target sm_80"), HasSubstr("_Z4fillPi"),
                                  HasSubstr(" 666;"), HasSubstr('"' + source + '"')));
  EXPECT_THAT(error_of([&] { compile_to_ptx(source, {}); }),
              HasSubstr("name.h: No such file or directory; name the header's folder with -I"));
}

}  // namespace
}  // namespace gridtune::cli
