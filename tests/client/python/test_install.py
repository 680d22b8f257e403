"""Installs the package as a user does. pip fetches the build tools from its index."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

from built import PACKAGE, ROOT, run

USE = """
import importlib.metadata, gridtune
assert gridtune.library_version() == importlib.metadata.version("gridtune")
assert gridtune.__file__.replace("__init__.py", "libgridtune.so") in open("/proc/self/maps").read()
print(gridtune.Kernel(gridtune.contract("k")).query(1000).grid)
"""


class Install(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="gridtune-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        unwanted = ("GRIDTUNE_", "PYTHONPATH", "GIT_")
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(unwanted)}
        self.env |= {
            "GRIDTUNE_HOME": str(self.folder),
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "SKBUILD_CMAKE_BUILD_TYPE": "None",  # unoptimised: this tests packaging, not the code
        }

    def run_here(self, *command):
        return run(*command, env=self.env, cwd=self.folder)

    def require(self, reason, *command):
        if subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True).returncode:
            self.skipTest(reason)

    def venv(self, name):
        self.require("Python has no venv module with pip", sys.executable, "-m", "venv", name)
        return self.folder / name / "bin/python"

    def repository(self):
        """The work tree as it is now, committed or not."""
        if not shutil.which("git") or not (ROOT / ".git").exists():
            self.skipTest("the source is no git checkout")
        repository = self.folder / "repository"
        git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
        listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        for name in self.run_here(*git, "-C", ROOT, *listing).split("\0"):
            if (ROOT / name).is_file():
                (repository / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, repository / name)
        self.run_here(*git, "init", repository)
        self.run_here(*git, "-C", repository, "add", ".")
        self.run_here(*git, "-C", repository, "commit", "--no-gpg-sign", "-m", "Snapshot")
        return repository

    def test_from_a_git_url_and_from_a_wheel(self):
        python = self.venv("from-git")
        self.require(
            "pip cannot fetch scikit-build-core",
            *(python, "-m", "pip", "download", "--retries=0", "--no-deps", "scikit-build-core"),
        )
        repository = self.repository()
        # pip keeps the wheel that it builds for a commit's id, which saves a second build.
        commit = self.run_here("git", "-C", repository, "rev-parse", "HEAD").strip()
        url = f"git+{repository.as_uri()}@{commit}"
        self.env.pop("PIP_NO_CACHE_DIR", None)
        self.run_here(python, "-m", "pip", "install", "--cache-dir=cache", url)
        self.run_here(python, "-m", "pip", "wheel", "--cache-dir=cache", "--wheel-dir=dist", url)
        shutil.rmtree(repository)
        self.assertEqual(self.run_here(python, "-c", USE), "(4, 1, 1)\n")

        (wheel,) = (self.folder / "dist").iterdir()
        self.assertIn("-py3-none-linux_", wheel.name)
        with zipfile.ZipFile(wheel) as archive:
            held = {name for name in archive.namelist() if ".dist-info/" not in name}
        modules = {f"gridtune/{path.name}" for path in PACKAGE.glob("gridtune/*.py")}
        self.assertEqual(
            held - {"gridtune/"}, modules | {"gridtune/py.typed", "gridtune/libgridtune.so"}
        )
        python = self.venv("from-wheel")
        self.run_here(python, "-m", "pip", "install", "--no-index", wheel)
        self.assertEqual(self.run_here(python, "-c", USE), "(4, 1, 1)\n")
