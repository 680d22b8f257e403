// The same calls, compiled once for each meaning of stream 0.
#pragma once

#include <gridtune/kernel.hpp>
#include <gridtune/served_kernel.hpp>

namespace gridtune::test {

struct Launches {
  void (*launch)(const Kernel<float*, std::size_t>& kernel);
  void (*launch_served)(const ServedKernel& kernel, void* stream);
  void (*set_variable)(const ServedKernel& kernel);
};

extern const Launches legacy_launches;
extern const Launches per_thread_launches;

}  // namespace gridtune::test
