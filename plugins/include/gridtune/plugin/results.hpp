// Host copies of a launch's buffers, for a plugin's own check.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

#include <gridtune/plugin_abi.h>

namespace gridtune {

/// A view that is valid until the check returns.
template <class T>
class Values {
 public:
  Values(const T* data, std::size_t size) : data_(data), size_(size) {}

  [[nodiscard]] const T* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const T* begin() const { return data_; }
  [[nodiscard]] const T* end() const { return data_ + size_; }
  const T& operator[](std::size_t index) const { return data_[index]; }

 private:
  const T* data_;
  std::size_t size_;
};

class Results {
 public:
  explicit Results(const gridtune_results& results) : results_(&results) {}

  template <class T>
  [[nodiscard]] Values<T> before(const std::string& name) const {
    return read<T>(name, false);
  }
  template <class T>
  [[nodiscard]] Values<T> after(const std::string& name) const {
    return read<T>(name, true);
  }

 private:
  template <class T>
  [[nodiscard]] Values<T> read(const std::string& name, bool after) const {
    std::uint64_t bytes = 0;
    const void* data = results_->read(results_->self, name.c_str(), after ? 1 : 0, &bytes);
    if (data == nullptr) {
      throw std::invalid_argument("the check reads \"" + name +
                                  "\", but no buffer has that name; give it with named()");
    }
    if (bytes % sizeof(T) != 0) {
      throw std::invalid_argument("the check reads \"" + name + "\" as a type that it cannot hold");
    }
    return {static_cast<const T*>(data), bytes / sizeof(T)};
  }

  const gridtune_results* results_;
};

}  // namespace gridtune
