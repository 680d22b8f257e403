// One of a program's calls to the driver, as the preloaded library hands it on.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>

namespace gridtune::inject {

enum class Api : std::uint8_t {
  launch,
  extended_launch,
  load_module,
  read_module,
  load_library,
  read_library,
  unload,
  end_context,
  instantiate_graph,
  begin_graph_capture,
  end_graph_capture,
  get_address,
};

/// Each of these functions takes at most 11 integers or pointers. On x86-64 and AArch64 every such
/// argument has a word of its own, so one type serves all functions and all of their versions.
using Word = std::uintptr_t;
using DriverFunction = int (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

struct DriverCall {
  Api api;
  bool per_thread_stream;  ///< what the null stream stands for
  DriverFunction next;
  std::array<Word, 11> words;  ///< those past the function's last argument mean nothing

  [[nodiscard]] int forward() const { return std::apply(next, words); }

  template <class T>
  [[nodiscard]] T* pointer(std::size_t index) const {
    return reinterpret_cast<T*>(words[index]);
  }
};

/// The injected library's entry point. It forwards the call itself, and returns its result.
using Intercept = int (*)(const DriverCall&);
inline constexpr const char* intercept_symbol = "gridtune_intercept";

}  // namespace gridtune::inject
