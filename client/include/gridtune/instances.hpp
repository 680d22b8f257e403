// A kernel's functions: one for all blocks, or a template instance for each block size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include <gridtune/geometry.hpp>

namespace gridtune {

template <class... Parameters>
class Instances {
 public:
  using Function = void (*)(Parameters...);

  struct Instance {
    std::uint32_t threads = 0;  ///< 0 stands for any number
    Function function = nullptr;

    [[nodiscard]] const void* address() const { return reinterpret_cast<const void*>(function); }
  };

  constexpr explicit Instances(Function function, std::uint32_t threads = 0)
      : instances_{{threads, function}} {}

  [[nodiscard]] constexpr Instances instance(std::uint32_t threads, Function function) const {
    if (count_ == GRIDTUNE_MAX_LISTED_BLOCKS) {
      throw std::length_error("a kernel has at most 32 instances");
    }
    Instances more = *this;
    more.instances_[more.count_++] = {threads, function};
    return more;
  }

  [[nodiscard]] const void* first() const { return instances_[0].address(); }

  [[nodiscard]] const void* for_block(Dim3 block) const {
    for (const Instance& entry : *this) {
      if (entry.threads == 0 || entry.threads == block.volume()) {
        return entry.address();
      }
    }
    throw std::logic_error(
        "the contract allows a block for which there is no instance: list them with blocks()");
  }

  [[nodiscard]] constexpr const Instance* begin() const { return instances_; }
  [[nodiscard]] constexpr const Instance* end() const { return instances_ + count_; }

 private:
  std::size_t count_ = 1;
  Instance instances_[GRIDTUNE_MAX_LISTED_BLOCKS];
};

/// `gridtune::instance(128, reduce<128>).instance(256, reduce<256>)`
template <class... Parameters>
constexpr Instances<Parameters...> instance(std::uint32_t threads,
                                            void (*function)(Parameters...)) {
  return Instances<Parameters...>{function, threads};
}

}  // namespace gridtune
