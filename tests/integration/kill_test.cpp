// SIGKILL at random moments of sweeps and commits. GRIDTUNE_KILLS sets how many.
#include <fcntl.h>
#include <sys/inotify.h>

#include <atomic>
#include <random>
#include <thread>

#include "client/formats/table/table.hpp"
#include "db/sqlite.hpp"
#include "tests/integration/fake_gpu.hpp"
#include "tests/integration/raw_client.hpp"

namespace gridtune::test {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

/// Throws if the table is missing or damaged.
std::size_t published_winners(const fs::path& folder, const std::string& kernel) {
  const std::string table = read_file(folder / "table");
  const auto read = [&table](std::uint64_t at, std::size_t length) {
    return table.substr(std::min<std::size_t>(at, table.size()), length);
  };
  const auto entry = find_entry(read, kernel);
  return entry ? entry->sections.at(0).winners.size() : 0;
}

/// Hears of each write to the database, the table and the log.
class Writes {
 public:
  explicit Writes(const fs::path& folder) : inotify_(::inotify_init1(IN_CLOEXEC)) {
    EXPECT_GE(::inotify_add_watch(inotify_.get(), folder.c_str(), IN_MODIFY | IN_MOVED_TO), 0);
  }

  /// Returns at the first sign of the next one, or with false at the deadline.
  bool await(Clock::time_point deadline) {
    const std::int64_t ns = std::max<std::int64_t>((deadline - Clock::now()).count(), 0);
    const timespec left{ns / 1'000'000'000, ns % 1'000'000'000};
    pollfd ready{inotify_.get(), POLLIN, 0};
    std::array<char, 4096> events;
    return ::ppoll(&ready, 1, &left, nullptr) == 1 &&
           ::read(inotify_.get(), events.data(), events.size()) > 0;
  }

 private:
  FileDescriptor inotify_;
};

class Kills : public FakeGpu {
 protected:
  static constexpr std::size_t sizes_per_job = 3;

  /// A new kernel is added, and tuned by two jobs.
  RawClient begin_round(const std::string& kernel) {
    const std::string path = home.write(
        "in/" + kernel + ".so", fake_plugin({{.name = kernel, .contract = complete(Contract{})}}));
    std::string requests = request("plugin_add", PathArgument{path});
    for (const std::uint64_t size : {1 << 10, 1 << 20}) {
      requests += request("tune", TuneRequest{{kernel}, {{size}, {4 * size}, {16 * size}}});
    }
    const FileDescriptor plugin{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    RawClient client{home.folder()};
    client.send(requests, {plugin.get()});
    return client;
  }

  /// Returns false at the end of the daemon's output.
  bool hear(RawClient& client) {
    const std::optional<Json> line = client.receive();
    if (line && line->contains("progress")) {
      jobs_begun.insert(line->at("progress").get<Progress>().job);
    } else if (line && line->at("result").contains("job")) {
      const JobReport report = line->at("result");
      EXPECT_EQ(report.results.size(), sizes_per_job) << report.job.error;
      results.insert(results.end(), report.results.begin(), report.results.end());
    } else if (line) {
      plugins.push_back(line->at("result").get<PluginInfo>().name);
    }
    return line.has_value();
  }

  /// On a copy, so that the next daemon is the one to recover the real files.
  void expect_intact(const std::string& kernel) {
    fs::remove_all(home.folder() / "copy");
    home.write("copy/gridtune.db-wal", read_file(home.folder() / "gridtune.db-wal"));
    const sqlite::Connection db{
        home.write("copy/gridtune.db", read_file(home.folder() / "gridtune.db"))};
    EXPECT_EQ(db.run("SELECT integrity_check = 'ok' FROM pragma_integrity_check"), 1);
    EXPECT_EQ(db.run("SELECT count(*) FROM pragma_foreign_key_check"), 0);
    EXPECT_EQ(db.run("SELECT count(*) FROM results WHERE id NOT IN (SELECT result FROM served) "
                     "OR evaluations > (SELECT count(*) FROM measurements WHERE result = id)"),
              0)
        << "a size was stored in part, or tuned twice";
    EXPECT_GE(db.run("SELECT count(*) FROM served WHERE kernel_name = ?", kernel),
              published_winners(home.folder(), kernel));
    for (const std::string& plugin : plugins) {
      EXPECT_EQ(db.run("SELECT count(*) FROM plugins WHERE name = ?", plugin), 1) << plugin;
    }
    for (const Result& result : results) {
      EXPECT_EQ(db.run("SELECT count(*) FROM served JOIN results ON results.id = result "
                       "WHERE kernel_name = ? AND served.size_x = ? AND time_ns = ?",
                       result.kernel, result.size.x, result.time_ns),
                1)
          << result.kernel << " at " << result.size.x;
    }
    interrupted += db.run("SELECT count(*) FROM jobs WHERE state IN ('queued', 'running')");
  }

  void expect_resumed(const std::string& kernel) {
    ASSERT_TRUE(eventually(
        [this] { return home.gridtune({"jobs"}).status == 0 && status().jobs.empty(); }));
    std::size_t sizes = 0;
    for (const JobInfo& job : jobs()) {
      EXPECT_EQ(job.state, JobState::done) << job.title << ": " << job.error;
      sizes += job.title == "tune " + kernel ? sizes_per_job : 0;
      jobs_begun.erase(job.id);
    }
    EXPECT_THAT(jobs_begun, testing::IsEmpty());
    EXPECT_EQ(published_winners(home.folder(), kernel), sizes);
  }

  // What the daemon has told a client.
  std::vector<std::string> plugins;
  std::set<std::int64_t> jobs_begun;
  std::vector<Result> results;

  std::int64_t interrupted = 0;
};

TEST_F(Kills, LoseNothingThatWasAcknowledgedAndNeverShowABadTable) {
  const char* wanted = std::getenv("GRIDTUNE_KILLS");
  const int kills = wanted != nullptr ? std::stoi(wanted) : 16;

  // An undisturbed round shows how long one takes on this machine.
  home.json({"list"});
  const Clock::time_point start = Clock::now();
  for (RawClient client = begin_round("first"); results.size() < 2 * sizes_per_job;) {
    ASSERT_TRUE(hear(client));
  }
  const std::chrono::duration<double> round_time = Clock::now() - start;

  std::atomic<int> bad_tables = 0;
  std::mt19937 random{5};
  for (int round = 0; round < kills && !HasFailure(); ++round) {
    SCOPED_TRACE(fmt::format("round {}", round));
    const std::string kernel = fmt::format("k{}", round);
    const auto daemon = static_cast<pid_t>(status().pid);
    ASSERT_GT(daemon, 0);
    const std::jthread application{[&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::yield()) {
        try {
          bad_tables += published_winners(home.folder(), "first") == 2 * sizes_per_job ? 0 : 1;
        } catch (const DamagedTable&) {
          ++bad_tables;
        }
      }
    }};

    // Commits take little of the time, so every other kill waits for the next write to begin.
    Writes writes{home.folder()};
    RawClient client = begin_round(kernel);
    const auto part = [&](double share) {
      return Clock::now() + std::chrono::duration_cast<Clock::duration>(share * round_time);
    };
    const Clock::time_point moment = part(std::uniform_real_distribution{0.0, 1.1}(random));
    while (writes.await(moment)) {
    }
    if (round % 2 == 1) {
      writes.await(part(1));
    }
    ASSERT_EQ(::kill(daemon, SIGKILL), 0);
    while (hear(client)) {
    }
    ASSERT_TRUE(ends(daemon));
    expect_intact(kernel);
    expect_resumed(kernel);
  }
  EXPECT_EQ(bad_tables, 0);
  EXPECT_GT(interrupted, 0) << "no kill fell within a job";
  std::printf("%d kills interrupted %ld jobs; %zu results were acknowledged\n", kills, interrupted,
              results.size());
}

}  // namespace
}  // namespace gridtune::test
