// Random kernels that are nearly, or wholly, of the kinds that can be proved. Each is both CUDA
// source and a program that runs on the host, which is the referee of its proof.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <random>
#include <string>

#include <gridtune/geometry.hpp>

namespace gridtune::test {

/// A kernel changes memory only by atomic additions, so it has no race.
using Memory = std::array<std::uint32_t, 64>;

/// The variables of one thread, by the names in `variable_names`.
struct ThreadState {
  std::array<std::uint32_t, 12> variables{};
  Memory* memory = nullptr;
};

/// An expression or a statement.
struct Code {
  std::string source;
  std::function<std::uint32_t(ThreadState&)> run;
};

class GeneratedKernel {
 public:
  explicit GeneratedKernel(std::uint32_t seed);

  /// It is `kernel_SEED(unsigned* memory, unsigned n, unsigned m)`.
  [[nodiscard]] std::string source() const;
  [[nodiscard]] Memory run(std::uint32_t blocks, std::uint32_t threads, std::uint32_t n,
                           std::uint32_t m) const;

 private:
  std::uint32_t below(std::uint32_t limit) { return random_() % limit; }
  /// True for a few of the choices, which are those that may spoil a freedom.
  bool slips() { return below(14) == 0; }

  Code expression(int depth, const Code& item);
  Code effect(const Code& item, int depth = 2);
  Code global_index();
  Code total();
  Code guard(const Code& item);
  Code stride_loop();

  std::uint32_t seed_;
  std::mt19937 random_;
  Code body_;
};

}  // namespace gridtune::test
