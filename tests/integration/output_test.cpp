// Where the files that commands write end up, and who may read them.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include <thread>

#include "tests/integration/other_users.hpp"

namespace gridtune::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr const char* access_acl = "system.posix_acl_access";

struct stat status_of(const fs::path& path) {
  struct stat info{};
  EXPECT_EQ(::stat(path.c_str(), &info), 0) << path;
  return info;
}

mode_t mode_of(const fs::path& path) { return status_of(path).st_mode & ALLPERMS; }

Words names_in(const fs::path& folder) {
  Words names;
  for (const auto& entry : fs::directory_iterator{folder}) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

/// The mode shows 0640, though the file's group may not read it.
bool let_only_user_read(const fs::path& path, const char* attribute, uid_t user) {
  const struct {
    posix_acl_xattr_header header;
    posix_acl_xattr_entry entries[5];
  } acl{
      {POSIX_ACL_XATTR_VERSION},
      {{ACL_USER_OBJ, 6}, {ACL_USER, 4, user}, {ACL_GROUP_OBJ, 0}, {ACL_MASK, 4}, {ACL_OTHER, 0}}};
  return ::setxattr(path.c_str(), attribute, &acl, sizeof acl, 0) == 0;
}

std::string acl_of(const fs::path& path) {
  std::array<char, 256> bytes{};
  const ssize_t length = ::getxattr(path.c_str(), access_acl, bytes.data(), bytes.size());
  return {bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))};
}

struct Writer {
  std::string name;
  std::string words;  ///< before the file's name
  std::string file;
  std::string holds;
  bool is_private = false;
};

std::ostream& operator<<(std::ostream& stream, const Writer& writer) {
  return stream << writer.name;
}

class Outputs : public FakeGpu {
 protected:
  Outputs() {
    add({{.name = "dot"}});
    home.json({"tune"});
    home.write("k.cu", "__global__ void k(float* x) {}");
    fs::create_directory(out);
  }

  /// In the folder `out`, with the CLI as `$G`.
  [[nodiscard]] Process shell(const std::string& script) const {
    return home.start("/bin/sh", {"-c", "G=$0; cd out; " + script, built("bin/gridtune")});
  }
  [[nodiscard]] testing::AssertionResult runs(const std::string& script) const {
    const Finished finished = shell(script).wait();
    return finished.status == 0 ? testing::AssertionSuccess()
                                : testing::AssertionFailure() << finished;
  }

  const fs::path out = home.folder() / "out";
};

class EachOutput : public Outputs, public testing::WithParamInterface<Writer> {
 protected:
  const Writer& writer = GetParam();
  const fs::path file = out / writer.file;
  const std::string command = fmt::format("\"$G\" {} {}", writer.words, writer.file);
};

TEST_P(EachOutput, FollowsAChainOfLinksToAFileThatIsNotThereYet) {
  fs::create_directory(out / "far");
  fs::create_symlink("far/middle", file);
  fs::create_symlink("end", out / "far/middle");
  ASSERT_TRUE(runs(command));
  EXPECT_TRUE(fs::is_symlink(file) && fs::is_symlink(out / "far/middle"));
  EXPECT_THAT(read_file(out / "far/end"), HasSubstr(writer.holds));
  EXPECT_THAT(names_in(out / "far"), ElementsAre("end", "middle"));
}

TEST_P(EachOutput, HeedsTheUmask) {
  for (const mode_t mask : {0002, 0027, 0077}) {
    ASSERT_TRUE(runs(fmt::format("umask {:03o}; {}", mask, command)));
    EXPECT_EQ(mode_of(file), (writer.is_private ? 0600 : 0666) & ~mask);
    fs::remove(file);
  }
}

TEST_P(EachOutput, WritesToAPipeAndKeepsItsSummaryOutOfIt) {
  ASSERT_EQ(::mkfifo(file.c_str(), 0600), 0);
  for (const char* streams : {"", ">$f", ">$f 2>&1"}) {
    const Finished finished =
        shell(fmt::format("f={}; cat $f >got & {} {} && wait", writer.file, command, streams))
            .wait();
    ASSERT_EQ(finished.status, 0) << finished;
    const std::string got = read_file(out / "got");
    EXPECT_THAT(got, testing::AllOf(HasSubstr(writer.holds), testing::Not(HasSubstr("Wrote "))));
    EXPECT_EQ(finished.out.starts_with("Wrote "), streams == std::string{});
    EXPECT_EQ(finished.err.starts_with("Wrote "), streams == std::string{">$f"});
    EXPECT_TRUE(fs::is_fifo(file));
  }
}

INSTANTIATE_TEST_SUITE_P(Commands, EachOutput,
                         testing::Values(Writer{"Export", "export -o", "e.json", "\"winners\""},
                                         Writer{"Table", "export --table -o", "t", "dot"},
                                         Writer{"T4", "export --t4 -o", "t4.json", "\"results\""},
                                         Writer{"Wisdom", "export --wisdom -o", "w.wisdom", "dot"},
                                         Writer{"Report", "report -o", "r.html", "</html>"},
                                         Writer{"Init", "init ../k.cu -o", "k.toml", "k.cu"},
                                         Writer{"Backup", "backup", "b", "SQLite format 3", true}),
                         testing::PrintToStringParamName());

TEST_F(Outputs, AReplacedFileKeepsItsModeAndItsOtherNamesKeepTheOldContents) {
  home.write("out/file", "old");
  fs::create_hard_link(out / "file", out / "second");
  fs::create_symlink("file", out / "link");
  for (const mode_t mode : {0600, 0640, 0664}) {
    ASSERT_EQ(::chmod((out / "file").c_str(), mode), 0);
    ASSERT_TRUE(runs("umask 022; \"$G\" report -o link"));
    EXPECT_EQ(mode_of(out / "file"), mode);
  }
  EXPECT_THAT(read_file(out / "file"), HasSubstr("</html>"));
  EXPECT_EQ(read_file(out / "second"), "old");
  ASSERT_TRUE(runs("\"$G\" backup link"));
  EXPECT_EQ(mode_of(out / "file"), 0600) << "a backup holds the private copies of plugins";
  EXPECT_THAT(names_in(out), ElementsAre("file", "link", "second"));
}

TEST_F(Outputs, AReplacedFileKeepsItsAclAndGainsNoneFromItsFolder) {
  home.write("out/plain", "old");
  ASSERT_EQ(::chmod((out / "plain").c_str(), 0640), 0);
  if (!let_only_user_read(home.write("out/listed", "old"), access_acl, 61001)) {
    GTEST_SKIP() << "the file system has no ACLs";
  }
  const std::string acl = acl_of(out / "listed");
  ASSERT_TRUE(let_only_user_read(out, "system.posix_acl_default", 61002));
  ASSERT_TRUE(runs("\"$G\" report -o plain && \"$G\" report -o listed"));
  EXPECT_EQ(acl_of(out / "listed"), acl);
  EXPECT_EQ(acl_of(out / "plain"), "");
  EXPECT_EQ(mode_of(out / "plain"), 0640);
}

TEST_F(Outputs, AFileThatIsStandardOutputIsWrittenWhereTheShellLeftOff) {
  ASSERT_TRUE(runs("{ echo before; \"$G\" report -o page; echo after; } >page"));
  EXPECT_THAT(read_file(out / "page"),
              testing::AllOf(StartsWith("before\n<"), testing::EndsWith("</html>\nafter\n")));
}

TEST_F(Outputs, AFolderIsCreatedAtTheEndOfALink) {
  fs::create_symlink("far/wisdom", out / "link");
  ASSERT_TRUE(runs("\"$G\" export --wisdom -o link"));
  EXPECT_THAT(names_in(out / "far/wisdom"), ElementsAre("dot.wisdom"));
}

TEST_F(Outputs, ANameMayBeAsLongAsTheFileSystemAllows) {
  const std::string name(255, 'n');
  ASSERT_TRUE(runs(fmt::format("\"$G\" report -o {0} && \"$G\" report -o {0}", name)));
  EXPECT_THAT(names_in(out), ElementsAre(name));
}

TEST_F(Outputs, ALoopAFolderAndALinkToTheDaemonsOwnFileAreRefused) {
  fs::create_symlink("loop", out / "loop");
  fs::create_symlink("../settings.toml", out / "own");
  fs::remove(home.folder() / "settings.toml");
  EXPECT_TRUE(refused(home.gridtune({"export", "-o", "out/loop"}), 1, "symbolic links"));
  EXPECT_TRUE(refused(home.gridtune({"export", "-o", "out"}), 1, "a folder"));
  EXPECT_TRUE(refused(home.gridtune({"export", "-o", "out/own"}), 1, "own files"));
}

/// For this thread and the processes that it starts, every file system then behaves as NFS does.
bool forbid_unnamed_files() {
  constexpr std::uint32_t flag = O_TMPFILE & ~O_DIRECTORY;
  std::array<sock_filter, 6> steps{
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
       BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
       BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, flag, 0, 1),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EOPNOTSUPP),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{steps.size(), steps.data()};
  return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

class Interrupts : public FakeGpu {
 protected:
  void expect_only_the_old_file() {
    fs::create_directory(out);
    home.write("out/file", "old");
    // It stands in for a daemon that is busy writing.
    const FileDescriptor listener{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    const SocketAddress address{home.folder() / "socket"};
    ASSERT_EQ(::bind(listener.get(), address.get(), SocketAddress::length()), 0);
    ASSERT_EQ(::listen(listener.get(), 1), 0);
    for (const int signal : {SIGTERM, SIGKILL}) {
      Process command = home.start("bin/gridtune", {"export", "-o", "out/file"});
      const FileDescriptor connection{::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)};
      command.signal(signal);
      EXPECT_EQ(command.wait().status, 128 + signal);
      EXPECT_TRUE(eventually([&] { return names_in(out) == Words{"file"}; }));
      EXPECT_EQ(read_file(out / "file"), "old");
    }
  }

  const fs::path out = home.folder() / "out";
};

TEST_F(Interrupts, LeaveTheOldFileAndNothingElse) { expect_only_the_old_file(); }

TEST_F(Interrupts, LeaveNothingWhereEveryFileNeedsAName) {
  std::thread{[this] {
    if (!forbid_unnamed_files()) {
      GTEST_SKIP() << "system calls cannot be filtered";
    }
    ASSERT_FALSE(FileDescriptor{::open(home.folder().c_str(), O_TMPFILE | O_RDWR, 0600)});
    expect_only_the_old_file();
    home.json({"report", "-o", "out/file"});
    EXPECT_THAT(read_file(out / "file"), HasSubstr("</html>"));
    EXPECT_THAT(names_in(out), ElementsAre("file"));
  }}.join();
}

TEST_F(Outputs, AFleetCopiesPluginsOfOneNamePrivately) {
  for (const char* name : {"a", "b"}) {
    fs::create_directory(out / name);
    home.write(fmt::format("out/{}/k.so", name), fake_plugin({{.name = name}}));
  }
  fs::permissions(home.write("sbatch", "#!/bin/sh\necho 7\n"), fs::perms::owner_all);
  fs::create_symlink("far", out / "fleet");
  ASSERT_TRUE(runs("PATH=$PWD/..:$PATH; umask 022; \"$G\" fleet a/k.so b/k.so -o fleet"));
  EXPECT_THAT(names_in(out / "far/input"), ElementsAre("k-2.so", "k.so"));
  EXPECT_EQ(read_file(out / "far/input/k-2.so"), read_file(out / "b/k.so"));
  EXPECT_EQ(mode_of(out / "far/input/k.so"), 0600);

  ASSERT_TRUE(
      runs("cp ../settings.toml fleet && for task in 1 2; do SLURM_ARRAY_TASK_ID=$task bash "
           "fleet/task.sh || exit; done && bash fleet/merge.sh"));
  EXPECT_EQ(home.json({"import", "out/far/results.json.gz"}).at("kernels"), (Words{"a", "b"}));
}

TEST_F(Outputs, AFleetThatIsNotSubmittedLeavesNoFolder) {
  fs::permissions(home.write("sbatch", "#!/bin/sh\nexit 1\n"), fs::perms::owner_all);
  EXPECT_FALSE(runs("PATH=$PWD/..:$PATH; \"$G\" fleet -o fleet"));
  EXPECT_FALSE(runs("PATH=$PWD/..:$PATH; \"$G\" fleet -o fleet --settings missing.toml"));
  EXPECT_THAT(names_in(out), IsEmpty());
}

class OthersOutputs : public OtherUsers {
 protected:
  std::string old_file(const std::string& name, uid_t owner, mode_t mode, gid_t group) {
    home.write(name, "old");
    return give(name, owner, mode, group);
  }
};

TEST_F(OthersOutputs, AReplacedFileKeepsItsGroupOrElseTheGroupLosesItsAccess) {
  start_system_daemon();
  folder_of("own", admin.uid, 0700);
  const std::string kept = old_file("own/kept", admin.uid, 0640, admins);
  const std::string foreign = old_file("own/foreign", admin.uid, 0640, stranger.uid);
  for (const std::string& path : {kept, foreign}) {
    ASSERT_EQ(as(admin, {"report", "-o", path}).status, 0);
  }
  EXPECT_EQ(std::pair(mode_of(kept), status_of(kept).st_gid), std::pair(0640U, admins));
  EXPECT_EQ(mode_of(foreign), 0600);
  home.json({"report", "-o", kept});
  EXPECT_EQ(status_of(kept).st_uid, admin.uid) << "root gives it back to its owner";
}

TEST_F(OthersOutputs, AStrangersLinkInAFolderLikeTmpIsNotFollowed) {
  const fs::path shared = folder_of("shared", 0, 01777);
  const std::string victim = old_file("victim", 0, 0600, 0);
  fs::create_symlink(victim, shared / "link");
  ASSERT_EQ(::lchown((shared / "link").c_str(), stranger.uid, stranger.uid), 0);
  EXPECT_TRUE(refused(home.gridtune({"report", "-o", "shared/link"}), 1, "anyone may write"));
  EXPECT_EQ(read_file(victim), "old");
}

TEST_F(OthersOutputs, AMachineWideDaemonPublishesItsTableAndNothingElse) {
  add({{.name = "dot"}});
  home.json({"stop"});
  fs::remove(home.folder() / "table");
  for (const char* older : {"gridtuned.1.log", "before-restore-1.backup"}) {
    old_file(older, 0, 0644, 0);
  }
  give("gridtune.db", 0, 0644);
  ::umask(077);
  start_system_daemon();
  ::umask(022);
  home.json({"backup", "backup"});
  home.json({"restore", "backup"});
  EXPECT_EQ(mode_of(home.folder() / "table"), 0644);
  for (const char* name : {"gridtune.db", "gridtune.db-wal", "gridtuned.log", "gridtuned.1.log",
                           "before-restore-1.backup", "before-restore-2.backup"}) {
    EXPECT_EQ(mode_of(home.folder() / name), 0600) << name;
  }
}

}  // namespace
}  // namespace gridtune::test
