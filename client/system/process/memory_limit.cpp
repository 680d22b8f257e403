#include "client/system/process/memory_limit.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace gridtune {

std::uint64_t memory_limit(const std::filesystem::path& root) {
  std::uint64_t least = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  std::ifstream groups{root / "proc/self/cgroup"};
  // A line is "NUMBER:CONTROLLERS:PATH". Version 2 of control groups names no controllers.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    const char* file = controllers.empty() ? "memory.max" : "memory.limit_in_bytes";
    std::filesystem::path group = root / "sys/fs/cgroup" / controllers;
    for (const std::filesystem::path& part : std::filesystem::path{path}) {
      group /= part.relative_path();
      if (std::uint64_t bytes = 0; std::ifstream{group / file} >> bytes) {
        least = std::min(least, bytes);
      }
    }
  }
  return least;
}

}  // namespace gridtune
