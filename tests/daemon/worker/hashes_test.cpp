// The hashes that the real worker gives for builds of edited_plugin.cu and edited_kernels.cu.
#include <elf.h>
#include <gmock/gmock.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "client/device_code/format_1_hash.hpp"
#include "client/device_code/ptx_graph.hpp"
#include "client/formats/elf/elf_image.hpp"
#include "client/formats/fat_binary/fat_binary.hpp"
#include "tests/daemon/worker/worker_process.hpp"
#include "tests/support/process.hpp"

namespace gridtune::worker {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::MatchesRegex;
using testing::Not;

using Specs = std::map<std::string, KernelSpec>;
using Names = std::set<std::string>;

constexpr auto code = &KernelSpec::code_hash;
constexpr auto criteria = &KernelSpec::criteria_hash;

std::string fixture(const std::string& name) {
  return test::read_file(test::built("tests/plugins/" + name + ".so"));
}

Specs inspect_bytes(const std::string& library, const std::string& edit = "") {
  const std::string path = testing::TempDir() + fmt::format("gridtune-hashes-{}.so", ::getpid());
  std::ofstream{path, std::ios::binary} << library;
  test::WorkerProcess worker{{"CUDA_VISIBLE_DEVICES=", "EDITED_PLUGIN=" + edit}};
  Specs specs;
  for (const KernelSpec& spec :
       worker.ask<std::vector<KernelSpec>>({.command = WorkerCommand::inspect, .plugin = path})) {
    specs[spec.name] = spec;
  }
  std::filesystem::remove(path);
  return specs;
}

Specs inspect(const std::string& name, const std::string& edit = "") {
  return inspect_bytes(fixture(name), edit);
}

Names changed(std::string KernelSpec::* hash, const Specs& before, const Specs& after) {
  Names names;
  for (const auto& [name, spec] : before) {
    if (spec.*hash != after.at(name).*hash) {
      names.insert(name);
    }
  }
  return names;
}

std::size_t offset_of(std::string_view part, const std::string& library) {
  return static_cast<std::size_t>(part.data() - library.data());
}

/// The symbol table is there, but has lost its names.
std::string stripped(std::string library) {
  const std::string_view names = ElfImage{library}.section(".strtab")->bytes;
  return library.replace(offset_of(names, library), names.size(), names.size(), '\0');
}

class EachBuild : public testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(CodeHash, EachBuild,
                         testing::Values("line_info", "debug", "compressed", "ptx", "relocatable"),
                         [](const auto& each) { return each.param; });

TEST_P(EachBuild, ChangesForTheEditedKernelsAlone) {
  Names edited{"bounds",         "calls_edited_function", "cluster",    "finished",
               "only_on_hopper", "shared_size",           "stride_loop"};
  if (GetParam() == "relocatable") {
    edited.insert({"calls_other_object", "calls_pointer"});
  }
  EXPECT_EQ(changed(code, inspect(GetParam()), inspect(GetParam() + "_edited")), edited);
}

TEST_P(EachBuild, ChangesInAStrippedPlugin) {
  const Specs before = inspect_bytes(stripped(fixture(GetParam())));
  const Specs after = inspect_bytes(stripped(fixture(GetParam() + "_edited")));
  EXPECT_EQ(changed(code, before, after).size(), before.size());
}

TEST(CodeHash, DiffersForEachKernel) {
  Names hashes;
  for (const auto& [name, spec] : inspect("plain")) {
    EXPECT_THAT(spec.code_hash, MatchesRegex("[0-9a-f]{16}"));
    EXPECT_THAT(spec.criteria_hash, MatchesRegex("[0-9a-f]{16}"));
    if (name != "checked" && name != "referenced") {  // These run the same kernel as "own".
      EXPECT_TRUE(hashes.insert(spec.code_hash).second) << name;
    }
  }
}

TEST(CodeHash, FollowsInitialisedVariables) {
  const Specs plain = inspect("plain");
  for (const char* edit : {"plain_constant_edit", "plain_global_edit"}) {
    const Names names = changed(code, plain, inspect(edit));
    EXPECT_THAT(names, Contains("reads_variables"));
    EXPECT_THAT(names, Not(Contains("own"))) << "it is in another object";
  }
  EXPECT_THAT(changed(code, inspect("ptx"), inspect("ptx_global_edit")),
              ElementsAre("reads_variables"));
}

TEST(CodeHash, FollowsWhichKernelIsDeclared) {
  EXPECT_THAT(changed(code, inspect("plain"), inspect("plain", "other_kernel")),
              ElementsAre("own"));
#ifdef __x86_64__  // Elsewhere, a stripped plugin's hash covers the host code that makes this
                   // choice.
  const std::string library = stripped(fixture("plain"));
  EXPECT_THAT(changed(code, inspect_bytes(library), inspect_bytes(library, "other_kernel")),
              ElementsAre("own"));
#endif
}

TEST(CodeHash, FollowsAKernelInALinkedLibrary) {
  const Specs before = inspect("linking_ptx");
  EXPECT_THAT(changed(code, before, inspect("linking_ptx")), IsEmpty());
  const Names names = changed(code, before, inspect("linking_ptx_edited"));
  EXPECT_THAT(names, IsSupersetOf({"stride_loop", "finished"}));
  EXPECT_THAT(names, Not(Contains("own")));
}

TEST(CodeHash, StaysForOtherSizesAndCriteria) {
  const Specs plain = inspect("plain");
  for (const char* edit : {"sizes", "relative", "role", "launch", "no_check", "refuses_large"}) {
    EXPECT_THAT(changed(code, plain, inspect("plain", edit)), IsEmpty()) << edit;
  }
}

TEST(CodeHash, CoversWhatCannotBeRead) {
  const auto unreadable = [](std::string library, bool whole) {
    const std::string_view section = ElfImage{library}.section(fat_binary_section)->bytes;
    for (const FatBinaryEntry& entry : read_fat_binaries(section).entries) {
      if (entry.kind == CodeKind::ptx) {
        library[offset_of(entry.stored, library)] = '?';
      }
    }
    library[offset_of(section, library) + 4] += whole ? 1 : 0;  // the version
    return inspect_bytes(library);
  };
  for (const bool whole : {false, true}) {
    EXPECT_THAT(changed(code, unreadable(fixture("line_info"), whole),
                        unreadable(fixture("line_info_edited"), whole)),
                IsSupersetOf({"only_on_hopper", "cluster"}));
  }
}

TEST(Hashes, StayForARebuildInAnotherFolder) {
  const std::string plain = fixture("plain");
  const std::string moved = fixture("plain_moved");
  ASSERT_NE(ElfImage{plain}.section(".rodata")->bytes, ElfImage{moved}.section(".rodata")->bytes);
  for (const auto hash : {code, criteria}) {
    EXPECT_THAT(changed(hash, inspect_bytes(plain), inspect_bytes(moved)), IsEmpty());
  }
#ifdef __x86_64__
  EXPECT_THAT(changed(code, inspect_bytes(stripped(plain)), inspect_bytes(stripped(moved))),
              IsEmpty());
#endif
}

TEST(Hashes, CoverMoreWhenDeclaringFails) {
  for (const char* failure : {"refuses", "aborts", "exits"}) {
    const Specs before = inspect("ptx", failure);
    const Specs after = inspect("ptx_edited", failure);
    EXPECT_THAT(changed(code, before, after), IsSupersetOf({"finished", "referenced"})) << failure;
    EXPECT_THAT(changed(criteria, before, inspect("ptx_global_edit", failure)),
                Contains("referenced"));
  }
}

TEST(CriteriaHash, FollowsEachThingThatJudgesAnOutput) {
  const Specs plain = inspect("plain");
  const auto changed_by = [&](const char* edit) {
    return changed(criteria, plain, inspect("plain", edit));
  };
  EXPECT_THAT(changed_by("relative"), ElementsAre("own"));
  EXPECT_THAT(changed(criteria, inspect("plain", "relative"), inspect("plain", "absolute")),
              ElementsAre("own"));
  EXPECT_THAT(changed_by("launch"), ElementsAre("referenced"));
  EXPECT_THAT(changed_by("argument"), ElementsAre("referenced"));
  EXPECT_THAT(changed_by("no_check"), ElementsAre("checked"));
  EXPECT_EQ(changed_by("role").size(), plain.size());
  EXPECT_EQ(changed_by("type").size(), plain.size());
}

TEST(CriteriaHash, FollowsAReferenceKernel) {
  Names names = changed(criteria, inspect("ptx"), inspect("ptx_edited"));
  names.erase("checked");  // A new kernel brings host code with it.
  EXPECT_THAT(names, ElementsAre("referenced"));
}

TEST(CriteriaHash, FollowsTheHostCodeOfACheck) {
  EXPECT_THAT(changed(criteria, inspect("ptx"), inspect("ptx_global_edit")),
              ElementsAre("checked"));
}

TEST(CriteriaHash, StaysWhenAReferenceHasRandomArguments) {
  EXPECT_THAT(changed(criteria, inspect("plain", "random"), inspect("plain", "random")), IsEmpty());
}

std::uint64_t ptx_hash(const std::string& text) {
  CodeGraph graph;
  add_ptx(graph, graph.add_node(), ".version 8.0\n.target sm_80\n.address_size 64\n" + text);
  return hash_reachable(*graph.kernels().at("k").at(0));
}

TEST(PtxHash, TellsApartWhatNamesAloneDistinguish) {
  const std::string data = ".global .v2 .f32 a; .global .v2 .f32 b;";
  Names seen;
  for (const std::string& text : std::vector<std::string>{
           ".entry k() { A: B: ret; bra A; }",
           ".entry k() { A: B: ret; bra B; }",
           ".entry k(.param .u32 p, .param .u32 q) { ld.param.u32 %r, [p]; }",
           ".entry k(.param .u32 p, .param .u32 q) { ld.param.u32 %r, [q]; }",
           data + ".entry k() { mov.u64 %r, a; }",
           data + ".entry k() { mov.u64 %r, b; }",
           data + ".entry k() { mov.u64 %r, b.y; }",
           ".global .u32 a, b = 1; .entry k() { mov.u64 %r, b; }",
           ".global .u32 a, b = 2; .entry k() { mov.u64 %r, b; }",
           ".extern .func f(); .entry k() { call f; }",
           ".extern .func g(); .entry k() { call g; }",
           ".entry k() { .loc 1 2 3 ret;\n }",
           ".entry k() { .loc 1 2 3 trap;\n }",
           ".entry k() .pragma \"nounroll\"; { ret; }",
           ".entry k() .pragma \"nounroll\"; { trap; }",
       }) {
    EXPECT_TRUE(seen.insert(std::to_string(ptx_hash(text))).second) << text;
  }
}

TEST(PtxHash, IgnoresCommentsLinesLabelsAndNeighbours) {
  EXPECT_EQ(ptx_hash(".entry k() { $L0: add.u32 %r, %r, 1; bra $L0; }"),
            ptx_hash(".entry add() { ret; }\n.entry k() { // }\n.loc 1 2 3\n"
                     "$L1: /* ; */ add.u32 %r, %r, 1; bra $L1; }\n.file 1 \"/a;b.cu\"\n"));
}

/// An ELF image with these sections, the same with any compiler.
std::string elf_of(std::uint16_t machine, const std::map<std::string, std::string>& sections) {
  std::string contents;
  std::string names;
  std::vector<Elf64_Shdr> headers;
  const auto add = [&](const std::string& name, const std::string& bytes) {
    headers.push_back({.sh_name = static_cast<Elf64_Word>(names.size()),
                       .sh_type = name.ends_with('3') ? SHT_LOPROC + 0x67U : SHT_PROGBITS,
                       .sh_offset = sizeof(Elf64_Ehdr) + contents.size(),
                       .sh_size = bytes.size()});
    contents += bytes;
    names += name + '\0';
  };
  for (const auto& [name, bytes] : sections) {
    add(name, bytes);
  }
  add("", names);
  Elf64_Ehdr header{.e_machine = machine,
                    .e_shoff = sizeof header + contents.size(),
                    .e_shnum = static_cast<Elf64_Half>(headers.size()),
                    .e_shstrndx = static_cast<Elf64_Half>(headers.size() - 1)};
  std::memcpy(header.e_ident, ELFMAG "\2\1", SELFMAG + 2);
  return std::string{reinterpret_cast<const char*>(&header), sizeof header} + contents +
         std::string{reinterpret_cast<const char*>(headers.data()),
                     headers.size() * sizeof(Elf64_Shdr)};
}

TEST(Format1Hash, HasTheValuesThatFormat1Stored) {
  const auto hash = [](const std::string& fat_binary) {
    const std::string library = elf_of(EM_X86_64, {{".nv_fatbin", fat_binary}});
    return Format1Hash{ElfImage{library}}.hash(std::array<std::uint64_t, 1>{});
  };
  const std::string cubin = elf_of(EM_CUDA, {{".text.k", "code"},
                                             {".text.f", "function"},
                                             {".nv.constant0.k", "parameters"},
                                             {".nv.constant3", "constants"},
                                             {".nv.global.init", "data"},
                                             {".nv.info.k", "attributes"}});
  EXPECT_EQ(hash("header" + cubin), 0xea02528953cc4dd5U);
  EXPECT_EQ(hash("compressed"), 0xca52bf90e851d814U);
}

TEST(Format1Hash, FollowsTheMachineCodeOfTheKernelAlone) {
  EXPECT_THAT(
      changed(&KernelSpec::format_1_code_hash, inspect("line_info"), inspect("line_info_edited")),
      ElementsAre("calls_edited_function", "stride_loop"));
}

TEST(Format1Coverage, IsOfTheMachineCodeThatTheHashRead) {
  const auto coverage = [](const std::string& build, const std::string& kernel) {
    return inspect(build).at(kernel).format_1_coverage;
  };
  EXPECT_EQ(coverage("line_info", "only_on_hopper"), 1U << 8) << "9.0 runs its PTX";
  EXPECT_EQ(coverage("ptx", "own"), 1U << 8);
  EXPECT_EQ(coverage("ptx", "stride_loop"), 0U);
  EXPECT_EQ(coverage("debug", "stride_loop"), 0U) << "-G compresses its cubin";
  EXPECT_EQ(coverage("linking_ptx", "stride_loop"), 0U);
}

TEST(Format1Coverage, LeavesOutFinishingStepsAndClusters) {
  EXPECT_EQ(inspect("plain").at("referenced").format_1_coverage, 1U << 8);
  EXPECT_EQ(inspect("plain").at("finished").format_1_coverage, 0U);
  EXPECT_EQ(inspect("plain", "refuses").at("own").format_1_coverage, 0U);
  EXPECT_EQ(inspect("line_info").at("cluster").format_1_coverage, 1U << 8);
  EXPECT_EQ(inspect("line_info_edited").at("cluster").format_1_coverage, 0U);
  for (const std::string build : {"debug", "debug_edited"}) {
    const auto builds = DeviceCode{ElfImage{fixture(build)}}.builds("cluster(float*, int)");
    EXPECT_EQ(builds.at(0).has_cluster_dimensions, build == "debug_edited");
  }
}

TEST(Format1Coverage, NeedsEveryKernelOfAStrippedPlugin) {
  EXPECT_EQ(inspect_bytes(stripped(fixture("ptx"))).at("own").format_1_coverage, 0U);
#ifdef __x86_64__
  EXPECT_EQ(inspect_bytes(stripped(fixture("plain"))).at("own").format_1_coverage, 1U << 8);
#endif
}

TEST(Format1Coverage, LeavesOutAMajorWhoseOlderGpusRunPtx) {
  const std::string library = fixture("plain");
  const Format1Hash hash{ElfImage{library}};
  std::vector<KernelBuild> builds{{CodeKind::cubin, 86}, {CodeKind::cubin, 90}};
  EXPECT_EQ(hash.coverage(builds), 3U << 8);
  builds.push_back({CodeKind::ptx, 75});
  EXPECT_EQ(hash.coverage(builds), 1U << 9);
}

}  // namespace
}  // namespace gridtune::worker
