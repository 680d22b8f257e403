// A machine-wide daemon in a private folder, and real users other than root. Only root can test it.
#pragma once

#include <sys/stat.h>

#include "tests/integration/fake_gpu.hpp"
#include "tests/integration/raw_client.hpp"

namespace gridtune::test {

struct User {
  uid_t uid = 0;
  gid_t also_in = 0;  ///< a supplementary group
};

class OtherUsers : public FakeGpu {
 protected:
  static constexpr gid_t admins = 61000;
  static constexpr User stranger{61001, 61001};
  static constexpr User admin{61002, admins};

  void SetUp() override {
    namespace fs = std::filesystem;
    if (::geteuid() != 0 || !fs::exists(setpriv)) {
      GTEST_SKIP() << "acting as another user takes root and " << setpriv;
    }
    struct stat temporary{};
    ASSERT_EQ(::stat(home.folder().parent_path().c_str(), &temporary), 0);
    if ((temporary.st_mode & (S_IWGRP | S_IWOTH)) != 0 && (temporary.st_mode & S_ISVTX) == 0) {
      GTEST_SKIP() << "a machine-wide daemon would not run in " << home.folder();
    }
    ::umask(022);
    give("", 0, 0755);
    give("settings.toml", 0, 0644);
    // The build folder may be out of their reach.
    for (const char* program : {"bin/gridtune", "bin/gridtuned"}) {
      fs::copy_file(built(program), home.folder() / fs::path(program).filename());
      give(fs::path(program).filename(), 0, 0755);
    }
    if (as(stranger, {"--version"}).status != 0) {
      GTEST_SKIP() << "no other user can run a program in " << home.folder();
    }
    configure(fmt::format("admin_group = {}", admins));
  }

  void start_system_daemon() {
    daemon_.emplace(home.start("bin/gridtuned", {"--system"}));
    ASSERT_TRUE(eventually([this] { return home.json({"status"}).at("running").get<bool>(); }));
  }

  [[nodiscard]] Process start_as(const User& user, const std::string& program, Words words) const {
    words.insert(words.begin(),
                 {fmt::format("--reuid={}", user.uid), fmt::format("--regid={}", user.uid),
                  fmt::format("--groups={}", user.also_in), home.folder() / program});
    return home.start(setpriv, std::move(words));
  }
  Finished as(const User& user, Words words) const {
    return start_as(user, "gridtune", std::move(words)).wait();
  }

  /// The kernel notes the effective user as a socket connects.
  [[nodiscard]] RawClient connect_as(uid_t uid) const {
    struct Disguise {
      explicit Disguise(uid_t other) { EXPECT_EQ(::seteuid(other), 0); }
      ~Disguise() { EXPECT_EQ(::seteuid(0), 0); }
    } const disguise{uid};
    return RawClient{home.folder()};
  }

  /// Returns the absolute path.
  std::string give(const std::string& name, uid_t owner, mode_t mode, gid_t group = 0) const {
    const std::string path = home.folder() / name;
    EXPECT_EQ(::chown(path.c_str(), owner, group), 0) << path;
    EXPECT_EQ(::chmod(path.c_str(), mode), 0) << path;
    return path;
  }
  std::string folder_of(const std::string& name, uid_t owner, mode_t mode, gid_t group = 0) const {
    std::filesystem::create_directories(home.folder() / name);
    return give(name, owner, mode, group);
  }

 private:
  static constexpr const char* setpriv = "/usr/bin/setpriv";

  std::optional<Process> daemon_;
};

}  // namespace gridtune::test
