// Declares the kernels of edited_kernels.cu, and some with other steps. It is compiled once, with
// kernels of its own, and EDITED_PLUGIN names an edit of its declarations.
#include <unistd.h>

#include <cstdlib>
#include <string_view>

#include <gridtune/plugin.hpp>

#include "tests/daemon/worker/edited_kernels.hpp"

__global__ void own(float* x, int n) { x[threadIdx.x] = static_cast<float>(n + 1); }
__global__ void spare(float* x, int n) { x[threadIdx.x] = static_cast<float>(n + 2); }

namespace {

bool wants(std::string_view edit) {
  const char* wanted = std::getenv("EDITED_PLUGIN");
  return wanted != nullptr && wanted == edit;
}

void misbehave(gridtune::Size n) {
  if (wants("refuses") || (wants("refuses_large") && n.x > 1 << 20)) {
    throw std::runtime_error("no");
  }
  if (wants("aborts")) {
    std::abort();
  }
  if (wants("exits")) {
    std::exit(0);
  }
}

}  // namespace

GRIDTUNE_PLUGIN(plugin) {
  // One type of function serves all, which keeps this quick to compile.
  const auto add =
      [&](const char* name, void (*function)(float*, int),
          const std::function<void(gridtune::Buffer<float, GRIDTUNE_INOUT>, int)>& steps) {
        return plugin.kernel(function, gridtune::contract(name).grid_stride())
            .sizes(wants("sizes") ? 64 : 1024, 1 << 24)
            .arguments([steps](gridtune::Size n) {
              misbehave(n);
              auto x = inout<float>(n.x);
              x.generate([](std::uint64_t) -> float { std::abort(); });
              if (wants("role")) {
                out<int>(1);
              } else if (wants("type")) {
                scratch<float>(1);
              } else {
                scratch<int>(1);
              }
              steps(x, static_cast<int>(n.x));
              return std::tuple{x, n.x};
            });
      };
  const auto no_steps = [](auto, int) {};

  void (*edited)(float*, int) = nullptr;
  for (const NamedKernel& kernel : edited_kernels()) {
    add(kernel.name, kernel.function, no_steps);
    edited = kernel.name == std::string_view{"stride_loop"} ? kernel.function : edited;
  }
  auto plain = add("own", wants("other_kernel") ? spare : own, no_steps);
  if (wants("relative") || wants("absolute")) {
    plain.tolerance(1e-3, wants("absolute") ? 1e-3 : 0);
  }
  add("finished", own, [edited](auto x, int n) {
    if (n > 1 << 12) {
      finish(edited, {1, 32}, x, n);
    }
  });
  add("referenced", own, [edited](auto x, int n) {
    const int argument = wants("random") ? ::getpid() : n + wants("argument");
    reference(edited, {1, wants("launch") ? 64U : 32U}, x, argument);
  });
  auto checked = add("checked", own, no_steps);
  if (!wants("no_check")) {
    checked.check([](gridtune::Size, const gridtune::Results& results) {
      return is_right(results.after<float>("argument 1")[0]);
    });
  }
}
