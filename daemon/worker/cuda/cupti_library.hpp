// CUPTI, loaded at run time: the worker must start, and can still time, without it.
#pragma once

#include <cupti_result.h>

#include <string>

#include "error.hpp"

namespace gridtune::worker {

class CuptiError : public Error {
 public:
  CuptiError(CUptiResult result, const std::string& message)
      : Error("{}", message), result_(result) {}

  [[nodiscard]] CUptiResult result() const { return result_; }

 private:
  CUptiResult result_;
};

/// Throws an `Error` with the remedy if the library or the function is missing.
void* find_cupti_function(const char* name);
/// Throws a `CuptiError`.
void check_cupti(CUptiResult result, const char* name);

}  // namespace gridtune::worker

/// CUPTI's function of this name, with the type that its header gives it.
#define GRIDTUNE_CUPTI_FUNCTION(name) \
  reinterpret_cast<decltype(&name)>(::gridtune::worker::find_cupti_function(#name))

#define GRIDTUNE_CUPTI_CALL(name, ...) \
  ::gridtune::worker::check_cupti(GRIDTUNE_CUPTI_FUNCTION(name)(__VA_ARGS__), #name)
