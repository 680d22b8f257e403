// A folder of a user's files, and the package that they make.
#pragma once

#include <gmock/gmock.h>

#include <cstring>

#include "client/formats/manifest/package.hpp"
#include "client/model/error.hpp"
#include "tests/support/scratch_folder.hpp"

namespace gridtune {

template <class T>
std::vector<T> values_in(std::string_view bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

class Packed : public testing::Test {
 protected:
  Packed() {
    folder_.write("k.cu", "__global__ void k(float* y, int n) { y[TILE] = 0; }  // BLOCK\n");
  }

  const Package& packed(const std::string& text, const std::string& name = "k.toml") {
    bytes_ = pack(folder_.write(name, text),
                  [](const std::string& path) { return OpenFile{path}.read(SIZE_MAX); });
    return package_.emplace(bytes_);
  }

  std::string refusal(const std::string& text, const std::string& name = "k.toml") {
    return error_of([&] { packed(text, name); });
  }

  ScratchFolder folder_;

 private:
  std::string bytes_;
  std::optional<Package> package_;
};

}  // namespace gridtune
