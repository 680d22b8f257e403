#include "client/system/process/descriptor_store.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include "client/system/files/scratch_directory.hpp"
#include "client/system/process/process.hpp"

namespace gridtune {
namespace {

TEST(DescriptorStore, KeepsAFileOpenUntilItIsDroppedOrTheStoreEnds) {
  const ScratchDirectory folder{testing::TempDir(), "gridtune-store"};
  const std::string socket = std::filesystem::path{folder.path()} / "socket";
  ConnectedEnds pipe = make_pipe("to test");
  std::optional<DescriptorStore> store{socket};
  const std::uint32_t number =
      DescriptorStore::put(socket, std::exchange(pipe.child, FileDescriptor{})).value();

  char got = 0;
  EXPECT_EQ(::write(DescriptorStore::get(socket, number).get(), "x", 1), 1);
  EXPECT_EQ(::read(pipe.parent.get(), &got, 1), 1);
  EXPECT_EQ(got, 'x');
  EXPECT_FALSE(DescriptorStore::get(socket, number + 1));

  DescriptorStore::drop(socket, number);
  EXPECT_EQ(::read(pipe.parent.get(), &got, 1), 0);
  const std::uint32_t other = DescriptorStore::put(socket, pipe.parent).value();
  DescriptorStore::drop_all(socket);
  EXPECT_FALSE(DescriptorStore::get(socket, other));
  store.reset();
  EXPECT_EQ(DescriptorStore::put(socket, pipe.parent), std::nullopt);
}

}  // namespace
}  // namespace gridtune
