#!/usr/bin/env python3
"""Compares gridtune with Kernel Tuner, the occupancy API and 256 threads, on the first GPU."""

import argparse
import signal
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import kernel_tuner_search
import report
from cases import AXES, BenchError
from programs import Programs
from sections import SECTIONS, Findings, Settings


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--build", type=Path, default=Path("build"), help="holds bin/, plugins/ and tests/bin/")
    add("--output", type=Path, default=Path("build/bench"), help="for bench.md and bench.json")
    add("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS), help="sections to run")
    add("--skip", nargs="+", choices=SECTIONS, default=[], help="sections to leave out")
    add("--kernels", nargs="+", choices=AXES, default=list(AXES), help="for gridtune's own rows")
    add(
        "--compare",
        nargs="+",
        choices=kernel_tuner_search.KERNELS,
        default=["dot", "saxpy"],
        help="kernels to compare with Kernel Tuner",
    )
    add("--random-sizes", type=positive, default=20, help="for each kernel")
    add("--repeats", type=positive, default=10, help="sweeps after the first")
    add("--seed", type=positive, default=1, help="of the random sizes and the genetic algorithm")
    return parser.parse_args()


def run_sections(
    names: Sequence[str], programs: Programs, settings: Settings, output: Path
) -> dict[str, Findings]:
    device = programs.device_name()
    output.mkdir(parents=True, exist_ok=True)
    findings: dict[str, Findings] = {}
    for name in names:
        found = findings[name] = Findings()
        start = time.perf_counter()
        try:
            SECTIONS[name].run(programs, settings, found)
        except Exception as error:  # whatever it is, the other sections are still worth having
            found.error = f"{type(error).__name__}: {error}"
        found.seconds = time.perf_counter() - start
        report.write(output, device, settings, findings)
        print(f"{name}: {found.error or 'done'} ({found.seconds:.0f} s)", file=sys.stderr)
    print(report.markdown(device, findings), end="")
    return findings


def interrupt(number: int, _: object) -> None:
    raise BenchError(f"ended by {signal.Signals(number).name}")


def main() -> int:
    signal.signal(signal.SIGTERM, interrupt)  # so that the section in hand is still reported
    options = parse_arguments()
    settings = Settings(
        options.kernels, options.compare, options.random_sizes, options.repeats, options.seed
    )
    names = [name for name in options.only if name not in options.skip]
    try:
        findings = run_sections(names, Programs(options.build.resolve()), settings, options.output)
    except (BenchError, OSError) as error:
        print(f"The benchmark cannot run: {error}", file=sys.stderr)
        return 1
    return 1 if any(found.error for found in findings.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
