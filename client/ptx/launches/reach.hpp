// The memory that a proved kernel can touch, which is all that its capture needs.
#pragma once

#include <map>

#include "client/ptx/launches/proved_kernel.hpp"

namespace gridtune::ptx {

struct ReachedArray {
  ArgumentBytes pointer;
  bool is_written = false;
  /// In bytes from the pointer. Both may lie far beyond the array, if the code does not bound them.
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

class Reach {
 public:
  /// This adds to the proof's values, so no other thread may use the kernel meanwhile. `kernel`
  /// outlives this.
  explicit Reach(const ProvedKernel& kernel);

  /// If not, some address has no single argument or variable as its base.
  [[nodiscard]] bool is_known() const { return is_known_; }
  [[nodiscard]] bool may_load_pointers() const { return !is_known_ && loads_wide_words_; }
  /// With whether each is written.
  [[nodiscard]] const std::map<std::string, bool>& variables() const { return variables_; }
  [[nodiscard]] std::vector<ReachedArray> arrays(const Launch& launch, Arguments arguments) const;

 private:
  struct Array {
    bool is_written = false;
    bool is_bounded = true;
    std::vector<Value> offsets;  ///< of each access's first and last byte
    Intervals intervals;
  };

  const ProvedKernel& kernel_;
  bool is_known_ = true;
  bool loads_wide_words_ = false;
  std::map<std::string, bool> variables_;
  std::map<ArgumentBytes, Array> arrays_;
};

}  // namespace gridtune::ptx
