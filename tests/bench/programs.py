"""Runs the programs under test: the gridtune command line, and the referee."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from cases import BenchError, Case, Json, Launch, Timed, Verdict, triple

# Far above any healthy run, so that a hang costs one section and not the whole benchmark.
TIMEOUT_S = 120


@dataclass(frozen=True)
class Sweep:
    """One `gridtune tune`: its wall time, its results, and its complaint if it partly failed."""

    seconds: float
    results: list[Json]
    complaint: str = ""

    def by_case(self) -> dict[Case, Json]:
        return {Case(result["kernel"], triple(result["size"])): result for result in self.results}


class Gridtune:
    def __init__(self, build: Path, home: str) -> None:
        self.home = Path(home)
        self._program = build / "bin" / "gridtune"
        self._environment = {**os.environ, "GRIDTUNE_HOME": home}

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self._program, *arguments],
            env=self._environment,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_S,
            check=False,
        )

    def call(self, *arguments: str) -> str:
        done = self._run(*arguments)
        if done.returncode != 0:
            raise BenchError(
                f"gridtune {' '.join(arguments)}: {done.stderr or done.stdout}".strip()
            )
        return done.stdout

    def json(self, *arguments: str) -> Json:
        return dict(json.loads(self.call(*arguments, "--json")))

    def start_beside(self, *command: str | Path) -> subprocess.Popen[str]:
        """Another program, in this home and with it as its folder."""
        return subprocess.Popen(
            command, cwd=self.home, env=self._environment, stdout=subprocess.PIPE, text=True
        )

    def stop(self) -> None:
        """Stops the daemon and its workers, if they run."""
        self._run("stop")

    def tune(self, kernels: Sequence[str], cases: Sequence[Case] = ()) -> Sweep:
        """Tunes exactly `cases`, or else the kernels' own ranges."""
        sizes = dict.fromkeys(case.size_text for case in cases)
        options = [word for size in sizes for word in ("--size", size)]
        start = time.perf_counter()
        done = self._run("tune", *kernels, *options, "--json")
        seconds = time.perf_counter() - start
        complaint = (
            f"exit status {done.returncode}: {done.stderr.strip()}" if done.returncode else ""
        )
        results = json.loads(done.stdout or "{}").get("results")
        if not results:
            raise BenchError(f"gridtune tune gave no results: {complaint} {done.stdout}".strip())
        return Sweep(seconds, results, complaint)

    def query(self, cases: Sequence[Case]) -> dict[Case, Json]:
        def one(case: Case) -> Json:
            return self.json("query", case.kernel, "--size", case.size_text)

        with ThreadPoolExecutor(max_workers=8) as pool:
            return dict(zip(cases, pool.map(one, cases), strict=True))


class Programs:
    """Each use has its own processes, so that only one of them is ever on the GPU."""

    def __init__(self, build: Path) -> None:
        self.build = build

    @contextmanager
    def gridtune(self, plugin: str = "--bundled") -> Iterator[Gridtune]:
        """A fresh home with the plugins added, and no daemon running yet."""
        with tempfile.TemporaryDirectory(prefix="gridtune-", ignore_cleanup_errors=True) as home:
            gridtune = Gridtune(self.build, home)
            try:
                gridtune.call("plugin", "add", plugin)
                gridtune.stop()
                yield gridtune
            finally:
                gridtune.stop()

    def worker_start(self) -> float:
        """Seconds from starting a worker to its first answer about the GPU."""
        ours, theirs = socket.socketpair()
        command = ["sh", "-c", 'exec "$0" 3<&0', str(self.build / "bin" / "gridtune-worker")]
        start = time.perf_counter()
        with subprocess.Popen(command, stdin=theirs.fileno()), ours, ours.makefile() as replies:
            theirs.close()
            ours.sendall(b'{"command": "probe"}\n')
            reply = replies.readline()
            seconds = time.perf_counter() - start
        if "result" not in json.loads(reply or "{}"):
            raise BenchError(f"the worker did not start: {reply.strip()}")
        return seconds

    def _ask_referee(self, requests: Sequence[Json]) -> list[Json]:
        return _exchange(
            [str(self.build / "tests" / "bin" / "gridtune-referee")], requests, TIMEOUT_S
        )

    def device_name(self) -> str:
        return str(self._ask_referee([{"ask": "device"}])[0]["name"])

    def judge(self, picks: Mapping[Case, Mapping[str, Launch]], screening: str) -> list[Verdict]:
        requests = [
            {
                "ask": "verdict",
                **asdict(case),
                "screening": screening,
                "picks": {name: asdict(launch) for name, launch in launches.items()},
            }
            for case, launches in picks.items()
        ]
        return [
            Verdict(
                case,
                answer["candidates"],
                _timed(answer["best"]),
                {name: _timed(pick) for name, pick in answer["picks"].items()},
            )
            for case, answer in zip(picks, self._ask_referee(requests), strict=True)
        ]

    def kernel_tuner(self, cases: Sequence[Case], strategy: str, seed: int) -> list[Json]:
        """Searches the referee's space for each case, starting from empty compile caches."""
        spaces = self._ask_referee([{"ask": "space", **asdict(case)} for case in cases])
        requests = [
            {**asdict(case), **space, "strategy": strategy, "seed": seed}
            for case, space in zip(cases, spaces, strict=True)
        ]
        script = Path(__file__).with_name("kernel_tuner_search.py")
        with tempfile.TemporaryDirectory() as cache:
            caches = {"CUPY_CACHE_DIR": f"{cache}/cupy", "CUDA_CACHE_PATH": f"{cache}/cuda"}
            return _exchange(
                [sys.executable, str(script)], requests, TIMEOUT_S * len(cases), caches
            )


def _timed(value: Json) -> Timed:
    return Timed(Launch.from_json(value), value["time_ns"])


def _exchange(
    command: list[str],
    requests: Sequence[Json],
    timeout: float,
    environment: Mapping[str, str] | None = None,
) -> list[Json]:
    """Runs a program that answers each line of JSON with another."""
    done = subprocess.run(
        command,
        input="".join(json.dumps(request) + "\n" for request in requests),
        env={**os.environ, **(environment or {})},
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    if done.returncode != 0 or len(answers) != len(requests):
        raise BenchError(
            f"{Path(command[-1]).name} ended with status {done.returncode} after {len(answers)} "
            f"of {len(requests)} answers: {done.stderr.strip()}"
        )
    return answers
