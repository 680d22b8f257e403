#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "client/formats/elf/elf_image.hpp"
#include "daemon/worker/cuda/kernel_records.hpp"
#include "tests/daemon/worker/worker_process.hpp"
#include "tests/support/process.hpp"

namespace gridtune::worker {
namespace {

using test::built;
using test::WorkerProcess;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

// Candidate 0 has a warm-up and two samples; candidate 1 has one sample of two kernels.
constexpr std::array<SampleSpan, 3> spans{{{0, 1, 1}, {0, 2, 1}, {1, 3, 2}}};

Trace five_kernels() {
  return {{{10, 100, 999}, {12, 1000, 1010}, {15, 2000, 2020}, {16, 3000, 3300}, {19, 4000, 4004}}};
}

auto match(Trace trace) { return match_records(std::move(trace), 5, spans, 2); }

TEST(KernelRecords, SkipWarmUpsAndAddFinishingKernels) {
  EXPECT_THAT(match(five_kernels()).value(), ElementsAre(ElementsAre(10, 20), ElementsAre(304)));
}

TEST(KernelRecords, MayArriveInAnyOrderAndWrapTheirIds) {
  Trace trace = five_kernels();
  for (KernelRecord& record : trace.records) {
    record.correlation -= 14;
  }
  do {
    ASSERT_EQ(match(trace), match(five_kernels()));
  } while (std::ranges::next_permutation(trace.records, {}, &KernelRecord::start_ns).found);
}

TEST(KernelRecords, AZeroEqualOrReversedTimestampDropsOnlyItsSample) {
  for (const KernelRecord bad : {KernelRecord{19, 0, 4004}, KernelRecord{19, 4000, 0},
                                 KernelRecord{19, 4000, 4000}, KernelRecord{19, 4004, 4000}}) {
    Trace trace = five_kernels();
    trace.records.back() = bad;
    EXPECT_THAT(match(trace).value(), ElementsAre(ElementsAre(10, 20), IsEmpty()));
  }
}

TEST(KernelRecords, ADroppedMissingExtraOrRepeatedRecordDiscardsTheBatch) {
  std::vector<Trace> traces(4, five_kernels());
  traces[0].dropped = 1;
  traces[1].records.erase(traces[1].records.begin());
  traces[2].records.push_back({20, 5000, 5001});
  traces[3].records[0] = traces[3].records[1];
  traces.emplace_back();
  for (const Trace& trace : traces) {
    EXPECT_EQ(match(trace), std::nullopt);
  }
}

std::string fixture_path(const std::string& name) { return built("tests/plugins/" + name + ".so"); }

TEST(ElfImage, RefusesEveryTruncation) {
  const std::string bytes = test::read_file(fixture_path("odd"));
  for (std::size_t size = 0; size < bytes.size(); size += 61) {
    EXPECT_THROW(ElfImage{std::string_view{bytes}.substr(0, size)}, Error) << size;
  }
}

WorkerRequest inspect_request(const std::string& path) {
  return {.command = WorkerCommand::inspect, .plugin = path};
}

class Inspect : public testing::Test {
 protected:
  ~Inspect() override { std::filesystem::remove(path_); }

  std::string file_with(const std::string& bytes) {
    std::filesystem::remove(path_);
    std::ofstream{path_, std::ios::binary} << bytes;
    return path_;
  }

  std::string path_ = testing::TempDir() + fmt::format("gridtune-inspect-{}.so", ::getpid());
  WorkerProcess worker_{{"CUDA_VISIBLE_DEVICES="}};
};

TEST_F(Inspect, ListsEachBundledPluginWithNoGpu) {
  std::set<std::string> hashes;
  for (const std::string name : {"vector_add", "saxpy", "gelu", "dot", "histogram", "transpose",
                                 "stencil3d", "spmv_csr", "softmax_rows"}) {
    const auto specs =
        worker_.ask<std::vector<KernelSpec>>(inspect_request(built("plugins/" + name + ".so")));
    ASSERT_EQ(specs.size(), 1);
    EXPECT_EQ(specs[0].name, name);
    EXPECT_GT(specs[0].contract.min_threads, 0) << "the contract is completed";
    EXPECT_LT(specs[0].range.min.x, specs[0].range.max.x);
    EXPECT_THAT(specs[0].fingerprint, Not(IsEmpty()));
    EXPECT_TRUE(hashes.insert(specs[0].code_hash).second);
  }
}

TEST_F(Inspect, NamesWhatIsWrongWithAFileAndGoesOn) {
  const auto expect = [&](const std::string& path, const char* cause) {
    const WorkerError error = worker_.refusal(inspect_request(path));
    EXPECT_EQ(error.kind, WorkerErrorKind::failed);
    EXPECT_THAT(error.message, AllOf(StartsWith(path), HasSubstr(cause)));
  };
  const std::string plugin = test::read_file(fixture_path("odd"));
  expect(path_, "No such file");
  expect(testing::TempDir(), "not a regular file");
  expect("odd.so", "not an absolute path");
  expect(file_with(""), "not a shared library");
  expect(file_with("__global__ void k() {}\n"), "not a shared library");
  expect(file_with(plugin.substr(0, plugin.size() / 2)), "truncated");
  expect(fixture_path("no_entry"), "does not export gridtune_plugin_v1");
  expect(fixture_path("abi_7"), "ABI version 7");
  EXPECT_EQ(worker_.ask<std::vector<KernelSpec>>(inspect_request(file_with(plugin))).at(0).name,
            "odd");
}

TEST_F(Inspect, NeverAnswersForAnEarlierBuildOfAFile) {
  worker_.ask<std::vector<KernelSpec>>(
      inspect_request(file_with(test::read_file(fixture_path("odd")))));
  const std::string rebuilt = file_with(test::read_file(built("plugins/saxpy.so")));
  EXPECT_THAT(worker_.refusal(inspect_request(rebuilt)).message, HasSubstr("changed"));
}

TEST(OddPlugin, EachMistakeInADeclarationIsNamed) {
  for (const auto& [mistake, cause] : std::map<std::string, std::string>{
           {"null", "returns null"},
           {"error", "no\\x0aluck"},
           {"no_kernel", "declares no kernel"},
           {"twice", "\"odd\" twice"},
           {"short_struct", "struct_size"},
           {"no_name", "no name"},
           {"long_name", "longer than 200 bytes"},
           {"latin1_name", "UTF-8"},
           {"no_block", "allows no block"},
           {"reversed_sizes", "start with the smaller"},
           {"zero_size", "must be positive"},
           {"extra_axis", "more axes"},
           {"illegal_sizes", "allows none of its sizes"},
       }) {
    WorkerProcess worker{{"ODD_PLUGIN=" + mistake}};
    EXPECT_THAT(worker.refusal(inspect_request(fixture_path("odd"))).message, HasSubstr(cause));
  }
}

TEST(OddPlugin, AHostileNameStaysText) {
  WorkerProcess worker{{"ODD_PLUGIN=hostile_name"}};
  EXPECT_EQ(worker.ask<std::vector<KernelSpec>>(inspect_request(fixture_path("odd"))).at(0).name,
            "../'\x1b[2J<script>");
}

TEST(OddPlugin, WhatItPrintsIsNoReply) {
  WorkerProcess worker{{"ODD_PLUGIN=prints"}};
  EXPECT_EQ(worker.ask<std::vector<KernelSpec>>(inspect_request(fixture_path("odd"))).size(), 1);
}

TEST(OddPlugin, OneThatHangsDoesNotOutliveTheDaemon) {
  WorkerProcess worker{{"ODD_PLUGIN=hangs"}};
  worker.send(inspect_request(fixture_path("odd")));
  EXPECT_EQ(worker.hang_up(), 0);
}

TEST(Worker, RefusesBadRequestsAndGoesOn) {
  WorkerProcess worker{{"CUDA_VISIBLE_DEVICES="}};
  EXPECT_THAT(worker.refusal_of_line("{\"command\":").message, HasSubstr("malformed"));
  EXPECT_THAT(worker.refusal_of_line(R"({"command":"dance"})").message, HasSubstr("dance"));
  EXPECT_THAT(worker.refusal({.protocol = 99}).message, HasSubstr("protocol 99"));
  EXPECT_THAT(
      worker
          .refusal(
              {.command = WorkerCommand::open, .plugin = fixture_path("odd"), .kernel = "even"})
          .message,
      HasSubstr("no kernel \"even\""));
  for (const auto command : {WorkerCommand::probe, WorkerCommand::gpus, WorkerCommand::load}) {
    EXPECT_EQ(worker.refusal({.command = command}).kind, WorkerErrorKind::no_gpu);
  }
  EXPECT_EQ(worker.hang_up(), 0);
}

TEST(Worker, ExplainsItselfWhenRunByHand) {
  const std::string program = built("bin/gridtune-worker");
  const test::Finished plain = test::Process{{program}, {}, "/"}.wait();
  EXPECT_EQ(plain.status, 2);
  EXPECT_THAT(plain.err, HasSubstr("started by gridtuned"));
  EXPECT_EQ((test::Process{{program, "--version"}, {}, "/"}.wait().out),
            "gridtune-worker " GRIDTUNE_VERSION "\n");
}

}  // namespace
}  // namespace gridtune::worker
