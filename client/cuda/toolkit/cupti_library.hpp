// CUPTI, loaded at run time: the worker must start, and can still time, without it.
#pragma once

#include <cupti.h>

#include <string>

#include "client/cuda/toolkit/toolkit_library.hpp"
#include "client/model/error.hpp"

namespace gridtune {

#if CUPTI_API_VERSION >= 130200
using ActivityRecord = CUpti_ActivityKernel11;
#elif CUPTI_API_VERSION >= 130000
using ActivityRecord = CUpti_ActivityKernel10;
#else
using ActivityRecord = CUpti_ActivityKernel9;
#endif

/// Plain KERNEL records serialise launches, and add about 2 us to each.
constexpr CUpti_ActivityKind record_kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;

class CuptiError : public Error {
 public:
  CuptiError(CUptiResult result, const std::string& message)
      : Error("{}", message), result_(result) {}

  [[nodiscard]] CUptiResult result() const { return result_; }

 private:
  CUptiResult result_;
};

const ToolkitLibrary& cupti_library();
/// Throws a `CuptiError`.
void check_cupti(CUptiResult result, const char* name);

}  // namespace gridtune

/// CUPTI's function of this name, with the type that its header gives it.
#define GRIDTUNE_CUPTI_FUNCTION(name) GRIDTUNE_FUNCTION_OF(::gridtune::cupti_library(), name)

#define GRIDTUNE_CUPTI_CALL(name, ...) \
  ::gridtune::check_cupti(GRIDTUNE_CUPTI_FUNCTION(name)(__VA_ARGS__), #name)
