// What becomes of the winners of calls from Python.
#include "client/python/calls/kernel_spec.hpp"
#include "tests/daemon/service_fixture.hpp"

namespace gridtune {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::uint64_t list_hash = 77;

/// The fake GPU knows the builds as blocks of 1, 2, 3 and so on.
class Calls : public ServiceTest {
 protected:
  static Call call_of(const std::vector<std::int64_t>& tiles, CallPurpose purpose = {}) {
    Call call{.kernel = {.name = "k@1"}, .size = 3000, .purpose = purpose, .list_hash = list_hash};
    for (const std::int64_t tile : tiles) {
      call.builds.push_back({.parameters = {{"TILE", tile}},
                             .function = {"k", 32},
                             .launch = {static_cast<std::uint32_t>(3000 / tile), 128}});
    }
    call.kernel = calls::spec_of_configurations(call, 1);
    return call;
  }

  JobReport run(const Call& call) {
    std::string bytes;
    write_call(call, {}, [&bytes](std::string_view part) { bytes += part; });
    const std::string path = folder.write("k.1", bytes);
    return finish(submit(plan_call({path, host.gpus.front().uuid}, OpenFile{path})));
  }

  static ParameterValue tile_of(const JobReport& report) {
    return report.results.at(0).parameters.at("TILE");
  }
};

TEST_F(Calls, TheFastestBuildIsServedNearbyWithItsOwnLaunch) {
  host.best_threads = 2;
  const JobReport report = run(call_of({10, 20, 30}));
  EXPECT_EQ(report.results.at(0).launch, (Launch{150, 128}));
  EXPECT_EQ(report.measurements.size(), 3U);
  EXPECT_EQ(host.releases, 1);

  restart();
  const TableSection section = published_shortly("k@1").at(0);
  const TableWinner& winner = section.winners.at(0);
  EXPECT_EQ(winner.range, (SizeRange{2000, 4500}));
  EXPECT_EQ(winner.list_hash, list_hash);
  EXPECT_THAT(section.variants.at(winner.variant).parameters,
              testing::ElementsAre(testing::Pair("TILE", "20")));
}

TEST_F(Calls, RewritesOfOneBuildAreTriedOnlyIfItBringsItsPtx) {
  host.has_ptx = true;
  Call call = call_of({10});
  call.size = 1 << 22;
  Contract contract = complete(Contract{}.work(per_thread()).blocks({Dim3{32}}));
  call.kernel = calls::spec_of_call("k@1", contract, call.size);
  contract.axes[0].min_size = call.size.x;
  call.launches = contract;
  EXPECT_THAT(run(call).results.at(0).rewritten, IsEmpty());

  call.ptx = "its PTX";
  const std::vector<RewrittenWinner> found = run(call).results.at(0).rewritten;
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].rewrite.weave, 4U);
  EXPECT_EQ(found[0].speed_up, 2);
  restart();
  const RewrittenWinner served = published_shortly("k@1").at(0).winners.at(0).rewritten.at(0);
  EXPECT_EQ(served.rewrite, found[0].rewrite);
  EXPECT_EQ(served.module, hash_text(hash_bytes("the rewritten cubin")));
}

TEST_F(Calls, ABuildThatWasWrongOnceNeverWinsAgain) {
  host.best_threads = 2;
  host.wrong_threads = 2;
  EXPECT_EQ(tile_of(run(call_of({10, 20, 30}))), ParameterValue{30});
  host.wrong_threads = 0;
  Call longer = call_of({10, 20, 30});
  longer.size = 9000;
  EXPECT_EQ(tile_of(run(longer)), ParameterValue{30});
}

TEST_F(Calls, AConfirmationTimesNoOtherBuildAndNeedsAllToAgree) {
  host.best_threads = 2;
  EXPECT_EQ(tile_of(run(call_of({10, 20, 30}, CallPurpose::confirm))), ParameterValue{10});
  host.wrong_threads = 3;
  EXPECT_THAT(run(call_of({10, 20, 30}, CallPurpose::confirm)).failures.at(0).reason,
              HasSubstr("not confirmed"));
}

TEST_F(Calls, OnlyItsProgramCanTuneItAgain) {
  run(call_of({10, 20}));
  EXPECT_THAT([this] { start(request_for({"k@1"})); },
              testing::ThrowsMessage<Error>(HasSubstr("gridtune forget k@1")));
  service->control().forget({"k@1"});
  EXPECT_THAT(winners("k@1"), IsEmpty());
}

TEST_F(Calls, ArraysThatOverlapOrLieOutsideTheirCopyAreRefused) {
  for (const CallArray& second : {CallArray{.address = 4100, .bytes = 8},
                                  CallArray{.address = 8192, .bytes = 8, .contents = 60}}) {
    Call call = call_of({10, 20});
    call.held_bytes = 64;
    call.arrays = {{.address = 4096, .bytes = 8}, second};
    EXPECT_THAT([&] { run(call); }, testing::ThrowsMessage<Error>(HasSubstr("arrays")));
  }
}

TEST_F(Calls, AKeptWorkerServesSeveralAndThenEnds) {
  settle();
  const int made = host.workers_made;
  service->jobs().keep_worker(host.gpus.front().uuid, 15s);
  run(call_of({10, 20}));
  host.advance(10s);
  run(call_of({10, 20}));
  EXPECT_EQ(host.workers_made, made + 1);
  pass_time_until([this] { return host.workers_ended == host.workers_made; });
}

}  // namespace
}  // namespace gridtune
