"""A private home whose daemon runs the fake worker."""

import json
import os
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

from built import BUILD

import gridtune

# As in tests/support/fake_plugin.cpp. At LARGE, 64 blocks of 128 threads are fastest there.
DEVICE = gridtune.Device("Fake GPU", 9, 0, 16, 227 << 10)
SMALL, LARGE = 1 << 16, 1 << 20


class FakeGpu(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="gridtune-")
        self.addCleanup(folder.cleanup)
        self.home = Path(folder.name)
        environment = mock.patch.dict(os.environ, GRIDTUNE_HOME=folder.name)
        environment.start()
        self.addCleanup(environment.stop)
        # With either set, the CLI would ask the real driver which GPU is meant.
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        os.environ.pop("CUDA_DEVICE_ORDER", None)
        worker = json.dumps(str(BUILD / "tests/bin/gridtune-fake-worker"))
        (self.home / "settings.toml").write_text(f"worker = {worker}\n")
        self.daemon = gridtune.Daemon(BUILD / "bin/gridtune", home=self.home)
        self.addCleanup(self.daemon.stop)

    def plugin(self, name="k", **behaviour):
        path = self.home / "fake.so"
        path.write_text(json.dumps([{"name": name, **behaviour}]))
        return path

    def eventually(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline, "the condition never held")
            os.sched_yield()
