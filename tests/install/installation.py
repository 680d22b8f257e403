"""The build under test, installed to a temporary prefix that is then moved."""

import fcntl
import os
import subprocess
import tempfile
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
CONSUMER = SOURCE / "tests/install/consumer"
BUILD = Path(os.environ["GRIDTUNE_BUILD"])
CMAKE = os.environ["CMAKE"]
NVCC = os.environ.get("GRIDTUNE_NVCC", "")

# What the consumer's programs print: the default launch for 1000 elements.
DEFAULT_LAUNCH = "<<<4, 256>>>\n"


def run(*command: str | Path, cwd: Path | None = None, **variables: str | Path) -> str:
    """The standard output of a command that has to succeed."""
    environment = {**os.environ, "LC_ALL": "C", **variables}
    done = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise AssertionError(f"{command} exited with {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def dynamic_entries(file: Path, tag: str) -> list[str]:
    lines = run("readelf", "--dynamic", file).splitlines()
    return [line.split("[")[1].rstrip("]") for line in lines if f"({tag})" in line]


@contextmanager
def manifest_kept() -> Iterator[None]:
    """Installing overwrites the list of files by which a real installation is removed."""
    manifest = BUILD / "install_manifest.txt"
    kept = manifest.with_suffix(".kept")
    with (BUILD / "cmake_install.cmake").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if manifest.exists():
            manifest.rename(kept)
        try:
            yield
        finally:
            manifest.unlink(missing_ok=True)
            if kept.exists():
                kept.rename(manifest)


class ScratchTest(unittest.TestCase):
    scratch: Path

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory(prefix="gridtune-")
        cls.addClassCleanup(folder.cleanup)
        cls.scratch = Path(folder.name).resolve()
        os.environ["GRIDTUNE_HOME"] = str(cls.scratch / "home")


class InstalledTest(ScratchTest):
    prefix: Path
    bin: Path
    lib: Path

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        first = cls.scratch / "first"
        with manifest_kept():
            run(CMAKE, "--install", BUILD, "--prefix", first)
        cls.prefix = first.rename(cls.scratch / "moved prefix")
        cls.bin = cls.prefix / os.environ["BINDIR"]
        cls.lib = cls.prefix / os.environ["LIBDIR"]
