"""gridtune as a subproject, fetched from a git URL."""

import json
import shutil
import unittest
from pathlib import Path

from installation import CMAKE, CONSUMER, DEFAULT_LAUNCH, NVCC, SOURCE, ScratchTest, run


def repository_of_tracked_files(folder: Path) -> str:
    """Its URL. Unlike a clone, it has the edits that are not committed yet."""
    for name in run("git", "ls-files", "-z", cwd=SOURCE).split("\0"):
        if (SOURCE / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(SOURCE / name, folder / name)
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    for step in ("init --initial-branch=main", "add --force .", "commit --message=Import"):
        run(*git, *step.split(), cwd=folder, GIT_CONFIG_GLOBAL="/dev/null")
    return folder.as_uri()


@unittest.skipUnless((SOURCE / ".git").exists(), "the source is not a git checkout")
class FetchContent(ScratchTest):
    build: Path

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        url = repository_of_tracked_files(cls.scratch / "repository")
        cls.build = cls.scratch / "build"
        run(CMAKE, "-S", CONSUMER, "-B", cls.build, f"-DGIT_URL={url}", "-DWITH_CXX=ON")
        run(CMAKE, "--build", cls.build)

    def test_the_parents_programs_run_from_its_own_folder(self) -> None:
        for name in ("c_gridtune", "c_gridtune_static", "cxx_gridtune", "cxx_gridtune_static"):
            self.assertEqual(run(self.build / name), DEFAULT_LAUNCH)

    def test_a_parent_may_ask_for_the_service(self) -> None:
        build = self.scratch / "with-service"
        url = (self.scratch / "repository").as_uri()
        run(CMAKE, "-S", CONSUMER, "-B", build, f"-DGIT_URL={url}", "-DGRIDTUNE_SERVICE=ON")
        # Compiling it all again would take minutes, and show no more than the top-level build.
        targets = run(CMAKE, "--build", build, "--target", "help")
        for name in ("gridtune_cli", "gridtuned", *(["gridtune-worker"] if NVCC else [])):
            self.assertRegex(targets, rf"(?m)\b{name}(:|$)")
        self.assertNotRegex(targets, "client_tests|gridtune-example")

    def test_no_dependency_is_looked_for(self) -> None:
        cache = (self.build / "CMakeCache.txt").read_text()
        self.assertNotRegex(cache, r"(?m)^(Boost|SQLite|fmt|nlohmann|CLI11|GTest|CMAKE_CUDA)")

    def test_the_parents_flags_are_its_own(self) -> None:
        entries = json.loads((self.build / "compile_commands.json").read_text())
        self.assertEqual({Path(entry["file"]).parent for entry in entries}, {CONSUMER})
        for entry in entries:
            self.assertNotRegex(entry["command"], r" -(W|O|D|f|std=\S*20)")

    def test_the_parent_installs_nothing_of_gridtune(self) -> None:
        prefix = self.scratch / "prefix"
        run(CMAKE, "--install", self.build, "--prefix", prefix)
        self.assertFalse(prefix.exists())
