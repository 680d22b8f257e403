#include "client/ptx/syntax/reader.hpp"

#include <gmock/gmock.h>

#include "client/ptx/proof/proof.hpp"

namespace gridtune::ptx {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* header = ".version 8.0\n.target sm_90, debug\n.address_size 64\n";

/// The body begins on line 6.
std::string kernel_with(const std::string& body, const std::string& before = "",
                        const std::string& attributes = "") {
  return header + before + ".visible .entry k(.param .u64 .ptr.global.align 16 y) " + attributes +
         "\n{ .reg .b32 %r<9>; .reg .b64 %rd<3>; .reg .pred %p<2>;\n" + body + "\n}\n";
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) {
    all += fmt::format(fmt::runtime(text), i, i + 1);
  }
  return all;
}

std::string reason_for(const std::string& text) {
  const Module module = read_module(text);
  const Proof proof = prove(module, *module.function("k"));
  EXPECT_FALSE(proof.any_block());
  return reason_text(proof.obstacle.value(), module, *module.function("k"));
}

auto refused_with(const std::string& part) { return ThrowsMessage<Error>(HasSubstr(part)); }

TEST(PtxReader, ReadsDeclarationsAndAttributes) {
  const std::string text = kernel_with(
      "ret;",
      ".const .align 8 .v2 .f32 table[3][2] = {{1.0, 2.0}};\n.global .u64 a = generic(table), b;\n"
      ".extern .func (.param .b32 r) f(.param .b8 s[12]);\n",
      ".reqntid 32, 4 .maxntid 256");
  const Module module = read_module(text);
  EXPECT_EQ(module.target, "sm_90");
  EXPECT_EQ(module.variable("table")->bytes, 48U);
  EXPECT_THAT(module.statements.at(1).mentions, ElementsAre("table"));
  EXPECT_FALSE(module.variable("b")->is_initialised);
  EXPECT_EQ(module.function("f")->parameters()[0].bytes, 12U);
  const Function& kernel = *module.kernels().at(0);
  EXPECT_TRUE(kernel.parameters()[0].is_pointer);
  EXPECT_EQ(kernel.required_block, (Dim3{32, 4}));
  EXPECT_EQ(kernel.largest_block, Dim3{256});
}

TEST(PtxReader, ReadsOperandsAsInlineAssemblyHasThem) {
  const std::string text = kernel_with(
      "@!%p1 ld.global .v2.b32 { %r1, _ }, [ %rd1 + (1 << 4) * 2 - 010 ]; mov.f32 %r2, -1.5e-3; "
      "mov.b32 %r3, 1 ? 2 : 3;");
  const Module module = read_module(text);
  const Function& kernel = *module.function("k");
  ASSERT_EQ(kernel.instructions.size(), 3U);
  EXPECT_TRUE(kernel.instructions[0].is_guard_negated);
  const std::span<const Operand> load = kernel.operands_of(kernel.instructions[0]);
  ASSERT_EQ(load.size(), 3U);
  EXPECT_EQ(load[1].position, 0);
  EXPECT_TRUE(load[2].is_address);
  EXPECT_EQ(load[2].number, 24);
  EXPECT_EQ(kernel.operands_of(kernel.instructions[1])[1].text, "-1.5e-3");
  EXPECT_EQ(kernel.operands_of(kernel.instructions[2])[1].kind, Operand::Kind::unknown);
}

TEST(PtxReader, KeepsTheNamesOfEachScopeApart) {
  const std::string text = kernel_with(
      "{ .reg.b32 t; bra L; L: mov.b32 t, 0; } { .reg.b32 t; bra L; L: mov.b32 t, 0; }");
  const Module module = read_module(text);
  const Function& kernel = *module.function("k");
  const auto first_of = [&](std::size_t i) {
    return kernel.operands_of(kernel.instructions.at(i))[0];
  };
  EXPECT_EQ(kernel.labels.at(first_of(0).index).instruction, 1U);
  EXPECT_EQ(kernel.labels.at(first_of(2).index).instruction, 3U);
  EXPECT_NE(first_of(1).index, first_of(3).index);
}

TEST(PtxReader, PlacesInlinedCodeInTheKernelsOwnFile) {
  EXPECT_EQ(reason_for(kernel_with(".loc 1 10 0\n.loc 1 12 3\n.loc 2 700 1, function_name $L, "
                                   "inlined_at 1 12 3\nbar.sync 0;") +
                       ".file 1 \"/src/app.cu\"\n.file 2 \"/cuda/sync.h\", 1, 2\n"),
            "it has bar.sync, which waits for other threads (app.cu:12)");
}

TEST(PtxReader, RefusesTextThatIsCutShortOrNestedTooDeepWithItsLine) {
  const std::string whole = kernel_with("ld.param.u64 %rd1, [y];\nret;");
  for (std::size_t length = whole.find(".entry") + 1; length <= whole.rfind('}'); ++length) {
    EXPECT_THAT([&] { read_module(whole.substr(0, length)); }, refused_with(" of the PTX: "))
        << length;
  }
  EXPECT_THAT([] { read_module(kernel_with(std::string(1'000'000, '{'))); },
              refused_with("line 6 of the PTX: braces are nested over 64 deep"));
  EXPECT_THAT([] { read_module(kernel_with("mov.b32 %r1, " + std::string(1'000'000, '('))); },
              refused_with("line 6 of the PTX: an expression is nested"));
  EXPECT_THAT([] { read_module("int main() {}"); },
              refused_with("expected \".version\", not \"int\""));
}

TEST(PtxReader, RefusesAModuleOverTheLimitUnread) {
  const std::unique_ptr<char, decltype(&std::free)> zeros{
      static_cast<char*>(std::calloc(max_module_bytes + 1, 1)), std::free};
  EXPECT_THAT([&] { read_module({zeros.get(), max_module_bytes + 1}); },
              refused_with("over 512 MiB"));
}

TEST(Proof, EndsAtWhatIsNotUnderstood) {
  EXPECT_EQ(reason_for(kernel_with("frobnicate.b32 %r1;")),
            "it has frobnicate.b32, which is not understood (line 6 of its PTX)");
  EXPECT_THAT(reason_for(kernel_with("ld.global.novel.b32 %r1, [%rd1];")),
              HasSubstr("not understood"));
  EXPECT_THAT(reason_for(kernel_with("mov.b32 %r1, %smid;")), HasSubstr("it reads %smid"));
  EXPECT_THAT(reason_for(kernel_with("call f;", ".extern .func f;\n")),
              HasSubstr("it calls f, whose code is in another module, or in the driver"));
  EXPECT_THAT(reason_for(kernel_with("P: .callprototype _ (); call %rd1, (), P;")),
              HasSubstr("through a pointer"));
  EXPECT_THAT(reason_for(kernel_with("@%p0 bra B; A: add.s32 %r1, %r1, 1; B: @%p1 bra A;")),
              HasSubstr("entered at two places"));
  EXPECT_THAT(reason_for(kernel_with("ret;", "", ".reqntid 128")), HasSubstr(".reqntid"));
  EXPECT_THAT(reason_for(kernel_with("ret;").replace(9, 3, "10.0")), HasSubstr("version 10.0"));
}

TEST(Proof, GivesUpOnCodeThatWouldTakeMoreThanLinearTime) {
  const std::string doubling =
      repeated(".func f{0} {{ call f{1}; call f{1}; }}\n", 60) + ".func f60 { ret; }\n";
  EXPECT_THAT(reason_for(kernel_with("call f0;", doubling)), HasSubstr("too complex"));
  EXPECT_THAT(reason_for(kernel_with("call f;", ".func f { call f; }\n")),
              HasSubstr("calls itself"));
  std::string loops = repeated("L{0}: add.s32 %r1, %r1, 1;\n", 5000);
  for (int i = 4999; i >= 0; --i) {
    loops += fmt::format("@%p0 bra L{};\n", i);
  }
  EXPECT_THAT(reason_for(kernel_with(loops)), HasSubstr("nested over 32 deep"));
}

}  // namespace
}  // namespace gridtune::ptx
