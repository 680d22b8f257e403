#include "client/system/process/memory_limit.hpp"

#include <gtest/gtest.h>

#include <fstream>

#include "client/system/files/scratch_directory.hpp"

namespace gridtune {
namespace {

TEST(MemoryLimit, IsTheLeastOfAGroupAndThoseAboveIt) {
  const ScratchDirectory folder{testing::TempDir(), "gridtune-groups"};
  const std::filesystem::path root = folder.path();
  const auto write = [&root](const char* path, const char* text) {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream{root / path} << text;
  };
  EXPECT_GT(memory_limit(root), 1U << 20);
  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  write("sys/fs/cgroup/job/memory.max", "5000\n");
  EXPECT_EQ(memory_limit(root), 5000U);
  write("proc/self/cgroup", "5:cpu,cpuacct:/a\n4:memory:/docker/a\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "3000\n");
  EXPECT_EQ(memory_limit(root), 3000U);
}

}  // namespace
}  // namespace gridtune
