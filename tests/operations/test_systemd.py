"""The units, and the daemon's side of Type=notify."""

import re
import socket

from machine import BUILD, SOURCE, MachineTest, needs

UNITS = SOURCE / "packaging/systemd"


@needs("systemd-analyze", "systemd-sysusers")
class Systemd(MachineTest):
    def installed(self, kind):
        """systemd looks for programs in /usr/bin and the like, where this build is not."""
        text = (UNITS / kind / "gridtuned.service").read_text()
        return self.write(
            "gridtuned.service", re.sub(r"(?m)^(Exec\w+=-?)(?=gridtune)", rf"\1{BUILD}/bin/", text)
        )

    def test_both_units_verify_without_a_warning(self):
        for kind in ("system", "user"):
            with self.subTest(kind):
                command = ("systemd-analyze", "verify", f"--{kind}", "--man=no")
                done = self.run_program(
                    *command, self.installed(kind), XDG_RUNTIME_DIR=str(self.folder)
                )
                self.assertNotIn("gridtuned.service", done.stdout + done.stderr)

    def test_a_worker_that_runs_out_of_memory_stops_neither_unit(self):
        for kind in ("system", "user"):
            self.assertIn("OOMPolicy=continue", self.installed(kind).read_text().splitlines())

    def test_the_system_unit_is_rated_as_hardened(self):
        command = ("systemd-analyze", "security", "--offline=true", "--threshold=40")
        self.run_program(*command, self.installed("system"))

    def test_its_user_can_be_made(self):
        (self.folder / "etc").mkdir()
        command = ("systemd-sysusers", "--dry-run", f"--root={self.folder}")
        self.assertIn("gridtune", self.run_program(*command, UNITS / "gridtune.conf").stderr)

    def test_the_daemon_says_when_it_is_ready(self):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.bind(str(self.folder / "notify"))
            manager.settimeout(120)
            self.start(BUILD / "bin/gridtuned", "--system", NOTIFY_SOCKET=manager.getsockname())
            self.assertEqual(manager.recv(100), b"READY=1")
        self.assertTrue(self.json("--system", "status")["running"])
