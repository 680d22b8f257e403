// Compiles with as many workers as there are cores to spare.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "daemon/host/host.hpp"
#include "daemon/tuning/variants/compilers.hpp"

namespace gridtune {

class CompilerPool {
 public:
  /// Both outlive this.
  CompilerPool(Host& host, const Cancellation& cancellation);
  CompilerPool(const CompilerPool&) = delete;
  CompilerPool& operator=(const CompilerPool&) = delete;
  /// Ends the compilers, whatever they are doing.
  ~CompilerPool();

  /// These three are as in `Family`. Orders with one key share one compilation.
  [[nodiscard]] std::size_t compilers() const { return most_compilers_; }
  void order(std::size_t configuration, const std::string& key, CodeToCompile code);
  std::optional<Compilers::Built> next_built();

 private:
  struct Task {
    CodeToCompile code;
    std::vector<std::size_t> waiting;
    std::optional<std::string> error;  ///< set once it is done, and empty if that went well
  };

  void compile_until_ended(Worker& compiler);

  Host& host_;
  const Cancellation& cancellation_;
  std::size_t most_compilers_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, Task> tasks_;
  std::deque<Task*> queue_;
  std::deque<Compilers::Built> built_;
  std::size_t unfinished_ = 0;
  Cancellation ending_;
  std::vector<std::jthread> threads_;
};

}  // namespace gridtune
