"""What syncing each commit costs a sweep, and a backup of a plugin of over 10^9 bytes. No GPU.

    cmake --build build --target gridtune_cli gridtuned gridtune_fake_worker
    python3 tests/bench/daemon/storage_cost.py build

Set TMPDIR to a folder on the disk that is to be measured. It needs 5 GB.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

SIZES = 200
RUNS = 7
PLUGIN_BYTES = 1_010_000_000


class Home:
    def __init__(self, build: Path, folder: Path) -> None:
        self.program = build / "bin/gridtune"
        self.folder = folder
        folder.mkdir()
        worker = json.dumps(str(build / "tests/bin/gridtune-fake-worker"))
        (folder / "settings.toml").write_text(f'worker = {worker}\nlaunch_timeout = "5m"\n')

    def run(self, *words: str | Path) -> tuple[float, Any]:
        """The seconds that a command takes, and its JSON."""
        variables = {k: v for k, v in os.environ.items() if not k.startswith("CUDA_")}
        variables |= {"GRIDTUNE_HOME": str(self.folder), "FAKE_GPU": f"GPU-{os.getpid()}"}
        start = time.monotonic()
        reply = subprocess.check_output([self.program, "--json", *words], env=variables)
        return time.monotonic() - start, json.loads(reply)

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.run('status')[1]['pid']}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1000


def sweep(home: Home, scratch: Path) -> None:
    """The fake worker's launches take no time, so storing results has its largest share."""
    plugin = scratch / "small.so"
    plugin.write_text(json.dumps([{"name": "small"}]))
    home.run("plugin", "add", plugin)
    sizes = [f"--size={(number + 1) << 16}" for number in range(SIZES)]
    each = [home.run("tune", "small", *sizes)[0] / SIZES * 1000 for _ in range(RUNS)]
    print(
        f"a sweep of {SIZES} sizes: {statistics.median(each):.2f} ms a size "
        f"({min(each):.2f} to {max(each):.2f} in {RUNS} runs)"
    )


def large_plugin(home: Home, scratch: Path) -> None:
    plugin = scratch / "large.so"
    with plugin.open("w") as file:
        file.write(json.dumps([{"name": "large"}]))
        for _ in range(PLUGIN_BYTES // 10**6):
            file.write(" " * 10**6)
    home.run("plugin", "add", plugin)
    plugin.unlink()
    for command in ("backup", "restore"):
        seconds, report = home.run(command, scratch / "backup")
        print(
            f"{command} of {report['bytes']:,} bytes: {seconds:.1f} s, "
            f"with the daemon at {home.peak_megabytes():.0f} MB at most"
        )
        home.run("plugin", "remove", "large")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--only", choices=["sweep", "large_plugin"])
    arguments = parser.parse_args()
    for measure in (sweep, large_plugin):
        if arguments.only in (None, measure.__name__):
            with tempfile.TemporaryDirectory(prefix="gridtune-") as scratch:
                home = Home(arguments.build.resolve(), Path(scratch) / "home")
                try:
                    measure(home, Path(scratch))
                finally:
                    home.run("stop")


if __name__ == "__main__":
    main()
