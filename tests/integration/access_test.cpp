// What other local users can and cannot do.
#include <fcntl.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>

#include "client/formats/table/demand_report.hpp"
#include "tests/integration/other_users.hpp"

namespace gridtune::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::IsEmpty;

const FakeKernel one_size_dot{.name = "dot", .contract = complete(Contract{}), .sizes = {1 << 20}};

class Access : public OtherUsers {
 protected:
  std::string plugin(const std::string& name) {
    return home.write(name, fake_plugin({one_size_dot}));
  }
  [[nodiscard]] Json state() const {
    return {home.json({"list"}), home.json({"plugin", "list"}), home.json({"jobs"}),
            home.json({"schedule", "list"}), status().pid};
  }
};

TEST_F(Access, AStrangerMayAskButChangesNothing) {
  start_system_daemon();
  home.json({"tune", plugin("dot.so"), "--exhaustive"});
  home.json({"schedule", "add", "--every", "6h"});
  home.json({"export", "-o", "lab.json"});
  home.json({"backup", "backup"});
  give("backup", stranger.uid, 0600);
  folder_of("own", stranger.uid, 0700);
  const Json before = state();

  for (const Words& command : std::vector<Words>{{"status"},
                                                 {"list"},
                                                 {"jobs"},
                                                 {"show", "dot"},
                                                 {"plugin", "list"},
                                                 {"schedule", "list"}}) {
    const Finished finished = as(stranger, command);
    EXPECT_EQ(finished.status, 0) << finished;
    EXPECT_EQ(finished.out, home.gridtune(command).out);
  }
  EXPECT_THAT(
      as(stranger, {"--system", "query", "dot", "--size", "2^20", "--device", "Fake GPU"}).out,
      HasSubstr("<<<8192, 128>>>"));
  for (const Words& command : std::vector<Words>{{"plugin", "add", "dot.so"},
                                                 {"plugin", "remove", "dot"},
                                                 {"tune"},
                                                 {"check", "dot.so"},
                                                 {"replay", "lab.json"},
                                                 {"cancel", "1"},
                                                 {"schedule", "add", "--every", "1h"},
                                                 {"schedule", "remove", "1"},
                                                 {"export", "-o", "own/lab.json"},
                                                 {"export", "--table", "-o", "own/table"},
                                                 {"backup", "own/backup"},
                                                 {"restore", "backup"},
                                                 {"import", "backup"},
                                                 {"auto", "off"},
                                                 {"stop"}}) {
    EXPECT_TRUE(refused(as(stranger, command), 1, "permission denied: only")) << dump(command);
  }
  EXPECT_THAT(connect_as(stranger.uid).send(request("probe")).error(), HasSubstr("permission"));
  EXPECT_EQ(state(), before);
  EXPECT_TRUE(fs::is_empty(home.folder() / "own"));
}

TEST_F(Access, AStrangerMayReportDemand) {
  start_system_daemon();
  const std::string report =
      encode_demand({"theirs", 1, fake_device().model, "", {{1000, 7, true}}});
  const SocketAddress address{home.folder() / "demand"};
  const FileDescriptor socket{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  ASSERT_EQ(::seteuid(stranger.uid), 0);
  EXPECT_GT(::sendto(socket.get(), report.data(), report.size(), 0, address.get(),
                     SocketAddress::length()),
            0);
  ASSERT_EQ(::seteuid(0), 0);
  EXPECT_TRUE(eventually([this] { return home.json({"list"}).at("demand").size() == 1; }));
}

TEST_F(Access, AMemberOfTheGroupMayChangeThings) {
  start_system_daemon();
  folder_of("own", admin.uid, 0700);
  plugin("own/dot.so");
  give("own/dot.so", admin.uid, 0600);
  for (const Words& command : std::vector<Words>{{"--system", "tune", "own/dot.so", "--exhaustive"},
                                                 {"export", "-o", "own/lab.json"},
                                                 {"replay", "own/lab.json"},
                                                 {"backup", "own/backup"},
                                                 {"restore", "own/backup"}}) {
    const Finished finished = as(admin, command);
    EXPECT_EQ(finished.status, 0) << dump(command) << finished;
  }
  EXPECT_EQ(served(one_size_dot, 1 << 20).origin, Origin::tuned);
  struct stat backup{};
  ASSERT_EQ(::stat((home.folder() / "own/backup").c_str(), &backup), 0);
  EXPECT_EQ(backup.st_uid, admin.uid);
  EXPECT_TRUE(refused(as({admin.uid, admin.uid}, {"tune"}), 1, "permission denied"));
  EXPECT_EQ(as({admins, stranger.also_in}, {"tune"}).status, 0) << "by the primary group";
}

TEST_F(Access, TheDaemonReachesNoFileThatItsCallerCouldNot) {
  start_system_daemon();
  folder_of("secret", 0, 0700);
  home.json({"tune", plugin("secret/dot.so"), "--exhaustive"});
  home.json({"export", "-o", "secret/lab.json"});
  home.json({"backup", "secret/backup"});
  const std::string roots = home.write("roots", "root's own");
  const Json before = state();
  for (const Words& command : std::vector<Words>{{"plugin", "add", "secret/dot.so"},
                                                 {"check", "secret/dot.so"},
                                                 {"replay", "secret/lab.json"},
                                                 {"restore", "secret/backup"},
                                                 {"backup", "roots"},
                                                 {"export", "-o", "roots"},
                                                 {"export", "--table", "-o", "roots"}}) {
    EXPECT_TRUE(refused(as(admin, command), 1, "Permission denied")) << dump(command);
  }

  // Nor does a path alone, or one that comes with a descriptor that may only be read.
  const FileDescriptor readable{::open(roots.c_str(), O_RDONLY | O_CLOEXEC)};
  RawClient client{home.folder()};
  for (const char* command :
       {"plugin_add", "replay", "restore", "backup", "export", "export_table"}) {
    EXPECT_THAT(client.send(request(command, PathArgument{roots})).error(),
                HasSubstr("descriptors"));
  }
  EXPECT_THAT(client.send(request("backup", PathArgument{roots}), {readable.get()}).error(),
              HasSubstr("cannot write"));
  EXPECT_THAT(client
                  .send(request("plugin_add", PathArgument{home.folder() / "secret/dot.so"}),
                        {readable.get()})
                  .error(),
              HasSubstr("another file"));
  EXPECT_EQ(read_file(roots), "root's own");
  EXPECT_EQ(state(), before);
}

TEST_F(Access, AMachineWideDaemonRefusesAPluginThatOthersCouldOverwrite) {
  for (const char* name : {"open.so", "shared.so", "theirs.so", "admins.so", "good.so",
                           "open/deep/a.so", "theirs/a.so", "shared/a.so", "sticky/a.so"}) {
    plugin(name);
  }
  const auto link = [this](const char* target, const char* name) {
    fs::create_symlink(target, home.folder() / name);
    return name;
  };
  const std::map<std::string, std::string> causes{
      {"open.so", "anyone may write to " + give("open.so", 0, 0666)},
      {"shared.so", "lets others write to " + give("shared.so", 0, 0664, stranger.also_in)},
      {"theirs.so", give("theirs.so", stranger.uid, 0644) + " belongs to"},
      {"open/deep/a.so", "anyone may write to " + give("open", 0, 0777) + " "},
      {"theirs/a.so", give("theirs", stranger.uid, 0755) + " belongs to"},
      {"shared/a.so", "lets others write to " + give("shared", 0, 0775, stranger.also_in) + " "},
      {link("open/deep/a.so", "to_open.so"), "anyone may write"},
      {link("../good.so", "theirs/link.so"), "theirs belongs to"},
      {link("theirs/link.so", "through_theirs.so"), "theirs belongs to"}};
  start_system_daemon();
  for (const auto& [name, cause] : causes) {
    EXPECT_TRUE(refused(home.gridtune({"plugin", "add", name}), 1, cause));
    EXPECT_TRUE(refused(home.gridtune({"check", name}), 1, cause));
  }
  EXPECT_TRUE(refused(home.gridtune({"restore", "open.so"}), 1, "could overwrite"));
  EXPECT_THAT(home.json({"plugin", "list"}).at("plugins"), IsEmpty());

  give("sticky", 0, 01777);
  give("admins.so", 0, 0664, admins);
  for (const char* name : {"sticky/a.so", "admins.so", link("sticky/../good.so", "to_good.so")}) {
    EXPECT_EQ(home.gridtune({"check", name}).status, 0) << name;
  }
  home.json({"stop"});
  EXPECT_EQ(home.gridtune({"plugin", "add", "shared.so"}).status, 0) << "a user's daemon takes it";
}

TEST_F(Access, AnAclThatLetsAStrangerWriteIsSeen) {
  const struct {
    posix_acl_xattr_header header{POSIX_ACL_XATTR_VERSION};
    posix_acl_xattr_entry entries[5]{{ACL_USER_OBJ, 6},
                                     {ACL_USER, 6, stranger.uid},
                                     {ACL_GROUP_OBJ, 6},
                                     {ACL_MASK, 6},
                                     {ACL_OTHER, 4}};
  } acl;
  plugin("dot.so");
  const std::string path = give("dot.so", 0, 0664, admins);
  if (::setxattr(path.c_str(), "system.posix_acl_access", &acl, sizeof acl, 0) != 0) {
    GTEST_SKIP() << "the file system has no ACLs";
  }
  start_system_daemon();
  EXPECT_TRUE(refused(home.gridtune({"plugin", "add", path}), 1, "ACL"));
}

TEST_F(Access, NoDaemonStartsWhereOthersCouldPlantATable) {
  for (const auto& [folder, cause] : {std::pair{folder_of("open", 0, 01777), "anyone may write"},
                                      {folder_of("theirs", stranger.uid, 0755), "belongs to"}}) {
    home.set("GRIDTUNE_HOME", folder);
    EXPECT_TRUE(refused(home.gridtune({"list"}), 1, cause));
    EXPECT_TRUE(refused(home.start("bin/gridtuned", {"--system"}).wait(), 1, cause));
    EXPECT_TRUE(fs::is_empty(folder));
  }
  home.set("GRIDTUNE_HOME", home.folder());
  give("settings.toml", 0, 0666);
  EXPECT_TRUE(refused(home.start("bin/gridtuned", {"--system"}).wait(), 1, "settings.toml"));
}

TEST_F(Access, APlantedSocketIsNotTrustedButOneThatRootProvidedForIs) {
  folder_of("tmp", 0, 01777);
  for (const char* name : {"tmp/planted", "provided"}) {
    home.set("GRIDTUNE_HOME", folder_of(name, stranger.uid, 0755));
    const Process theirs = start_as(stranger, "gridtuned", {"--system"});
    ASSERT_TRUE(eventually([this] { return as(stranger, {"--system", "list"}).status == 0; }));
    if (name == std::string{"provided"}) {
      EXPECT_EQ(as(admin, {"list"}).status, 0);
      EXPECT_EQ(home.json({"stop"}).at("stopped"), true);
    } else {
      EXPECT_TRUE(refused(as(admin, {"list"}), 1, "any user could have put a socket"));
      EXPECT_TRUE(refused(home.gridtune({"list"}), 1, "any user could have put a socket"));
    }
  }
}

TEST_F(Access, AnotherUserReadsExportsInAReadOnlyFolder) {
  home.json({"tune", plugin("dot.so"), "--exhaustive"});
  const std::string shipped = folder_of("shipped", 0, 0755);
  home.json({"export", "-o", "shipped/lab.json.gz"});
  home.json({"export", "--table", "-o", "shipped/table"});
  give("shipped", 0, 0555);
  home.json({"stop"});

  ASSERT_EQ(::seteuid(stranger.uid), 0);
  const std::string table = read_file(shipped + "/table");
  ASSERT_EQ(::seteuid(0), 0);
  EXPECT_EQ(table, read_file(home.folder() / "table"));
  home.set("GRIDTUNE_HOME", folder_of("own", stranger.uid, 0700));
  EXPECT_THAT(as(stranger, {"replay", "shipped/lab.json.gz"}).out, HasSubstr("128 threads"));
  EXPECT_EQ(as(stranger, {"stop"}).status, 0);
}

using SystemFlag = FakeGpu;

TEST_F(SystemFlag, StartsNoDaemon) {
  EXPECT_TRUE(refused(home.gridtune({"list", "--system"}), 1, "gridtuned --system"));
  EXPECT_EQ(home.json({"--system", "status"}).at("running"), false);
}

}  // namespace
}  // namespace gridtune::test
