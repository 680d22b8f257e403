// A manifest's variants, compiled by as many workers as there are cores to spare.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "client/formats/manifest/package.hpp"
#include "daemon/host/host.hpp"
#include "daemon/tuning/variants/family.hpp"

namespace gridtune {

class CompiledFamily final : public Family {
 public:
  /// `plugin` is the path of a package. `worker` has the GPU; it outlives this, like the others.
  CompiledFamily(Host& host, Worker& worker, std::string plugin, const DeviceModel& device,
                 const Cancellation& cancellation);
  /// Ends the compilers, whatever they are doing.
  ~CompiledFamily() override;

  [[nodiscard]] const Manifest& manifest() const { return package_.manifest(); }

  [[nodiscard]] const FamilyTraits& traits() const override { return traits_; }
  [[nodiscard]] Contract contract(std::size_t configuration) const override;
  [[nodiscard]] std::size_t compilers() const override { return most_compilers_; }
  void order(std::size_t configuration) override;
  std::optional<Built> next_built() override;
  std::unique_ptr<Bench> bench(std::size_t configuration) override;

 private:
  /// One compilation, for all the configurations that differ only in their launches.
  struct Task {
    std::vector<std::size_t> waiting;
    std::optional<std::string> error;  ///< set once it is done, and empty if that went well
  };

  void compile_until_ended(Worker& compiler);

  Host& host_;
  Worker& worker_;
  std::string plugin_;
  DeviceModel device_;
  const Cancellation& cancellation_;
  std::string bytes_;
  Package package_;
  FamilyTraits traits_;
  std::size_t most_compilers_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Recipe, Task> tasks_;
  std::deque<Task*> queue_;
  std::deque<Built> built_;
  std::size_t unfinished_ = 0;
  Cancellation ending_;
  std::vector<std::jthread> threads_;
};

}  // namespace gridtune
