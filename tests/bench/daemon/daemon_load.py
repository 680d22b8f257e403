"""The daemon under a crowd of clients, and with many kernels. It needs no GPU.

    cmake --build build --target gridtune_cli gridtuned gridtune_fake_worker
    python3 tests/bench/daemon/daemon_load.py build

The status is 1 if a target is missed.
"""

import argparse
import contextlib
import gzip
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

RECORDING = Path(__file__).parents[2] / "fixtures/format_1/recording.json.gz"
CONNECTIONS = 500
MAX_STATUS_MS = 50
MAX_MEMORY_MB = 100
KERNEL_COUNTS = (1_000, 10_000)
# Ten times the data may take this many times as long: indexes add a logarithm, and timing is noisy.
MAX_GROWTH = 13


class Client:
    def __init__(self, home: Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(home / "socket"))
        self.lines = self.socket.makefile("rb")

    def send(self, command: str, **arguments: Any) -> None:
        request = {"protocol": 1, "command": command, "arguments": arguments}
        self.socket.sendall(json.dumps(request).encode() + b"\n")

    def receive(self) -> Any:
        reply = json.loads(self.lines.readline())
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return reply["result"]

    def close(self) -> None:
        self.lines.close()
        self.socket.close()


class Daemon:
    """A private daemon with the fake worker."""

    def __init__(self, build: Path, home: Path) -> None:
        self.build = build
        self.home = home
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith("CUDA_")
        } | {"GRIDTUNE_HOME": str(home), "FAKE_GPU": f"GPU-{home.name}"}
        worker = build / "tests/bin/gridtune-fake-worker"
        (home / "settings.toml").write_text(f"worker = {json.dumps(str(worker))}\n")

    def start(self, *words: str | Path) -> subprocess.Popen[bytes]:
        command = [self.build / "bin/gridtune", *words]
        return subprocess.Popen(command, env=self.environment, stdout=subprocess.DEVNULL)

    def run(self, *words: str | Path) -> None:
        if self.start(*words).wait() != 0:
            raise RuntimeError(f"gridtune {words} failed")

    def ask(self, command: str, **arguments: Any) -> Any:
        with contextlib.closing(Client(self.home)) as client:
            client.send(command, **arguments)
            return client.receive()

    def add(self, plugin: str, kernels: list[str]) -> None:
        path = self.home / f"{plugin}.so"
        path.write_text(json.dumps([{"name": name} for name in kernels]))
        self.run("plugin", "add", path)

    def process_file(self, name: str) -> str:
        return Path(f"/proc/{self.ask('status')['pid']}/{name}").read_text()

    def memory_mb(self, field: str) -> float:
        return int(re.findall(rf"{field}:\s*(\d+)", self.process_file("status"))[0]) * 1024 / 1e6

    def peak_mb(self) -> float:
        return self.memory_mb("VmHWM")

    def cpu_seconds(self) -> float:
        user, system = self.process_file("stat").rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def private_daemon(build: Path) -> Iterator[Daemon]:
    with tempfile.TemporaryDirectory() as home:
        daemon = Daemon(build, Path(home))
        try:
            yield daemon
        finally:
            daemon.run("stop")


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def spread(times: list[float]) -> str:
    p99 = statistics.quantiles(times, n=100, method="inclusive")[-1]
    return f"median {statistics.median(times):.2f} ms, p99 {p99:.1f} ms, worst {max(times):.1f} ms"


def crowd(daemon: Daemon) -> list[str]:
    """Returns the targets that were missed."""
    for plugin in range(40):
        daemon.add(f"p{plugin}", [f"k{plugin}_{kernel}" for kernel in range(5)])
    daemon.ask("tune", detach=True, sizes=[{"size": [1 << n, 1, 1]} for n in range(10, 26)])

    # It never reads its replies, and never ends its last request.
    stalled = Client(daemon.home)
    for _ in range(20):
        stalled.send("list")
    stalled.socket.sendall(b'{"protocol": 1, "comm')
    others = [Client(daemon.home) for _ in range(CONNECTIONS - 1)]

    def all_ask() -> None:
        for client in others:
            client.send("status")
        for client in others:
            client.receive()

    on_socket, by_command, at_once = [], [], []
    for sample in range(1000):
        busy = others[sample % len(others)]
        busy.send("jobs")
        on_socket.append(milliseconds(lambda: daemon.ask("status")))
        by_command.append(milliseconds(lambda: daemon.run("status")))
        busy.receive()
        if sample % 100 == 0:
            at_once.append(milliseconds(all_ask))
    status = daemon.ask("status")
    if [job["state"] for job in status["jobs"]] != ["running"] or status["winners"] == 0:
        raise RuntimeError("the sweep did not run throughout")

    memory = daemon.peak_mb()
    print(f"{CONNECTIONS} connections, one stalled; {status['winners']} sizes tuned meanwhile")
    print(f"  status on a new connection   {spread(on_socket)}")
    print(f"  gridtune status              {spread(by_command)}")
    print(f"  {len(others)} status requests at once  {spread(at_once)}")
    print(f"  the daemon's peak memory     {memory:.0f} MB")
    for client in [stalled, *others]:
        client.close()
    slow = max(on_socket + by_command) >= MAX_STATUS_MS
    return ["status"] * slow + ["memory"] * (memory >= MAX_MEMORY_MB)


def write_recording(path: Path, names: list[str]) -> None:
    """The fixture's kernel under each name, with two sizes of three candidates."""
    recording = json.loads(gzip.decompress(RECORDING.read_bytes()))
    kernel = recording["kernels"][0]
    kernel["spec"]["contract"]["axes"][0]["grid_stride"] = False
    for size in kernel["sizes"]:
        size["rows"] = [row for row in size["rows"] if row[1] == "exact"]
    recording["kernels"] = [kernel | {"spec": kernel["spec"] | {"name": name}} for name in names]
    path.write_text(json.dumps(recording))


def fill(daemon: Daemon, count: int) -> None:
    """Registers that many kernels, and gives each two winners."""
    for first in range(0, count, 250):
        names = [f"kernel{number}" for number in range(first, first + 250)]
        daemon.add(f"p{first}", names)
        write_recording(daemon.home / "lab.json", names)
        daemon.run("replay", daemon.home / "lab.json")
    if daemon.ask("status")["winners"] != 2 * count:
        raise RuntimeError("the kernels were not all tuned")


def time_each(daemon: Daemon) -> dict[str, float]:
    query = ("query", "kernel777", "--size", "2^20", "--device", "replay:lab")
    daemon.add("spare", ["spare"])
    times = {
        # Its reply waits for a new table.
        "publish a change": milliseconds(lambda: daemon.ask("plugin_remove", name="spare")),
        "gridtune list": milliseconds(lambda: daemon.run("list")),
        "gridtune query": milliseconds(lambda: daemon.run(*query)),
        "gridtune status": milliseconds(lambda: daemon.run("status")),
    }
    daemon.run("stop")
    return times | {"start, publishing all": milliseconds(lambda: daemon.run("jobs"))}


def growth(small: Daemon, large: Daemon) -> list[str]:
    """Returns the targets that were missed."""
    for daemon, count in zip((small, large), KERNEL_COUNTS, strict=True):
        fill(daemon, count)
    # In turns, so that whatever else the machine does slows both.
    rounds = [(time_each(small), time_each(large)) for _ in range(7)]
    print(f"{'median of 7':24}{KERNEL_COUNTS[0]:>8} kernels{KERNEL_COUNTS[1]:>8} kernels  growth")
    missed = []
    for name in rounds[0][0]:
        few, many = (statistics.median(pair[side][name] for pair in rounds) for side in (0, 1))
        print(f"  {name:22}{few:13.1f} ms{many:13.1f} ms{many / few:7.1f}x")
        if many / few > MAX_GROWTH:
            missed.append(name)
    small.run("list")
    large.run("list")
    print(f"  {'peak memory':22}{small.peak_mb():13.0f} MB{large.peak_mb():13.0f} MB")
    return missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("build", type=Path, help="an optimised build folder")
    build = parser.parse_args().build.resolve()
    with private_daemon(build) as daemon:
        missed = crowd(daemon)
    with private_daemon(build) as small, private_daemon(build) as large:
        missed += growth(small, large)
    if missed:
        sys.exit(f"missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
