"""The Debian package, unpacked and not installed."""

import os
import shutil
import unittest
from pathlib import Path

from installation import BUILD, NVCC, SOURCE, ScratchTest, manifest_kept, run


@unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "needs dpkg-dev")
class Deb(ScratchTest):
    package: Path
    usr: Path

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        with manifest_kept():
            run(os.environ["CPACK"], "-B", cls.scratch, cwd=BUILD)
        (cls.package,) = cls.scratch.glob("gridtune_*.deb")
        run("dpkg-deb", "--extract", cls.package, cls.scratch / "root")
        cls.usr = cls.scratch / "root/usr"

    def test_files_are_where_debian_looks_for_them(self) -> None:
        lib = os.environ["LIBDIR"]
        for name in (
            "bin/gridtune",
            "bin/gridtuned",
            "include/gridtune/gridtune.h",
            "include/gridtune/plugin.hpp",
            f"{lib}/libgridtune.so.0",
            f"{lib}/libgridtune.a",
            f"{lib}/cmake/gridtune/gridtune-config.cmake",
            f"{lib}/pkgconfig/gridtune.pc",
            "lib/systemd/system/gridtuned.service",
            "lib/systemd/user/gridtuned.service",
            "lib/sysusers.d/gridtune.conf",
            "share/bash-completion/completions/gridtune",
            "share/doc/gridtune/copyright",
            "share/man/man1/gridtune.1.gz",
            "share/man/man1/gridtuned.1.gz",
            "share/zsh/vendor-completions/_gridtune",
        ):
            self.assertTrue((self.usr / name).is_file(), name)

    def test_it_depends_on_what_it_links_and_on_no_driver(self) -> None:
        depends = run("dpkg-deb", "--field", self.package, "Depends")
        for name in ("libc6", "libstdc++6", "libsqlite3-0 (>= 3.37)", "libfmt", "zlib1g"):
            self.assertIn(name, depends)
        for name in ("liblz4-1", "libzstd1") if NVCC else ():
            self.assertIn(name, depends)
        self.assertNotRegex(depends, "nvidia|cuda|cupti|boost")

    def test_it_registers_the_library(self) -> None:
        self.assertIn("libgridtune 0 gridtune", run("dpkg-deb", "--info", self.package, "shlibs"))
        self.assertIn("ldconfig", run("dpkg-deb", "--info", self.package, "postinst"))

    @unittest.skipUnless(NVCC, "built without CUDA")
    def test_the_stripped_programs_find_the_bundled_plugins(self) -> None:
        gridtune = self.usr / "bin/gridtune"
        self.addCleanup(run, gridtune, "stop")
        run(gridtune, "plugin", "add", "--bundled")
        listing = run(gridtune, "plugin", "list")
        for plugin in SOURCE.glob("plugins/kernels/*/plugin.cu"):
            self.assertIn(plugin.parent.name, listing)
