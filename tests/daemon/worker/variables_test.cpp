// Which variables the host must fill for a kernel.
#include <gmock/gmock.h>

#include "client/device_code/kernel_variables.hpp"
#include "client/model/error.hpp"
#include "tests/support/process.hpp"

namespace gridtune::worker {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

std::vector<std::string> names_of(const HostFilledVariables& variables) {
  std::vector<std::string> names;
  for (const auto& [symbol, is_constant, is_read] : variables) {
    names.push_back((is_constant ? "const " : "global ") + symbol + (is_read ? "" : "?"));
  }
  return names;
}

std::vector<std::string> read_by_k(std::vector<std::string> modules,
                                   OtherCode other_code = OtherCode::none) {
  for (std::string& text : modules) {
    text.insert(0, ".version 8.0\n.target sm_80\n.address_size 64\n");
  }
  return names_of(variables_in_ptx(modules, other_code)["k"]);
}

TEST(PtxVariables, AreThoseWithNoInitialiserThatTheKernelReaches) {
  EXPECT_THAT(read_by_k({R"(
    .const .f32 own; .const .f32 given = 0f3F800000; .const .f32 others; .const .v2 .f32 deep;
    .func f();
    .func g() { ld.const.f32 %f, [deep.y]; call f; }
    .func f() { call.uni g, (); }
    .entry other() { ld.const.f32 %f, [others]; }
    .entry k() { .reg .pred %p; ld.const.f32 %f, [own]; L: @!%p ld.const.f32 %f, [given]; call f; })"}),
              ElementsAre("const deep", "const own"));
}

TEST(PtxVariables, AreNotConfusedWithLocalNamesOrOpcodes) {
  const std::string data = ".const .f32 c; .const .f32 ret; .const .f32 p;";
  const std::string start = ".entry k(.param .u32 p) { ld.param.u32 %r, [p];";
  const std::string assembly = "{ .reg.b32 a, c; mov.b32 c, 1; }";
  EXPECT_THAT(read_by_k({data + start + assembly + "ret; }"}), IsEmpty());
  EXPECT_THAT(read_by_k({data + start + assembly + "ld.const.f32 %f, [c]; }"}),
              ElementsAre("const c"));
}

TEST(PtxVariables, LeaveOutWhatTheHostDoesNotFillBySymbol) {
  for (const auto& [declaration, name] : {std::pair{".global .attribute(.managed) .u32 v;", "v"},
                                          {".global .texref v;", "v"},
                                          {".extern .const .u32 v;", "v"},
                                          {".const .align 1 .b8 v[1];", "v"},
                                          {".global .b8 $str[4];", "$str"},
                                          {".global .u32 _ZZ1kE1v;", "_ZZ1kE1v"}}) {
    EXPECT_THAT(read_by_k({std::string{declaration} + ".entry k() { ld.u8 %r, [" + name + "]; }"}),
                IsEmpty())
        << declaration;
  }
}

TEST(PtxVariables, IncludeADeviceVariableOnlyIfNoCodeCanWriteIt) {
  const auto beside = [](const std::string& body, const std::string& more = "") {
    return read_by_k({".global .u64 v[8]; .entry k() { ld.global.u64 %rd, [v+8]; }" + more +
                      ".func (.reg .u64 %result) f() { .reg .pred %p;" + body + "}"});
  };
  for (const char* reading :
       {"", "mov.u64 %a, v; cvta.global.u64 %b, %a; add.s64 %c, %b, 8; ld.u64 %d, [%c];",
        "ld.global.u64 %a, [v]; st.u32 [%a], 1;", "mov.u64 %a, v; setp.eq.u64 %p, %a, %b;"}) {
    EXPECT_THAT(beside(reading), ElementsAre("global v")) << reading;
  }
  for (const char* writing :
       {"st.global.u64 [v], 1;", "@%p red.global.add.u64 [v+8], 1;",
        "mov.u64 %a, v; atom.global.add.u64 %r, [%a], 1;",
        "L: st.u64 [%b], 1; selp.b64 %b, %c, %a, %p; mov.u64 %a, v; bra L;",
        "mov.u64 %a, v; st.param.b64 [param0], %a;", "mov.u64 %a, v; mov.b64 {%low, %high}, %a;",
        "{ .reg .u64 t; mov.u64 t, v; st.u64 [t], 1; }", "mov.u64 %result, v;"}) {
    EXPECT_THAT(beside(writing), IsEmpty()) << writing;
  }
  EXPECT_THAT(beside("", ".global .u64 pointer = generic(v);"), IsEmpty());
}

TEST(PtxVariables, AreFollowedThroughLinkedModules) {
  const std::string user = ".extern .func f(); .entry k() { call f; }";
  const std::string owner = R"(.visible .const .u32 c; .visible .global .u32 v;
    .visible .func f() { ld.const.u32 %r, [c]; ld.global.u32 %r, [v]; })";
  const std::string writer = ".extern .global .u32 v; .entry w() { st.global.u32 [v], 1; }";
  EXPECT_THAT(read_by_k({user, owner}), ElementsAre("const c", "global v"));
  EXPECT_THAT(read_by_k({user, owner, writer}), ElementsAre("const c"));
  EXPECT_THAT(read_by_k({user, owner}, OtherCode::linked), ElementsAre("const c"));
}

TEST(PtxVariables, CostNoParsingWhereThereAreNone) {
  const std::string truncated = ".entry k() { ld.global.u32 %r, [%a];";
  EXPECT_THAT(read_by_k({".const .u32 c = 1;" + truncated}), IsEmpty());
  EXPECT_THROW(read_by_k({".const .u32 c;" + truncated}), Error);
}

std::vector<std::string> in_library(const std::string& build, const std::string& kernel) {
  const std::string bytes = test::read_file(test::built("tests/plugins/" + build + ".so"));
  return names_of(LibraryVariables{ElfImage{bytes}, 80}.of(kernel));
}

TEST(LibraryVariables, ComeFromThePtxOfEachKindOfBuild) {
  for (const char* build : {"variables", "variables_debug", "variables_relocatable"}) {
    EXPECT_THAT(in_library(build, "reads_all"), ElementsAre("global table", "const taps")) << build;
    EXPECT_THAT(in_library(build, "reads_none"), IsEmpty()) << build;
  }
}

TEST(LibraryVariables, AreOnlyGuessedWithoutPtx) {
  EXPECT_THAT(in_library("variables_real", "reads_none"),
              UnorderedElementsAre("const taps?", "const given?"));
  EXPECT_THAT(in_library("variables_real", "absent"), IsEmpty());
}

}  // namespace
}  // namespace gridtune::worker
