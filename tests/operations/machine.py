"""A private gridtune home whose daemon runs the fake worker."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["GRIDTUNE_BUILD"])
GRIDTUNE = BUILD / "bin/gridtune"
RECORDING = SOURCE / "examples/hopper.json.gz"
WORKER_SETTING = f"worker = {json.dumps(str(BUILD / 'tests/bin/gridtune-fake-worker'))}\n"
ISOLATED = ("unshare", "--user", "--map-root-user", "--mount")

APPLICATION = [sys.executable, "-B", Path(__file__).with_name("application.py")]
# Python can load a library that was built with the sanitizers only if their runtime comes first.
if preload := os.environ.get("GRIDTUNE_PRELOAD"):
    APPLICATION[:0] = ["env", f"LD_PRELOAD={preload}", "ASAN_OPTIONS=detect_leaks=0"]


def program(name):
    return shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")


def needs(*names):
    return unittest.skipUnless(all(map(program, names)), f"needs {', '.join(names)}")


def can_isolate():
    probe = [*ISOLATED, "mount", "-t", "tmpfs", "none", "/run"]
    return subprocess.run(probe, capture_output=True, check=False).returncode == 0


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError("it never came about")
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def fake_plugin(*names, **fields):
    return json.dumps([{"name": name, **fields} for name in names])


class MachineTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="gridtune-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        self.home = self.folder / "home"
        self.home.mkdir()
        self.settings = self.home / "settings.toml"
        self.settings.write_text(WORKER_SETTING)
        self.environment = {
            **{k: v for k, v in os.environ.items() if not k.startswith(("CUDA_", "SLURM_"))},
            "GRIDTUNE_HOME": str(self.home),
            "GRIDTUNE_LIBRARY": str(BUILD / "lib/libgridtune.so"),
            "PYTHONPATH": str(SOURCE / "client/python"),
            "FAKE_GPU": f"GPU-{self.folder.name}".replace("_", "-"),
        }
        self.addCleanup(self.gridtune, "stop")

    def run_program(self, *command, status=0, stdin=None, **variables):
        done = subprocess.run(
            command,
            cwd=self.folder,
            env={**self.environment, **variables},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=240,
            check=False,
        )
        self.assertEqual(done.returncode, status, f"{command}\n{done.stdout}{done.stderr}")
        return done

    def gridtune(self, *arguments, **options):
        return self.run_program(GRIDTUNE, *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.gridtune("--json", *arguments, **options).stdout)

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def start(self, *command, **variables):
        """A server, which is ended with the test."""
        server = subprocess.Popen(
            command,
            env={**self.environment, **variables},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.addCleanup(server.wait)
        self.addCleanup(server.terminate)
        return server
