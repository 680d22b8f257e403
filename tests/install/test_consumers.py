"""Outside projects that build against the installed package."""

import os
import shlex
import shutil
import unittest
from pathlib import Path

from installation import (
    CMAKE,
    CONSUMER,
    DEFAULT_LAUNCH,
    NVCC,
    SOURCE,
    InstalledTest,
    dynamic_entries,
    run,
)


class Consumers(InstalledTest):
    def build(self, project: Path, *options: str) -> Path:
        copy = shutil.copytree(
            project, self.scratch / self.id(), ignore=shutil.ignore_patterns("build")
        )
        build = copy / "build"
        run(CMAKE, "-S", copy, "-B", build, f"-DCMAKE_PREFIX_PATH={self.prefix}", *options)
        run(CMAKE, "--build", build)
        return build

    def compile_c(self, name: str, *flags: str) -> Path:
        program = self.scratch / name
        run(os.environ["CC"], CONSUMER / "main.c", "-o", program, *flags)
        return program

    def pkg_config(self, *options: str) -> list[str]:
        command = ("pkg-config", *options, "--cflags", "--libs", "gridtune")
        return shlex.split(run(*command, PKG_CONFIG_PATH=self.lib / "pkgconfig"))

    def test_a_project_in_c_alone_links_either_library(self) -> None:
        build = self.build(CONSUMER)
        self.assertEqual(run(build / "c_gridtune"), DEFAULT_LAUNCH)
        self.assertEqual(run(build / "c_gridtune_static"), DEFAULT_LAUNCH)

    def test_a_project_in_cxx17_links_either_library(self) -> None:
        toolkit = [f"-DCUDAToolkit_ROOT={Path(NVCC).parents[1]}"] if NVCC else []
        build = self.build(CONSUMER, "-DWITH_CXX=ON", *toolkit)
        self.assertEqual(run(build / "cxx_gridtune"), DEFAULT_LAUNCH)
        self.assertEqual(run(build / "cxx_gridtune_static"), DEFAULT_LAUNCH)
        self.assertEqual((build / "typed_launch").exists(), bool(NVCC))

    def test_the_package_is_found_through_a_link_to_its_folder(self) -> None:
        link = self.scratch / "linked"
        link.symlink_to(self.lib)
        build = self.build(CONSUMER, f"-Dgridtune_DIR={link}/cmake/gridtune")
        self.assertEqual(run(build / "c_gridtune"), DEFAULT_LAUNCH)

    def test_another_version_is_refused(self) -> None:
        with self.assertRaisesRegex(AssertionError, 'requested version "99"'):
            self.build(CONSUMER, "-DWANTED_VERSION=99")

    def test_pkg_config_links_the_shared_library(self) -> None:
        program = self.compile_c("shared", *self.pkg_config())
        self.assertIn("libgridtune.so.0", dynamic_entries(program, "NEEDED"))
        self.assertEqual(run(program, LD_LIBRARY_PATH=self.lib), DEFAULT_LAUNCH)

    def test_pkg_config_links_the_static_library(self) -> None:
        flags = ("-l:libgridtune.a", "-Wl,--as-needed", *self.pkg_config("--static"))
        program = self.compile_c("static", *flags)
        self.assertNotIn("libgridtune.so.0", dynamic_entries(program, "NEEDED"))
        self.assertEqual(run(program), DEFAULT_LAUNCH)

    @unittest.skipUnless(NVCC, "built without CUDA")
    def test_the_guides_project_builds_and_its_plugin_is_accepted(self) -> None:
        build = self.build(SOURCE / "examples/own_kernel", f"-DCMAKE_CUDA_COMPILER={NVCC}")
        self.assertIn(str(self.lib), dynamic_entries(build / "count_above", "RUNPATH")[0])

        gridtune = self.bin / "gridtune"
        self.addCleanup(run, gridtune, "stop")
        run(gridtune, "plugin", "add", build / "count_above_plugin.so")
        self.assertIn("default", run(gridtune, "query", "count_above", "--size", "3e6"))
