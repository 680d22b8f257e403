// Which launches reach the driver under `gridtune run`. tests/gpu shows that a real one takes them.
#include "tests/client/inject/serving.hpp"

#include <csignal>
#include <sstream>

#include "client/formats/table/demand_report.hpp"
#include "client/model/text.hpp"
#include "client/system/socket_address.hpp"

namespace gridtune::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

TEST_F(Serving, ReachesAProgramHoweverItFindsTheDriver) {
  for (const std::string& program : {std::string{program_}, linked_}) {
    program_ = program;
    for (const std::string way : {"symbol", "dlsym", "ptsz", "address", "per_thread"}) {
      EXPECT_EQ(run({"way " + way, load, usual}), as_tuned) << program << ' ' << way;
    }
  }
  EXPECT_EQ(run({"load bounds.ptx in_chunks file", usual, "load bounds.ptx in_chunks library",
                 usual, "launch 33 32 0 1050 packed", "thread 33 32 0 1050"}),
            repeated(as_tuned, 4));
}

/// This only prints. Run it with --gtest_also_run_disabled_tests.
TEST_F(Serving, DISABLED_CostOfALaunch) {
  for (const auto& [what, steps] : std::vector<std::pair<const char*, Words>>{
           {"untuned", {"load bounds.ptx unguarded", "launch 33 32 0 1050 timed 5000000"}},
           {"served", {load, "launch 33 32 0 1050 timed 5000000"}},
           {"served on a stream", {load, "stream", "launch 33 32 0 1050 timed 5000000"}},
           {"served with a new bound each time",
            {load, "slow 32", "launch 329 32 0 10500 timed_varying 500000"}},
           {"the same with no gain", {load, "launch 329 32 0 10500 timed_varying 500000"}}}) {
    fmt::print("{}:\n  alone {}  under run {}", what, home_.start(program_, steps).wait().out,
               run(steps));
  }
}

TEST_F(Serving, ReachesChildProcessesAndThoseThatGetItsVariables) {
  const Words steps{"-c", R"("$0" "$@"; true)", program_, load, usual};
  program_ = "/bin/sh";
  EXPECT_EQ(run(steps), as_tuned);
  EXPECT_EQ(home_.start(program_, steps).wait().out, as_asked);
  std::istringstream lines{home_.gridtune({"run", "--env"}).out};
  for (std::string name, value; std::getline(lines, name, '=') && std::getline(lines, value);) {
    home_.set(name, value);
  }
  EXPECT_EQ(home_.start(program_, steps).wait().out, as_tuned);
}

TEST_F(Serving, LeavesOtherFunctionsAndLaterVersionsAlone) {
  EXPECT_EQ(run({"find cuEventRecord", "find cuLaunchKernelEx_ptsz", "way address",
                 "find cuEventRecord", "way address 14000", "find cuLaunchKernel"}),
            "libcuda.so.1\nno library\nlibcuda.so.1\nlibcuda.so.1\n");
  EXPECT_EQ(run({"load bounds.ptx unguarded", usual}), "unguarded 33 32\n");
}

TEST_F(Serving, WorksBeforeAndAfterAnotherPreloadedLibrary) {
  const std::string tool = built("tests/serving/libserving_interposer.so");
  program_ = linked_;
  home_.set("ASAN_OPTIONS", "verify_asan_link_order=0");
  home_.set("LD_PRELOAD", tool);
  EXPECT_EQ(run({"way symbol", load, usual}), "tool 32\n" + as_tuned);
  home_.set("LD_PRELOAD", built("lib/gridtune/libgridtune-preload.so").string() + ':' + tool);
  EXPECT_EQ(run({"way symbol", load, usual}), "tool 256\n" + as_tuned);
}

TEST_F(Serving, LetsAProgramWithAddressSanitizerStart) {
  home_.unset("ASAN_OPTIONS");
  program_ = built("tests/bin/gridtune-sanitized-program");
  if (!std::filesystem::exists(program_)) {
    GTEST_SKIP() << "this build cannot link AddressSanitizer";
  }
  EXPECT_EQ(run({load, usual}), as_tuned);
}

TEST_F(Serving, NeverGivesAKernelTheWinnerOfOtherCodeWithItsName) {
  EXPECT_EQ(run({"load edited.ptx in_chunks", usual, load, usual, "use 0", usual}),
            as_asked + as_tuned + as_asked);
}

TEST_F(Serving, LooksAHandleUpAfreshAfterAnUnloadOrAReset) {
  const std::string expected = as_tuned + as_asked + as_tuned;
  for (const char* ending : {"unload", "reset"}) {
    EXPECT_EQ(run({load, usual, ending, "load edited.ptx in_chunks", usual, ending, load, usual}),
              expected);
  }
  // The trial's events end with their context, and the fake driver aborts if one is used then.
  EXPECT_THAT(
      run({load, "launch 33 32 0 1050 times 5", "reset", load, "launch 33 32 0 1050 times 9"}),
      EndsWith(repeated(as_tuned, 3)));
}

TEST_F(Serving, GivesEachKindOfGpuItsOwnWinner) {
  home_.set("CUDA_VISIBLE_DEVICES", "0,1");
  const Words steps{
      "load bounds.ptx in_chunks library", usual, "device 1", usual, "device 0", usual};
  EXPECT_EQ(run(steps), as_tuned + as_asked + as_tuned);
  tune("in_chunks", {winner(1050, {1, 2000}, 128)}, "Other GPU");
  EXPECT_EQ(run(steps), as_tuned + "in_chunks 9 128\n" + as_tuned);
}

TEST_F(Serving, KeepsAttributesOrLeavesTheLaunch) {
  const auto with = [this](int id) {
    return run({load, fmt::format("{} attribute {}", usual, id)});
  };
  EXPECT_EQ(with(8), "in_chunks 5 256 attribute 8\n") << "a priority";
  // Cooperative, clusters, dependent launch, an event, device updates, and one of the future.
  for (const int id : {2, 4, 6, 7, 13, 31}) {
    EXPECT_EQ(with(id), fmt::format("in_chunks 33 32 attribute {}\n", id));
  }
  EXPECT_EQ(run({load, "launch 33 32 0 1050 shared 64"}), "in_chunks 5 256 shared 64\n");
}

TEST_F(Serving, ChangesAnExecutableGraphButNotTheNodesThatTheProgramReads) {
  const std::string expected =
      "node 33 32\n" + as_tuned + large_as_asked + "in_chunks 34 32\n" + large_as_asked;
  for (const char* stream : {"stream", "way ptsz", "way per_thread"}) {
    EXPECT_EQ(run({load, stream, "capture", usual, "launch 329 32 0 90000", "graph"}), expected)
        << stream;
  }
}

TEST_F(Serving, ChangesNoNodeFarFromTheSizeThatWasTimed) {
  const Words steps{load, "stream", "capture", "launch 329 32 0 10500", "graph"};
  EXPECT_THAT(run(steps), testing::Not(HasSubstr(large_as_tuned)));
  entries_.clear();
  tune("in_chunks", {winner(10000, {1, 1 << 30}, 256)});
  EXPECT_THAT(run(steps), HasSubstr(large_as_tuned));
}

TEST_F(Serving, RunsTheProgramEvenIfItCannotBeRecorded) {
  for (const auto& [variable, value] :
       {std::pair{"CUDA_VISIBLE_DEVICES", ""}, {"CUDA_INJECTION64_PATH", "profiler.so"}}) {
    home_.set(variable, value);
    const Finished finished =
        home_.gridtune({"run", "--tune", "--", "sh", "-c", "echo hi; exit 3"});
    EXPECT_EQ(finished.out, "hi\n") << finished;
    EXPECT_EQ(finished.status, 3);
    EXPECT_THAT(finished.err, HasSubstr("is not recorded, since"));
  }
}

TEST_F(Serving, RunsTheProgramWithItsWinnersIfThereIsNoScratchFolder) {
  home_.set("TMPDIR", home_.folder() / "missing");
  const Finished finished = home_.gridtune({"run", "--summary", "--", program_, load, usual});
  EXPECT_EQ(finished.out, as_tuned) << finished;
  EXPECT_THAT(finished.err, HasSubstr("is not recorded, since"));
}

TEST_F(Serving, RunsNoProgramAfterAWrongFlagOrWithoutTheReportThatWasAskedFor) {
  const auto expect_refusal = [this](Words words, int status, const char* cause) {
    words.insert(words.end(), {"--", "touch", "ran"});
    const Finished finished = home_.gridtune(words);
    EXPECT_EQ(finished.status, status) << finished;
    EXPECT_THAT(finished.err, HasSubstr(cause));
    EXPECT_FALSE(std::filesystem::exists(home_.folder() / "ran"));
  };
  expect_refusal({"run", "--tune", "--device", "7"}, 1, "--device 7");
  expect_refusal({"run", "--tune", "--budget", "soon"}, 2, "soon");
  expect_refusal({"run", "--tune", "--limit", "much"}, 2, "much");
  home_.set("CUDA_INJECTION64_PATH", "profiler.so");
  expect_refusal({"run", "--json"}, 1, "another tool");
  expect_refusal({"record"}, 1, "another tool");
}

TEST_F(Serving, LeavesCuptiToAProfilerAndStillServes) {
  home_.set("CUDA_INJECTION64_PATH", built("tests/serving/libserving_profiler.so"));
  home_.set("LD_LIBRARY_PATH",
            built("tests/serving").string() + ':' + built("tests/fake_toolkit").string());
  for (Words words : {Words{"run"}, Words{"run", "--summary"}, Words{"run", "--tune"}}) {
    words.insert(words.end(), {"--", program_, load, usual});
    const Finished finished = home_.gridtune(words);
    EXPECT_EQ(finished.status, 0) << finished;
    EXPECT_EQ(finished.out, "the profiler has CUPTI\n" + as_tuned) << finished;
  }
}

TEST_F(Serving, ChangesNoTotalInChunksOrWhereAnIndexWouldWrap) {
  EXPECT_EQ(run({load, "launch 329 32 0 10500", "launch 329 32 0 10529", "launch 329 32 9000 19500",
                 "launch 329 32 2147473047 2147483547", "launch 329 32 0 10529 packed",
                 "launch 329 32 0 10500"}),
            large_as_tuned + large_as_asked + large_as_tuned + large_as_asked + large_as_asked +
                large_as_tuned);
  tune("strided", {winner(1 << 20, {1, INT32_MAX}, 256)});
  EXPECT_EQ(run({"load bounds.ptx strided", "launch 33 32 1048576", "launch 33 32 2147480000"}),
            "strided 4096 256\nstrided 33 32\n");
}

TEST_F(Serving, GivesTheWinnerToAnotherBlockAfterALaunchThatWasTheBestAlready) {
  EXPECT_EQ(run({load, "launch 5 256 0 1050", usual, "launch 5 256 0 1050"}),
            repeated(as_tuned, 3));
}

TEST_F(Serving, ServesANearbySizeUnlessItsWinnerLeavesSmsEmpty) {
  EXPECT_EQ(run({load, "launch 329 32 0 10500", "launch 300 32 0 9600", "launch 33 32 0 1049"}),
            large_as_tuned + "in_chunks 38 256\n" + as_asked);
}

TEST_F(Serving, GivesTheErrorsOfTheDriver) {
  const Words steps{load,
                    "launch 1 1056 0 1050",
                    "launch 33 32 0 1050 shared 99999",
                    "launch 33 32 0 1050 no_arguments",
                    "launch 33 32 0 1050 no_function",
                    "launch 33 32 0 1050 no_config",
                    "refuse 256",
                    usual};
  EXPECT_EQ(run(steps), "error 1\nerror 701\nerror 1\nerror 400\nerror 1\n" + as_asked);
  EXPECT_EQ(run({load, "launch 33 32 0 1050 no_arguments", usual}), "error 1\n" + as_tuned);
}

TEST_F(Serving, StopsServingAWinnerThatIsSlowerInTheProgram) {
  const std::string many = "launch 33 32 0 1050 times 40";
  EXPECT_THAT(run({load, "slow 32", many}), EndsWith(repeated(as_tuned, 20)));
  EXPECT_THAT(run({load, "slow 256", many}), EndsWith(repeated(as_asked, 20)));
}

TEST_F(Serving, TriesWinnersThatTakeTurnsAndLeaksNoEvents) {
  tune("strided", {winner(10'000, {1, 50'000}, 100), winner(100'000, {50'001, 200'000}, 500)});
  Words turns{"load bounds.ptx strided", "slow 500"};
  Words threads{load};
  for (int i = 0; i < 20; ++i) {
    turns.insert(turns.end(), {"launch 33 32 10000 0 times 2", "launch 33 32 100000 0 times 2"});
    threads.emplace_back("thread 33 32 0 1050 times 5");
  }
  EXPECT_THAT(run(turns),
              EndsWith(repeated("strided 100 100\n", 2) + repeated("strided 33 32\n", 2)));
  threads.emplace_back("events");
  EXPECT_THAT(run(threads), EndsWith("\n4 events\n"));
}

TEST_F(Serving, WorksOutANewBoundAtEachLaunchOnlyWhereThatPays) {
  const std::string varying = "launch 329 32 0 10500 times_varying 300";
  const std::string steady = "launch 329 32 0 10500 times 200";
  EXPECT_THAT(run({load, "slow 32", varying}), EndsWith(repeated(large_as_tuned, 250)));
  const std::string no_gain = run({load, varying, steady});
  EXPECT_THAT(no_gain, HasSubstr(repeated(large_as_asked, 50)));
  EXPECT_THAT(no_gain, EndsWith(repeated(large_as_tuned, 50)));
}

TEST_F(Serving, LetsAnotherThreadLaunchWhileOneAsksTheDriver) {
  EXPECT_EQ(run({load, "meanwhile 33 32 0 1050", usual}), as_tuned + as_tuned);
}

TEST_F(Serving, ChangesNothingWithoutATableOrADriver) {
  const std::string whole = encode_table(entries_);
  for (const std::size_t at : {std::size_t{0}, whole.find("Fake GPU"), whole.size() - 1}) {
    std::string damaged = whole;
    damaged.at(at) ^= 1;
    home_.write("table", damaged);
    EXPECT_EQ(run({load, usual}), as_asked) << at;
  }
  home_.write("table", whole.substr(0, whole.size() / 2));
  EXPECT_EQ(run({load, usual}), as_asked);
  std::filesystem::remove(home_.folder() / "table");
  EXPECT_EQ(run({load, usual}), as_asked);
  EXPECT_EQ(run({"find cuLaunchKernel anywhere"}), "no library\n");
}

TEST_F(Serving, LogsWhyAndCanBeTurnedOff) {
  turn_log_on();
  run({load, usual, usual, "launch 33 32 0 9000", "load bounds.ptx unguarded", usual});
  EXPECT_THAT(log_, testing::MatchesRegex(
                        "gridtune: in_chunks: [^\n]*33, 32[^\n]* runs as [^\n]*5, 256[^\n]*\n"
                        "gridtune: in_chunks: [^\n]* stays: [^\n]*\n"
                        "gridtune: unguarded: [^\n]*it has not been tuned\n"));
  home_.set("GRIDTUNE_DISABLE", "1");
  EXPECT_EQ(run({load, usual}), as_asked);
  EXPECT_THAT(log_, HasSubstr("GRIDTUNE_DISABLE is set"));
}

TEST_F(Serving, ReportsDemand) {
  const std::string name = tune("strided", {winner(10'000, {1, 50'000}, 100)});
  const FileDescriptor socket{::socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0)};
  ASSERT_EQ(
      ::bind(socket.get(), SocketAddress{home_.folder() / "demand"}.get(), SocketAddress::length()),
      0);
  run({"load bounds.ptx strided", "launch 33 32 10000 0 times 3", "launch 33 32 900000 0 times 2"});
  std::map<std::pair<std::uint64_t, bool>, std::uint64_t> launches;
  std::string bytes(max_demand_report_bytes, '\0');
  for (ssize_t got = 0; (got = ::recv(socket.get(), bytes.data(), bytes.size(), 0)) > 0;) {
    const DemandReport report = decode_demand(bytes.substr(0, got)).value();
    EXPECT_EQ(report.kernel, name);
    for (const DemandCount& count : report.counts) {
      launches[{count.size.x, count.served_default}] += count.launches;
    }
  }
  EXPECT_EQ(launches, (decltype(launches){{{10'000, false}, 3}, {{900'000, true}, 2}}));
}

TEST_F(Serving, PassesOnOutputExitStatusAndSignalSettings) {
  const std::string signals = "exec grep -E '^Sig(Ign|Blk)' /proc/self/status";
  for (Words words : {Words{"run", "--"}, Words{"run", "--summary", "--"}}) {
    words.insert(words.end(), {"sh", "-c", "echo out; echo err >&2; exit 7"});
    const Finished finished = home_.gridtune(words);
    EXPECT_EQ(finished.status, 7);
    EXPECT_EQ(finished.out, "out\n");
    EXPECT_THAT(finished.err, testing::StartsWith("err\n"));
    words.back() = "kill -TERM $$";
    EXPECT_EQ(home_.gridtune(words).status, 128 + SIGTERM);
    words.back() = signals;
    EXPECT_EQ(home_.gridtune(words).out, home_.start("/bin/sh", {"-c", signals}).wait().out);
  }
}

TEST_F(Serving, ASignalToTheGroupOrToGridtuneReachesTheProgramOnce) {
  for (Words words : {Words{"record"}, Words{"run", "--summary"}}) {
    words.insert(words.begin(), {"lead", built("bin/gridtune")});
    words.insert(words.end(), {"--", program_, "signals"});
    const Finished finished = home_.start(program_, words).wait();
    EXPECT_THAT(finished.out, HasSubstr("got 1 and 1\n")) << finished;
  }
}

TEST_F(Serving, NoSignalByNameReachesTheWitnessOfTheGroup) {
  Process recording = home_.start(
      "bin/gridtune", {"record", "--", "sh", "-c", "while kill -0 $PPID; do sleep 0.1; done"});
  EXPECT_TRUE(eventually([&recording] {
    return std::ranges::any_of(
        std::filesystem::directory_iterator{"/proc"}, [&](const auto& entry) {
          const std::string status = read_file(entry.path() / "status");
          return status.starts_with("Name:\tsignal-witness\n") &&
                 status.find(fmt::format("\nPPid:\t{}\n", recording.pid())) != std::string::npos &&
                 read_file(entry.path() / "cmdline").find("gridtune") == std::string::npos;
        });
  }));
  recording.signal(SIGTERM);
  EXPECT_EQ(recording.wait().status, 128 + SIGTERM);
}

}  // namespace
}  // namespace gridtune::test
