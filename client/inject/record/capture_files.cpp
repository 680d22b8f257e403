#include "client/inject/record/capture_files.hpp"

#include <unistd.h>

#include <thread>

#include "client/inject/kernels/own_calls.hpp"
#include "client/system/process/process.hpp"

namespace gridtune::inject {
namespace {

using namespace std::chrono_literals;

/// A smaller snapshot is written at once, so that not even a crash loses it.
constexpr std::uint64_t least_waiting_bytes = 4 << 20;
constexpr auto between_looks = 50ms;
/// A kernel with this much is likely to be heavy at the end too.
constexpr double early_share = 0.1;
constexpr double early_ns = 20e6;
/// A program that runs for longer, such as a server, may never exit by itself.
constexpr auto longest_wait = 10s;

class InContext {
 public:
  explicit InContext(CUcontext context) { GRIDTUNE_DRIVER(cuCtxPushCurrent, context); }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() { GRIDTUNE_DRIVER(cuCtxPopCurrent, nullptr); }

 private:
  BesideGraphCaptures relaxed_;
};

}  // namespace

void CaptureFiles::add(const Row& row, std::unique_ptr<Snapshot> snapshot) {
  const std::lock_guard lock{mutex_};
  Waiting& added = waiting_.emplace_back(&row, std::move(snapshot));
  if (added.snapshot->bytes() < least_waiting_bytes || !added.snapshot->is_on_device()) {
    write(added);
  } else {
    std::call_once(writer_started_, [this] {
      const BlockedSignals programs_own;
      std::thread{&CaptureFiles::write_meanwhile, this}.detach();
    });
  }
  free_if([&added](const Waiting& each) {
    return each.is_written && each.snapshot->context() == added.snapshot->context();
  });
}

void CaptureFiles::remove(const Row& row) {
  const std::lock_guard lock{mutex_};
  free_if([&row](const Waiting& each) { return each.row == &row; });
  ::unlink(log_.capture_path(row.number).c_str());
}

void CaptureFiles::save_heavy() {
  const std::lock_guard lock{mutex_};
  save_if([](const Waiting&, double share, double ns) {
    return share >= least_tuned_share || ns == 0;
  });
}

void CaptureFiles::make_room(std::uint64_t bytes) {
  std::size_t free = 0;
  std::size_t total = 0;
  if (!has_any_ ||
      (GRIDTUNE_DRIVER(cuMemGetInfo, &free, &total) == CUDA_SUCCESS && bytes < free / 2)) {
    return;
  }
  const std::lock_guard lock{mutex_};
  save_if([](const Waiting&, double, double) { return true; });
  free_if(&Waiting::is_written);
}

void CaptureFiles::abandon(CUcontext context) {
  const std::lock_guard lock{mutex_};
  for (Waiting& each : waiting_) {
    if (each.snapshot->context() == context) {
      each.snapshot->abandon();
    }
  }
  std::erase_if(waiting_,
                [context](const Waiting& each) { return each.snapshot->context() == context; });
}

void CaptureFiles::save_if(const std::function<bool(const Waiting&, double, double)>& is_due) {
  if (std::ranges::all_of(waiting_, &Waiting::is_written)) {
    return;
  }
  std::map<std::string, double> times = survey_.ns_by_kernel();
  double total_ns = 1;
  for (const auto& [symbol, ns] : times) {
    total_ns += ns;
  }
  for (Waiting& each : waiting_) {
    const double ns = times[each.row->symbol];
    if (!each.is_written && (wants_all_ || is_due(each, ns / total_ns, ns))) {
      write(each);
    }
  }
}

void CaptureFiles::write(Waiting& waiting) try {
  waiting.is_written = true;
  const InContext current{waiting.snapshot->context()};
  Replacement file{log_.capture_path(waiting.row->number), Readers::owner};
  waiting.snapshot->write([&file](std::string_view part) { file.file().write(part); });
  file.commit();
} catch (const std::exception& error) {
  log_.note(waiting.row->number, {.obstacle = error.what()});
}

void CaptureFiles::free_if(const std::function<bool(const Waiting&)>& is_spent) {
  std::list<Waiting> spent;
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    if (const auto each = next++; is_spent(*each)) {
      spent.splice(spent.end(), waiting_, each);
    }
  }
  for (Waiting& each : spent) {
    const InContext current{each.snapshot->context()};
    each.snapshot.reset();
  }
  has_any_ = !waiting_.empty();
}

/// It frees nothing, since that would wait for a kernel that may be waiting for the program.
void CaptureFiles::write_meanwhile() try {
  is_in_recorder = true;
  for (;; std::this_thread::sleep_for(between_looks)) {
    const std::lock_guard lock{mutex_};
    save_if([](const Waiting& each, double share, double ns) {
      return (share >= early_share && ns >= early_ns) ||
             (share >= least_tuned_share && Clock::now() - each.taken > longest_wait);
    });
  }
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): they are written at the exit.
}

}  // namespace gridtune::inject
