// Files that are no working plugin, given to the real daemon and worker. This needs no GPU.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "client/protocol/json_fields.hpp"
#include "tests/support/home.hpp"

namespace gridtune::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(ZooFiles, EachBadFileGetsOneLineAndTheOtherPluginsAreAdded) {
  const Home home;
  const std::string good = read_file(built("plugins/saxpy.so"));
  const std::map<std::string, std::string> causes{
      {built("tests/zoo/aborts.so"), "SIGABRT"},
      {built("tests/plugins/abi_7.so"), "ABI version 7"},
      {home.write("source.so", "__global__ void k() {}\n"), "not a shared library"},
      {home.write("half.so", good.substr(0, good.size() / 2)), "truncated"}};
  for (const auto& [path, cause] : causes) {
    const Finished added = home.gridtune(
        {"plugin", "add", built("plugins/saxpy.so"), path, built("tests/zoo/faults.so")});
    EXPECT_EQ(added.status, 1);
    EXPECT_THAT(added.err, AllOf(HasSubstr(path), HasSubstr(cause)));
    EXPECT_EQ(std::ranges::count(added.err, '\n'), 1) << added;
    EXPECT_EQ(home.json({"plugin", "list"}).at("plugins").size(), 2U);
  }
}

}  // namespace
}  // namespace gridtune::test
