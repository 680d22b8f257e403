"""Installs the package as a user does. pip fetches the build tools from its index."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

from built import BUILD, ROOT, compile_cpp, run

USE = """
import importlib.metadata, gridtune
assert gridtune.library_version() == importlib.metadata.version("gridtune")
assert gridtune.__file__.replace("__init__.py", "libgridtune.so") in open("/proc/self/maps").read()
print(gridtune.Kernel(gridtune.contract("k")).query(1000).grid)
"""

# Those of the manylinux list that gridtune has a use for.
PLAIN_LINUX = re.compile(r"lib(c|dl|gcc_s|m|pthread|rt|stdc\+\+|z)\.so\.\d|ld-linux-.*")


def cached(name):
    found = re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)
    return found[1] if found else ""


def compiled_like_a_wheel():
    usual = {"CMAKE_BUILD_TYPE": "Release", "CMAKE_CXX_FLAGS": "", "GRIDTUNE_UNITY": "ON"}
    return all(cached(name) == value for name, value in usual.items())


class PipTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="gridtune-")
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name).resolve()
        unwanted = ("GRIDTUNE_", "PYTHONPATH", "GIT_", "PIP_NO_CACHE_DIR")
        cls.env = {key: value for key, value in os.environ.items() if not key.startswith(unwanted)}
        cls.env |= {"GRIDTUNE_HOME": str(cls.folder / "home"), "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        # This tests packaging, not the code, so as little as possible is compiled.
        if compiled_like_a_wheel():
            launcher = str(Path(__file__).resolve().with_name("reuse_object.sh"))
            cls.env |= {f"CMAKE_{name}_COMPILER_LAUNCHER": launcher for name in ("CXX", "CUDA")}
            cls.env |= {"BUILT": str(BUILD), "CMAKE_GENERATOR": "Ninja"}
        else:
            cls.env["SKBUILD_CMAKE_BUILD_TYPE"] = "None"

        cls.require("Python has no venv module with pip", sys.executable, "-m", "venv", "venv")
        cls.python = cls.folder / "venv/bin/python"
        cls.require(
            "pip cannot fetch scikit-build-core",
            *(cls.python, "-m", "pip", "download", "--retries=0", "--no-deps", "scikit-build-core"),
        )

    @classmethod
    def run_here(cls, *command, **variables):
        return run(*command, env=cls.env | variables, cwd=cls.folder)

    @classmethod
    def attempt(cls, *command, **variables):
        return subprocess.run(
            command, env=cls.env | variables, cwd=cls.folder, capture_output=True, text=True
        )

    @classmethod
    def require(cls, reason, *command):
        if cls.attempt(*command).returncode:
            raise unittest.SkipTest(reason)

    @classmethod
    def pip(cls, *arguments, **variables):
        cls.run_here(cls.python, "-m", "pip", *arguments, **variables)

    @classmethod
    def repository(cls):
        """The work tree as it is now, committed or not."""
        if not shutil.which("git") or not (ROOT / ".git").exists():
            raise unittest.SkipTest("the source is no git checkout")
        repository = cls.folder / "repository"
        git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
        listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        for name in cls.run_here(*git, "-C", ROOT, *listing).split("\0"):
            if (ROOT / name).is_file():
                (repository / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, repository / name)
        cls.run_here(*git, "init", repository)
        cls.run_here(*git, "-C", repository, "add", ".")
        cls.run_here(*git, "-C", repository, "commit", "--no-gpg-sign", "-m", "Snapshot")
        return repository

    @classmethod
    def install_from_git(cls, **variables):
        repository = cls.repository()
        # pip keeps the wheel that it builds for a commit's id, which saves a second build.
        commit = cls.run_here("git", "-C", repository, "rev-parse", "HEAD").strip()
        url = f"git+{repository.as_uri()}@{commit}"
        cls.pip("install", "--cache-dir=cache", url, **variables)
        cls.pip("wheel", "--cache-dir=cache", "--wheel-dir=dist", url, **variables)
        shutil.rmtree(repository)
        (cls.wheel,) = (cls.folder / "dist").iterdir()
        (cls.package,) = cls.folder.glob("venv/lib/python*/site-packages/gridtune")
        cls.command = cls.folder / "venv/bin/gridtune"
        with zipfile.ZipFile(cls.wheel) as archive:
            cls.held = {name for name in archive.namelist() if not name.endswith("/")}


class ClientOnly(PipTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.install_from_git(
            CMAKE_ARGS="-DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON",
            CUDACXX=shutil.which("false"),
        )

    def test_works_from_a_git_url_and_from_a_wheel(self):
        self.assertEqual(self.run_here(self.python, "-c", USE), "(4, 1, 1)\n")
        self.pip("install", "--no-index", "--target=target", self.wheel)
        self.assertEqual(
            self.run_here(sys.executable, "-c", USE, PYTHONPATH=str(self.folder / "target")),
            "(4, 1, 1)\n",
        )

    def test_holds_only_the_client(self):
        self.assertIn("-cp310-abi3-linux_", self.wheel.name)
        sources = ROOT / "client/python"
        files = [*sources.glob("gridtune/**/*.py"), *sources.glob("gridtune/**/*.pyi")]
        self.assertEqual(
            {name for name in self.held if name.startswith("gridtune/")}
            - {"gridtune/_native.abi3.so"},
            {str(file.relative_to(sources)) for file in files}
            | {"gridtune/py.typed", "gridtune/libgridtune.so", "gridtune/missing.txt"},
        )

    def test_says_what_to_install(self):
        (line,) = (self.package / "missing.txt").read_text().splitlines()
        self.assertRegex(line, "`sudo apt install libcli11-dev (python3-dev )?cuda-toolkit`")
        if not self.command.exists():
            return  # The wheel left the name to an installation that this machine has.
        ended = self.attempt(self.command, "tune", PATH=str(self.command.parent))
        self.assertEqual((ended.returncode, ended.stderr), (1, f"gridtune: {line}\n"))

    def test_hides_no_gridtune_that_is_later_on_the_path(self):
        path = f"{self.command.parent}:{BUILD / 'bin'}"
        self.assertEqual(
            self.run_here("gridtune", "--version", PATH=path),
            self.run_here(BUILD / "bin/gridtune", "--version"),
        )


class WholeProduct(PipTest):
    @classmethod
    def setUpClass(cls):
        if not (BUILD / "bin/gridtune-worker").exists() or not compiled_like_a_wheel():
            raise unittest.SkipTest("this build has no objects for a wheel of the whole product")
        super().setUpClass()
        cls.install_from_git(CUDACXX=cached("CMAKE_CUDA_COMPILER"))
        version = cls.run_here(cached("CMAKE_CUDA_COMPILER"), "--version")
        cls.cuda = re.search(r"release (\d+)", version)[1]

    def gridtune(self, *arguments, **variables):
        return json.loads(self.run_here(self.command, "--json", *arguments, **variables))

    def tearDown(self):
        self.gridtune("stop")
        shutil.rmtree(self.folder / "home", ignore_errors=True)

    def empty_library(self, folder, stem):
        """Puts a library with no functions where one of NVIDIA's wheels would put its own."""
        library = self.package.parent / "nvidia" / folder / f"lib/{stem}.so.{self.cuda}"
        library.parent.mkdir(parents=True, exist_ok=True)
        compile_cpp("-shared", "-xc++", os.devnull, "-o", library)
        return library

    def test_holds_an_installation_and_the_notices_of_its_libraries(self):
        self.assertEqual(self.run_here(self.python, "-c", USE), "(4, 1, 1)\n")
        self.assertNotIn("gridtune/missing.txt", self.held)
        for name in (
            "_native.abi3.so",
            "bin/gridtune-worker",
            "libgridtune-calls.so",
            "include/gridtune/device.cuh",
            "lib/cmake/gridtune/gridtune-config.cmake",
            "lib/gridtune/plugins/matmul/matmul.toml",
            "lib/gridtune/python/sitecustomize.py",
        ):
            self.assertIn(f"gridtune/{name}", self.held)
        notices = {Path(name).name for name in self.held if "/licenses/third_party/" in name}
        self.assertLessEqual({"NOTICE.txt", "LGPL-3", "GPL-3", "libdw-dev.txt"}, notices)

    def test_needs_only_the_libraries_of_a_plain_linux(self):
        files = [*filter(Path.is_file, self.package.rglob("*")), self.command]
        binaries = [file for file in files if file.read_bytes().startswith(b"\x7fELF")]
        self.assertIn(self.package / "lib/gridtune/libgridtune-inject.so", binaries)
        for file in binaries:
            dynamic = self.run_here("readelf", "--dynamic", file, LC_ALL="C")
            needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
            self.assertEqual([name for name in needed if not PLAIN_LINUX.fullmatch(name)], [], file)
            self.assertNotRegex(dynamic, r"\((RUN|R)PATH\)", file)

    def test_its_daemon_and_worker_load_the_bundled_plugins(self):
        added = self.gridtune("plugin", "add", "--bundled")["plugins"]
        self.assertEqual(len(added), len(list(ROOT.glob("plugins/kernels/*/plugin.cu"))))
        daemon = Path(f"/proc/{self.gridtune('status')['pid']}/exe")
        self.assertEqual(daemon.readlink(), self.package / "bin/gridtuned")

    def test_the_commands_are_found_after_each_kind_of_install(self):
        self.pip("install", "--no-index", "--ignore-installed", "--prefix=a [prefix]", self.wheel)
        self.pip("install", "--no-index", "--target=target", self.wheel)
        link = self.folder / "link"
        link.symlink_to(self.command)
        for command, prefix in (
            (link, "venv"),
            (self.folder / "a [prefix]/bin/gridtune", "a [prefix]"),
            (self.folder / "target/bin/gridtune", "target"),
        ):
            self.assertIn(f"={self.folder / prefix}/", self.run_here(command, "run", "--env"))
        self.assertIn("gridtuned", self.run_here(self.command.with_name("gridtuned"), "--help"))

    def test_run_passes_on_the_signals_and_variables_that_it_was_given(self):
        show = ("run", "--", "sh", "-c", "grep ^Sig[IB] /proc/self/status; env")
        self.assertEqual(
            self.run_here(self.command, *show, LC_ALL="", LC_CTYPE="C"),
            self.run_here(self.package / "bin/gridtune", *show, LC_ALL="", LC_CTYPE="C"),
        )

    def test_run_serves_a_tuned_launch(self):
        serving = BUILD / "tests/serving"
        shutil.copy(serving / "bounds.ptx", self.folder)
        program = BUILD / "tests/bin/gridtune-opening-program"
        printed = self.run_here(
            *(
                self.command,
                "run",
                "--",
                program,
                "load bounds.ptx in_chunks",
                "launch 33 32 0 1050",
            ),
            LD_LIBRARY_PATH=str(serving),
            GRIDTUNE_TABLE=str(serving / "table"),
            CUDA_VISIBLE_DEVICES="0",
        )
        self.assertEqual(printed, "in_chunks 5 256\n")

    def test_record_surveys_a_program(self):
        report = self.gridtune("record", "--", BUILD / "tests/bin/gridtune-fake-program", "dense")
        self.assertEqual({row["kernel"] for row in report["kernels"]}, {"tiny", "late"})

    def test_nvrtc_gets_the_builtins_of_its_own_wheel(self):
        toolkit = Path(cached("CUDA_nvrtc_LIBRARY")).resolve()
        folder = self.package.parent / f"nvidia/cu{self.cuda}/lib"
        folder.mkdir(parents=True)
        self.addCleanup(shutil.rmtree, self.package.parent / "nvidia")
        (folder / f"libnvrtc.so.{self.cuda}").symlink_to(toolkit)
        builtins = min(toolkit.parent.glob(f"libnvrtc-builtins.so.{self.cuda}.*"))
        (folder / builtins.name).symlink_to(builtins)
        log = self.folder / "loader"
        self.gridtune("plugin", "add", "matmul", LD_DEBUG="libs", LD_DEBUG_OUTPUT=str(log))
        loaded = "".join(file.read_text() for file in self.folder.glob("loader.*"))
        self.assertIn(f"calling init: {folder / builtins.name}", loaded)

    def test_nvidias_wheels_are_found_in_both_layouts(self):
        inject = (
            "import ctypes, os; ctypes.CDLL('libcuda.so.1');"
            "ctypes.CDLL(os.environ['CUDA_INJECTION64_PATH']).InitializeInjection();"
            "print(open('/proc/self/maps').read())"
        )
        for nvrtc, cupti in ((f"cu{self.cuda}",) * 2, ("cuda_nvrtc", "cuda_cupti")):
            try:
                self.empty_library(nvrtc, "libnvrtc")
                ended = self.attempt(self.command, "plugin", "add", "matmul")
                self.assertIn(f"libnvrtc.so.{self.cuda} lacks nvrtc", ended.stderr)

                library = self.empty_library(cupti, "libcupti")
                ended = self.attempt(
                    *(self.command, "record", "--", self.python, "-c", inject),
                    LD_LIBRARY_PATH=str(BUILD / "tests/serving"),
                )
                self.assertIn(str(library), ended.stdout)
            finally:
                shutil.rmtree(self.package.parent / "nvidia")
                self.gridtune("stop")
