"""Backups and a full disk, which is a small tmpfs in a mount namespace."""

import unittest

from machine import GRIDTUNE, ISOLATED, MachineTest, can_isolate, fake_plugin

# The daemon's folder and the temporary folders are on the disk that `fill` fills.
SMALL_DISK = """set -e
gridtune() { "$0" "$@"; }
fill() { cat /dev/zero >>disk/filler || true; }
mkdir disk && mount -t tmpfs -o size=4m,mode=700 none disk
cp home/settings.toml disk
export GRIDTUNE_HOME=$PWD/disk TMPDIR=$PWD/disk SQLITE_TMPDIR=$PWD/disk
trap 'gridtune stop' EXIT
gridtune tune fake.so --size 2^20
"""


@unittest.skipUnless(can_isolate(), "needs user namespaces")
class FullDisk(MachineTest):
    def on_small_disk(self, script, **options):
        self.write("fake.so", fake_plugin("dot"))
        return self.run_program(*ISOLATED, "sh", "-c", SMALL_DISK + script, GRIDTUNE, **options)

    def assert_restores(self):
        restored = self.json("restore", "backup")
        self.assertEqual((restored["winners"], restored["lacking"]), (1, []))

    def test_a_running_daemon_backs_up_to_another_disk(self):
        self.on_small_disk("fill; gridtune backup backup")
        self.assert_restores()

    def test_a_daemon_starts_to_back_up_to_another_disk(self):
        self.on_small_disk("gridtune stop; fill; gridtune backup backup")
        self.assert_restores()

    def test_a_backup_to_the_full_disk_names_its_file_and_keeps_the_old_one(self):
        done = self.on_small_disk(
            "gridtune backup disk/b; fill; ! gridtune backup disk/b; cp disk/b backup"
        )
        self.assertIn("disk/b: No space left on device", done.stderr)
        self.assert_restores()
