"""Points the tests at the package's source and at the build in GRIDTUNE_BUILD. Import it first."""

import importlib.util
import os
import subprocess
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("GRIDTUNE_BUILD", ROOT / "build")).resolve()
PACKAGE = BUILD / "python"

for name in [name for name in os.environ if name.startswith("GRIDTUNE_")]:
    del os.environ[name]
os.environ["GRIDTUNE_LIBRARY"] = str(BUILD / "lib/libgridtune.so")
sys.path.insert(0, str(PACKAGE))


def run(*command, **options):
    """Returns what the command printed, which is the message if it fails."""
    ended = subprocess.run(command, capture_output=True, text=True, **options)
    if ended.returncode != 0:
        raise AssertionError(f"{command}: status {ended.returncode}\n{ended.stdout}{ended.stderr}")
    return ended.stdout


def require_gpu_and(framework):
    # In a process of its own, since other tests load a fake driver into this one.
    has_gpu = "import ctypes; raise SystemExit(ctypes.CDLL('libcuda.so.1').cuInit(0) != 0)"
    if subprocess.run([sys.executable, "-c", has_gpu], capture_output=True).returncode != 0:
        raise unittest.SkipTest("there is no GPU")
    if importlib.util.find_spec(framework) is None:
        raise unittest.SkipTest(f"{framework} is not installed")


def compile_cpp(*arguments):
    run(os.environ.get("CXX", "c++"), "-std=c++20", f"-I{ROOT}/client/include", *arguments)
