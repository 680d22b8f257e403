// A home whose daemon runs the fake worker, and what the tests ask about it.
#pragma once

#include <gmock/gmock.h>

#include <csignal>

#include <gridtune/served_kernel.hpp>

#include "client/protocol/daemon_messages.hpp"
#include "client/protocol/json_fields.hpp"
#include "tests/support/fake_plugin.hpp"
#include "tests/support/home.hpp"

namespace gridtune::test {

inline const FakeKernel dot{.name = "dot"};

class FakeGpu : public testing::Test {
 protected:
  FakeGpu() {
    // With either set, the CLI would ask the real driver which GPU is meant.
    home.unset("CUDA_VISIBLE_DEVICES");
    home.unset("CUDA_DEVICE_ORDER");
    // Tests that run side by side would otherwise wait for one GPU's lock.
    home.set("FAKE_GPU", "GPU-" + home.folder().filename().string());
    configure("");
  }

  /// For the next daemon.
  void configure(const std::string& settings) {
    const std::string worker = built("tests/bin/gridtune-fake-worker");
    home.write("settings.toml", fmt::format("worker = {}\n{}\n", dump(worker), settings));
  }

  void add(const std::vector<FakeKernel>& kernels, const std::string& file = "fake.so") {
    home.json({"plugin", "add", home.write(file, fake_plugin(kernels))});
  }

  /// Its first size is tuned freely; its second waits for `open_gate`.
  [[nodiscard]] FakeKernel gated(const std::string& name) const {
    return {.name = name,
            .sizes = {1 << 12, 1 << 24},
            .gate = home.folder() / "gate",
            .gate_elements = 1 << 24};
  }
  [[nodiscard]] bool reaches_gate() const {
    return eventually([this] { return std::filesystem::exists(home.folder() / "gate.reached"); });
  }
  void open_gate() { home.write("gate", ""); }

  [[nodiscard]] Status status() const { return home.json({"status"}); }
  [[nodiscard]] std::vector<JobInfo> jobs() const { return home.json({"jobs"}).at("jobs"); }

  static bool ends(std::int64_t pid) {
    return eventually([pid] { return !is_alive(static_cast<pid_t>(pid)); });
  }
  void kill_daemon() const {
    const auto pid = static_cast<pid_t>(status().pid);
    ASSERT_GT(pid, 0);
    ASSERT_EQ(::kill(pid, SIGKILL), 0);
    ASSERT_TRUE(ends(pid));
  }

  [[nodiscard]] bool job_becomes(std::int64_t id, JobState state) const {
    return eventually([&] {
      return std::ranges::any_of(
          jobs(), [&](const JobInfo& job) { return job.id == id && job.state == state; });
    });
  }

  /// The manifest's kernel "k".
  [[nodiscard]] static ServedKernel served_from(const std::string& table) {
    const DeviceModel model = fake_device().model;
    const gridtune_device device{model.name.c_str(), model.compute_major, model.compute_minor,
                                 model.sm_count};
    return ServedKernel{"k", {.device = &device, .table = table.c_str()}};
  }

  /// As an application opens it: by GRIDTUNE_HOME, unless `table` is given.
  static Handle open(const FakeKernel& kernel, const DeviceModel& model = fake_device().model,
                     const char* table = nullptr) {
    Contract contract = kernel.contract;
    contract.name = kernel.name.c_str();
    const gridtune_device device{model.name.c_str(), model.compute_major, model.compute_minor,
                                 model.sm_count, fake_device().max_shared_bytes};
    return Handle{contract, {.device = &device, .table = table}};
  }

  /// What an application on that model of GPU gets from libgridtune.
  [[nodiscard]] Answer served(const FakeKernel& kernel, Size size,
                              const DeviceModel& model = fake_device().model) const {
    return open(kernel, model, (home.folder() / "table").c_str()).query(size);
  }

  Home home;
};

/// The command ended with `status` and one line on standard error that holds `cause`.
inline testing::AssertionResult refused(const Finished& finished, int status,
                                        const std::string& cause) {
  const bool one_line = finished.err.find('\n') + 1 == finished.err.size();
  if (finished.status == status && one_line && finished.err.find(cause) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "expected status " << status << " and one line with \""
                                     << cause << "\", but got " << finished;
}

}  // namespace gridtune::test
