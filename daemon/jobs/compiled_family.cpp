#include "daemon/jobs/compiled_family.hpp"

#include <sched.h>

#include <algorithm>
#include <cmath>

#include "client/system/files/whole_file.hpp"

namespace gridtune {
namespace {

/// A compiler takes a few hundred MB. With more, the search would also have to propose too many
/// variants before it has their times.
constexpr std::size_t max_compilers = 16;
constexpr std::chrono::milliseconds built_wait{50};

std::size_t usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

FamilyTraits traits_of(const Manifest& manifest) {
  FamilyTraits traits{enumerate_space(manifest), 0, manifest.has_default, manifest.evaluations};
  traits.reference = traits.space.find(manifest.reference).value();
  if (manifest.share_to_evaluate) {
    const auto all = static_cast<double>(traits.space.configurations.size());
    traits.evaluations = static_cast<std::uint32_t>(std::ceil(*manifest.share_to_evaluate * all));
  }
  return traits;
}

}  // namespace

CompiledFamily::CompiledFamily(Host& host, Worker& worker, std::string plugin,
                               const DeviceModel& device, const Cancellation& cancellation)
    : host_(host),
      worker_(worker),
      plugin_(std::move(plugin)),
      device_(device),
      cancellation_(cancellation),
      bytes_(OpenFile{plugin_}.read(SIZE_MAX)),
      package_(bytes_),
      traits_(traits_of(package_.manifest())),
      most_compilers_(std::min(usable_cores(), max_compilers)) {}

CompiledFamily::~CompiledFamily() {
  const std::lock_guard lock{mutex_};
  ending_.request();
  changed_.notify_all();
}

Contract CompiledFamily::contract(std::size_t configuration) const {
  return manifest().contract(traits_.space.configurations[configuration]);
}

void CompiledFamily::order(std::size_t configuration) {
  const Recipe recipe = package_.recipe(traits_.space.configurations[configuration]);
  const std::lock_guard lock{mutex_};
  const auto [entry, fresh] = tasks_.try_emplace(recipe);
  Task& task = entry->second;
  if (task.error) {
    built_.push_back({configuration, *task.error});
    return;
  }
  task.waiting.push_back(configuration);
  if (fresh) {
    queue_.push_back(&task);
    if (threads_.size() < std::min(++unfinished_, most_compilers_)) {
      threads_.emplace_back([this, compiler = host_.make_worker("")]() mutable {
        compile_until_ended(*compiler);
        compiler.reset();
      });
    }
    changed_.notify_all();
  }
}

std::optional<Family::Built> CompiledFamily::next_built() {
  cancellation_.throw_if_requested();
  std::unique_lock lock{mutex_};
  if (!changed_.wait_for(lock, built_wait, [this] { return !built_.empty(); })) {
    return std::nullopt;
  }
  Built first = std::move(built_.front());
  built_.pop_front();
  return first;
}

std::unique_ptr<Bench> CompiledFamily::bench(std::size_t configuration) {
  return worker_.bench(plugin_, manifest().name, parameters(configuration), cancellation_);
}

void CompiledFamily::compile_until_ended(Worker& compiler) {
  std::unique_lock lock{mutex_};
  while (true) {
    changed_.wait(lock, [this] { return !queue_.empty() || ending_.requested(); });
    if (ending_.requested()) {
      return;
    }
    Task& task = *queue_.front();
    queue_.pop_front();
    const Parameters values = parameters(task.waiting.front());
    lock.unlock();
    std::string error;
    try {
      compiler.compile(plugin_, values, device_, ending_);
    } catch (const std::exception& failure) {
      error = failure.what();
    }
    lock.lock();
    --unfinished_;
    task.error = error;
    for (const std::size_t configuration : task.waiting) {
      built_.push_back({configuration, error});
    }
    changed_.notify_all();
  }
}

}  // namespace gridtune
