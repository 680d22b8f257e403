// Whatever compiles the configurations of a search ahead of the GPU.
#pragma once

#include <optional>
#include <string>

namespace gridtune {

class Compilers {
 public:
  struct Built {
    std::size_t configuration = 0;
    std::string error;  ///< the compiler's
  };

  Compilers() = default;
  Compilers(const Compilers&) = delete;
  Compilers& operator=(const Compilers&) = delete;
  virtual ~Compilers() = default;

  /// Waits for any one of the orders. Nothing if none is ready within a moment.
  virtual std::optional<Built> next_built() = 0;
};

}  // namespace gridtune
