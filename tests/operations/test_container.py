"""The container recipe, in mount namespaces: the daemon's folder read-only, and nothing else."""

import sqlite3
import unittest
from contextlib import closing

from machine import (
    APPLICATION,
    BUILD,
    GRIDTUNE,
    ISOLATED,
    MachineTest,
    can_isolate,
    eventually,
    fake_plugin,
)

# Each gets an empty /run and /var/lib, and "$0" as the daemon's folder.
MOUNTS = """set -e
mount -t tmpfs none /run && mount -t tmpfs none /var/lib
mkdir /var/lib/gridtune && mount --bind "$0" /var/lib/gridtune
"""
HOST = MOUNTS + 'exec "$1" --system'
CONTAINER = MOUNTS + 'mount -o remount,bind,ro /var/lib/gridtune && exec "$@"'


@unittest.skipUnless(can_isolate(), "needs user namespaces")
class Container(MachineTest):
    def inside(self, *command, **options):
        variables = {"GRIDTUNE_HOME": "", "XDG_STATE_HOME": str(self.folder / "nothing")}
        return self.run_program(
            *ISOLATED, "sh", "-c", CONTAINER, self.home, *command, **variables, **options
        )

    def test_root_inside_is_served_and_heard_but_cannot_load_code(self):
        plugin = self.write("fake.so", fake_plugin("dot"))
        self.gridtune("tune", plugin, "--size", "2^20")
        self.gridtune("stop")
        self.start(
            *ISOLATED, "sh", "-c", HOST, self.home, BUILD / "bin/gridtuned", GRIDTUNE_HOME=""
        )
        eventually((self.home / "demand").exists)

        self.assertEqual(self.inside(*APPLICATION, "dot", str(1 << 20)).stdout, "tuned\n")
        refusal = self.inside(GRIDTUNE, "--system", "plugin", "add", plugin, status=1)
        self.assertIn("no machine-wide daemon listens", refusal.stderr)
        self.assertIn("Read-only", self.inside("rm", "/var/lib/gridtune/table", status=1).stderr)
        self.assertEqual(
            [file.name for file in self.home.iterdir() if file.is_socket()], ["demand"]
        )

        with closing(sqlite3.connect(self.home / "gridtune.db")) as database:
            heard = eventually(lambda: database.execute("SELECT kernel FROM demand").fetchall())
        self.assertEqual(heard, [("dot",)])
