// What users type, right and wrong.
#include "tests/integration/fake_gpu.hpp"

namespace gridtune::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Query : public FakeGpu {
 protected:
  Query() { home.set("CUDA_VISIBLE_DEVICES", ""); }
};

TEST_F(Query, WithNoGpuGivesTheDefaultLaunchAndSaysSo) {
  add({{.name = "dot"}});
  const Json answer = home.json({"query", "dot", "--size", "1000"});
  EXPECT_EQ(answer.at("grid"), Json({4, 1, 1}));
  EXPECT_EQ(answer.at("block"), Json({256, 1, 1}));
  EXPECT_EQ(answer.at("shared_bytes"), 0);
  EXPECT_EQ(answer.at("strategy"), "exact");
  EXPECT_EQ(answer.at("origin"), "default");
  EXPECT_EQ(answer.at("device"), nullptr);
  EXPECT_THAT(home.gridtune({"query", "dot", "--size", "1000"}).out, HasSubstr("no GPU"));
}

TEST_F(Query, SkipsAnEmptySizeAndNamesTheLimitOfAHugeOne) {
  add({{.name = "add", .contract = complete(Contract{}.index(Index::int32))}});
  EXPECT_EQ(home.json({"query", "add", "--size", "0"}).at("grid"), Json({0, 0, 0}));
  EXPECT_TRUE(refused(home.gridtune({"query", "add", "--size", "2^32"}), 1, "2^31-1"));
}

using Input = FakeGpu;

TEST_F(Input, EachMistakeGetsOneLineAndChangesNothing) {
  add({{.name = "dot"}});
  home.json({"tune", "--size", "2^16"});
  home.write("notes.txt", "no plugin");
  home.write("good.so", fake_plugin({{.name = "good"}}));
  home.write("rival.so", fake_plugin({{.name = "dot"}}));
  const auto state = [this] {
    return Json{home.json({"list"}), home.json({"plugin", "list"}), home.json({"jobs"}),
                home.json({"schedule", "list"})};
  };
  const Json before = state();
  const std::string table = read_file(home.folder() / "table");

  struct Mistake {
    Words command;
    int status;
    const char* cause;
  };
  const std::vector<Mistake> mistakes{
      {{}, 2, "needs a command"},
      {{"dance"}, 2, "dance"},
      {{"plugin"}, 2, "needs a command"},
      {{"plugin", "add"}, 2, "PATH"},
      {{"plugin", "add", "notes.txt"}, 1, "notes.txt"},
      {{"plugin", "add", "missing.so"}, 1, "missing.so"},
      {{"plugin", "add", "rival.so"}, 1, "dot"},
      {{"plugin", "remove", "nothing"}, 1, "nothing"},
      {{"tune", "--fast"}, 2, "--fast"},
      {{"tune", "notes.txt"}, 1, "notes.txt"},
      {{"tune", "good.so", "missing.so"}, 1, "missing.so"},
      {{"tune", "good.so", "nothing"}, 1, "nothing"},
      {{"tune", "good.so", "--size", "abc"}, 2, "abc"},
      {{"tune", "good.so", "--budget", "soon"}, 2, "soon"},
      {{"tune", "good.so", "--device", "fastest"}, 2, "fastest"},
      {{"tune", "good.so", "--device", "99"}, 1, "99"},
      {{"tune", "good.so", "notes.txt"}, 1, "notes.txt"},
      {{"tune", "good.so", "rival.so"}, 1, "dot"},
      {{"tune", "good.so", "--size", "8x8"}, 2, "1 axis"},
      {{"tune", "good.so", "--size", "0"}, 1, "no work"},
      {{"tune", "dot", "--size", "8x8"}, 2, "1 axis"},
      {{"check"}, 2, "plugin"},
      {{"check", "nothing"}, 1, "nothing"},
      {{"check", "good.so", "notes.txt"}, 1, "notes.txt"},
      {{"check", "good.so", "--size", "8x8"}, 2, "axes"},
      {{"check", "dot", "--size", "0"}, 1, "no work"},
      {{"export", "--table", "-o", "gridtune.db"}, 1, "own files"},
      {{"export", "--table", "-o", "plugins"}, 1, "a folder"},
      {{"replay", "gridtune.db"}, 1, "own files"},
      {{"query", "nothing", "--size", "1"}, 1, "nothing"},
      {{"query", "dot"}, 2, "--size"},
      {{"query", "dot", "--size", "abc"}, 2, "abc"},
      {{"query", "dot", "--size", "-5"}, 2, "negative"},
      {{"query", "dot", "--size", "8x8"}, 2, "1 axis"},
      {{"show", "nothing"}, 1, "nothing"},
      {{"cancel", "first"}, 2, "first"},
      {{"cancel", "99"}, 1, "99"},
      {{"schedule", "add", "--every", "often"}, 2, "often"},
      {{"schedule", "add", "nothing", "--every", "6h"}, 1, "nothing"},
      {{"schedule", "remove", "99"}, 1, "99"},
      {{"replay", "missing.json"}, 1, "missing.json"},
      {{"replay", "notes.txt"}, 1, "notes.txt"},
      {{"replay", "notes.txt", "--evaluations", "0"}, 2, "--evaluations"},
      {{"export", "--recording", "-o", "notes.txt"}, 1, "exhaustive"},
  };
  for (const Mistake& mistake : mistakes) {
    const Finished finished = home.gridtune(mistake.command);
    EXPECT_TRUE(refused(finished, mistake.status, mistake.cause)) << dump(mistake.command);
    EXPECT_EQ(finished.out, "") << dump(mistake.command);
  }
  EXPECT_EQ(state(), before);
  EXPECT_EQ(read_file(home.folder() / "table"), table);
  EXPECT_EQ(read_file(home.folder() / "notes.txt"), "no plugin");
}

TEST_F(Input, ABrokenSettingsFileIsNamed) {
  configure("launch_timeout = \"soon\"");
  EXPECT_TRUE(refused(home.gridtune({"list"}), 1, "launch_timeout"));
  configure("= 3");
  EXPECT_TRUE(refused(home.gridtune({"list"}), 1, "settings.toml"));
  EXPECT_FALSE(std::filesystem::exists(home.folder() / "gridtune.db"));
}

TEST_F(Input, JsonWorksOnEitherSideOfTheCommandAndForErrors) {
  EXPECT_EQ(Json::parse(home.gridtune({"plugin", "list", "--json"}).out),
            home.json({"plugin", "list"}));
  const Finished finished = home.gridtune({"query", "--json"});
  EXPECT_TRUE(refused(finished, 2, "required"));
  EXPECT_THAT(Json::parse(finished.out).at("error").get<std::string>(), HasSubstr("required"));
}

TEST_F(Input, AddingAFolderGoesOnPastABadFile) {
  home.write("kernels/a.so", "no plugin");
  home.write("kernels/b.so", fake_plugin({{.name = "b"}}));
  home.write("kernels/readme.txt", "not named like a plugin");
  EXPECT_TRUE(refused(home.gridtune({"plugin", "add", "kernels"}), 1, "a.so"));
  EXPECT_EQ(home.json({"plugin", "list"}).at("plugins").at(0).at("name"), "b");
}

TEST_F(Input, HostileKernelNamesStayText) {
  for (const std::string name : {"'; DROP TABLE kernels; --", "../../\"up\"", "=<script>{}%s"}) {
    const FakeKernel kernel{.name = name, .sizes = {1 << 20}};
    add({kernel});
    EXPECT_EQ(home.json({"tune", name}).at("results").at(0).at("kernel"), name);
    EXPECT_EQ(served(kernel, 1 << 20).origin, Origin::tuned);
    EXPECT_THAT(home.gridtune({"show", name}).out, HasSubstr(name));
  }
}

TEST_F(Input, EscapesNeverReachTheTerminal) {
  const std::string name = "a\x1b[2J\nb\xc2\x9b";
  const std::string plugin = home.write("\x1b[31m.so", fake_plugin({{.name = name}}));
  for (const Words& command : std::vector<Words>{{"tune", plugin},
                                                 {"check", plugin},
                                                 {"list"},
                                                 {"list", "--json"},
                                                 {"plugin", "list"},
                                                 {"show", name},
                                                 {"query", name, "--size", "1"},
                                                 {"jobs"},
                                                 {name}}) {
    const Finished finished = home.gridtune(command);
    EXPECT_THAT(finished.out + finished.err,
                testing::AllOf(Not(""), Not(HasSubstr("\x1b")), Not(HasSubstr("\xc2\x9b"))))
        << dump(command);
  }
}

}  // namespace
}  // namespace gridtune::test
