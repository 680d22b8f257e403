#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "client/lib/served_variant.hpp"

namespace gridtune::client {

/// The cubins that one handle has loaded, all in one context. Failures throw `Exception`.
class ModuleLoader {
 public:
  explicit ModuleLoader(std::string kernel) : kernel_(std::move(kernel)) {}
  ModuleLoader(const ModuleLoader&) = delete;
  ModuleLoader& operator=(const ModuleLoader&) = delete;
  ~ModuleLoader();

  /// Returns the variant's CUfunction, and loads it on first use.
  void* function(const ServedVariant& variant);
  /// Takes the first of the variant's rewrites that can stand for the launch, or else the variant.
  void launch(const ServedVariant& variant, const gridtune_launch& launch, void* stream,
              void** arguments);
  /// Sets a variable in every module that has it, including those that are loaded later. A loaded
  /// module gets the value after the work on `stream`.
  void set_variable(const std::string& name, std::string_view bytes, void* stream);

 private:
  void require(int result, const char* action) const;
  /// Makes the context current on a thread that has none, and refuses any other.
  void enter_context();
  void* load(const ServedVariant& variant);
  const RewrittenFunction& load(const ServedRewrite& rewrite, const ServedVariant& variant);
  /// Returns whether it has launched.
  bool launch_rewritten(const ServedRewrite& rewrite, const ServedVariant& variant,
                        const Launch& asked, void* stream, void** arguments);
  void copy_to_variable(void* module, const std::string& name, std::string_view bytes,
                        void* stream) const;

  std::string kernel_;
  std::atomic<void*> context_{nullptr};
  std::mutex mutex_;
  std::map<std::string, void*> modules_;  // by hash
  std::deque<RewrittenFunction> rewritten_;
  std::map<std::string, std::string> variables_;
};

}  // namespace gridtune::client
