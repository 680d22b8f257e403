// A service on a fake host, with the kernel "dot" registered.
#pragma once

#include <gmock/gmock.h>

#include "daemon/server/service.hpp"
#include "tests/daemon/fake_host.hpp"
#include "tests/support/process.hpp"
#include "tests/support/scratch_folder.hpp"

namespace gridtune {

inline constexpr std::uint64_t small = 1 << 12;
inline constexpr std::uint64_t large = 1 << 16;

inline TuneRequest request_for(std::vector<std::string> kernels,
                               std::vector<TypedSize> sizes = {{small}}) {
  return {std::move(kernels), std::move(sizes)};
}

class ServiceTest : public testing::Test {
 protected:
  ServiceTest() { add("one.so", "dot 1 a\n"); }

  template <class T, class Start>
  T await(const Start& start) {
    std::optional<Answer<T>> answer;
    start([&answer](const Answer<T>& given) { answer = given; });
    host.run_until([&answer] { return answer.has_value(); });
    return answer->get();
  }

  PluginInfo add(const std::string& name, const std::string& text) {
    const std::string path = folder.write(name, text);
    return await<PluginInfo>([&](auto reply) { service->plugins().add(OpenFile{path}, reply); });
  }

  JobWatcher watcher() {
    return {[this](const Progress& each) { progress.push_back(each); },
            [this](const JobReport& report) { reports[report.job.id] = report; }};
  }
  RowId submit(JobPlan plan) { return service->jobs().submit(std::move(plan), watcher()).id; }
  RowId start(const TuneRequest& request) {
    return submit(plan_tune(request, service->store(), service->plugins()));
  }
  JobReport finish(RowId job) {
    host.run_until([&] { return reports.contains(job); });
    return reports[job];
  }
  JobReport tune(const TuneRequest& request) { return finish(start(request)); }
  JobReport replay(const ReplayRequest& request) {
    return finish(submit(plan_replay(request, OpenFile{request.path})));
  }
  void await_progress(const std::string& text) {
    host.run_until([&] { return !progress.empty() && progress.back().message.starts_with(text); });
  }
  void settle() {
    host.run_posted();
    host.run_until([this] { return service->idle(); });
  }

  /// Jobs then stop at this size until they are cancelled.
  void stall_at(Size stalled) {
    host.before_prepare = [stalled](const std::string&, const Size& size, const Cancellation& c) {
      if (pollfd cancelled{c.descriptor(), POLLIN, 0}; size == stalled) {
        ::poll(&cancelled, 1, -1);
        throw Cancelled();
      }
    };
  }

  void kill() {
    service.reset();
    host.drop_tasks();
  }
  void restart(const ServiceSettings& settings = {}) {
    kill();
    service.emplace(host, locations, settings);
  }

  /// Moves the clock on in small steps until `done`.
  void pass_time_until(const std::function<bool()>& done) {
    ASSERT_TRUE(test::eventually([&] {
      host.advance(std::chrono::milliseconds{250});
      host.run_posted();
      return done();
    }));
  }

  std::vector<Result> winners(const std::string& kernel = "dot") {
    const KernelInfo info = service->store().kernel(kernel).value_or(KernelInfo{});
    return info.devices.empty() ? std::vector<Result>{} : info.devices.front().winners;
  }

  std::vector<TableSection> published(const std::string& kernel) {
    const std::string table = folder.read("table");
    const auto read = [&table](std::uint64_t at, std::size_t length) {
      return table.substr(std::min<std::size_t>(at, table.size()), length);
    };
    return find_entry(read, kernel).value_or(TableEntry{}).sections;
  }
  std::vector<TableSection> published_shortly(const std::string& kernel) {
    host.advance(std::chrono::milliseconds{20});
    host.run_posted();
    EXPECT_TRUE(test::eventually(
        [&] { return std::filesystem::exists(locations.table()) && !published(kernel).empty(); }));
    return published(kernel);
  }
  std::ptrdiff_t copies() {
    return std::distance(std::filesystem::directory_iterator(locations.plugins()), {});
  }

  ScratchFolder folder;
  Locations locations{folder.path()};
  FakeHost host;
  std::vector<Progress> progress;
  std::map<RowId, JobReport> reports;
  std::optional<Service> service{std::in_place, host, locations};
};

}  // namespace gridtune
