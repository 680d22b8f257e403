// What `plugin add` says where a contract plainly contradicts the kernel's PTX.
#include <gmock/gmock.h>

#include "client/protocol/json_fields.hpp"
#include "tests/support/home.hpp"

namespace gridtune::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class Contradictions : public testing::Test {
 protected:
  std::vector<std::string> notes_of(const std::string& file) const {
    return home_.json({"plugin", "add", file}).at("plugins").at(0).at("notes");
  }

  std::string manifest(const std::string& source, const std::string& keys,
                       const std::string& value = "1") {
    return home_.write("k.toml", fmt::format(R"(
      source = "{}"
      kernel = "k"
      sizes = [64]
      arguments = [
        {{ type = "int", role = "out", length = "n" }},
        {{ type = "int", value = "{}" }}]
      {})",
                                             source, value, keys));
  }

  std::vector<std::string> notes(const std::string& body, const std::string& keys,
                                 const std::string& value = "1") {
    home_.write("k.cu", R"(__device__ int next;
      __device__ __noinline__ int threads() { return gridDim.x * blockDim.x; }
      __global__ void k(int* y, int a) {)" +
                            body + "}");
    return notes_of(manifest("k.cu", keys, value));
  }

  Home home_;
  const std::string index_ = "int i = blockIdx.x * blockDim.x + threadIdx.x;";
  const std::string strides_ = "contract.grid_stride = true";
};

TEST_F(Contradictions, AGridStrideNeedsTheGridFromSomewhere) {
  const std::string loop = index_ + "for (; i < 64; i += a) y[i] = 1;";
  const auto noted = ElementsAre(AllOf(StartsWith("k: "), HasSubstr("never reads gridDim.x")));
  EXPECT_THAT(notes(loop, strides_), noted);
  EXPECT_THAT(notes(loop, strides_, "block_x"), noted) << "with the kernel from the cache";
  EXPECT_THAT(notes(index_ + "atomicAdd(y + i, 1);", strides_), noted);
  EXPECT_THAT(notes(loop, ""), IsEmpty());
  EXPECT_THAT(notes(loop, strides_, "grid_x * block_x"), IsEmpty());
  EXPECT_THAT(notes(index_ + "for (; i < 64; i += threads()) y[i] = 1;", strides_), IsEmpty());
  EXPECT_THAT(notes("for (int i; (i = atomicAdd(&next, 1)) < 64;) y[i] = threadIdx.x;", strides_),
              IsEmpty());
}

TEST_F(Contradictions, AnAxisOfSeveralBlocksNeedsTheBlocksIndex) {
  const std::string body = "y[threadIdx.x] = blockIdx.y;";
  EXPECT_THAT(notes(body, strides_), ElementsAre(HasSubstr("never reads blockIdx.x")));
  for (const char* keys : {"axes = [{ name = 'n', per = 'unmapped' }]", "contract.max_blocks = 1",
                           "axes = [{ name = 'n', at_most = 64 }]\ncontract.block = 64"}) {
    EXPECT_THAT(notes(body, keys), IsEmpty()) << keys;
  }
}

TEST_F(Contradictions, SeveralBlocksNeedTheBlocksSizeFromSomewhere) {
  const std::string body = "y[blockIdx.x * a + threadIdx.x] = 1;";
  EXPECT_THAT(notes(body, ""), ElementsAre(HasSubstr("never blockDim.x")));
  EXPECT_THAT(notes(body, "", "block_x"), IsEmpty());
  EXPECT_THAT(notes(body, "contract.block = 64"), IsEmpty());
  EXPECT_THAT(notes(body, "axes = [{ name = 'n', per = 'block' }]"), IsEmpty());
}

TEST_F(Contradictions, BlocksMustKeepToTheKernelsDirectives) {
  const auto with = [this](const std::string& directive, const std::string& keys) {
    home_.write("k.ptx",
                ".version 8.0\n.target sm_75\n.address_size 64\n"
                ".visible .entry k(.param .u64 y, .param .u32 a) " +
                    directive + " { ret; }");
    return notes_of(manifest("k.ptx", keys));
  };
  EXPECT_THAT(with(".reqntid 128", ""), ElementsAre(HasSubstr("requires a block of 128")));
  EXPECT_THAT(with(".reqntid 128", "contract.block = 128"), IsEmpty());
  EXPECT_THAT(with(".maxntid 128", ""), IsEmpty());
  EXPECT_THAT(with(".maxntid 128", "contract.default_block = 256"),
              ElementsAre(HasSubstr("allow 128 threads")));
}

TEST_F(Contradictions, AreFoundInACompiledPlugin) {
  EXPECT_THAT(notes_of(built("tests/plugins/contradictions.so")),
              ElementsAre(AllOf(StartsWith("no_loop: "), HasSubstr("gridDim.x")),
                          AllOf(StartsWith("fixed_stride: "), HasSubstr("gridDim.x")),
                          AllOf(StartsWith("any_block: "), HasSubstr("blockDim.x"))));
}

TEST_F(Contradictions, AreNotesOfTuneToo) {
  notes(index_ + "y[i] = 1;", strides_);
  const std::string note = "k: the contract has grid_stride on axis x";
  EXPECT_THAT(home_.gridtune({"plugin", "add", "k.toml"}).out, HasSubstr("note: " + note));
  EXPECT_THAT(home_.gridtune({"tune", "k.toml", "--detach"}).out, HasSubstr("note: " + note));
  EXPECT_THAT(home_.json({"tune", "k.toml", "--detach"}).at("notes").at(0).get<std::string>(),
              StartsWith(note));
}

TEST_F(Contradictions, AreInNoBundledPlugin) {
  const Json plugins = home_.json({"plugin", "add", "--bundled", "matmul"}).at("plugins");
  EXPECT_GT(plugins.size(), 1U);
  for (const Json& plugin : plugins) {
    EXPECT_THAT(plugin.at("notes"), IsEmpty()) << plugin;
  }
}

}  // namespace
}  // namespace gridtune::test
