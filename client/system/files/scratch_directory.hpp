#pragma once

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>

#include "client/model/error.hpp"

namespace gridtune {

/// A new folder that only its owner can enter. The destructor removes it with its contents.
class ScratchDirectory {
 public:
  ScratchDirectory(const std::filesystem::path& parent, const std::string& stem)
      : path_(std::filesystem::absolute(parent) / (stem + "-XXXXXX")) {
    if (::mkdtemp(path_.data()) == nullptr) {
      throw Error("cannot make a folder in {}: {}", parent.string(), std::strerror(errno));
    }
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() {
    std::error_code left;
    std::filesystem::remove_all(path_, left);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace gridtune
