"""Writes the findings so far as bench.md and bench.json."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from sections import SECTIONS, Findings, Settings
from targets import Row


def all_rows(findings: Mapping[str, Findings]) -> list[Row]:
    """Every target, measured or not, and then the rows that only inform."""
    rows = {row.what: row for section in SECTIONS.values() for row in section.targets}
    rows.update((row.what, row) for found in findings.values() for row in found.rows)
    return list(rows.values())


def markdown(device: str, findings: Mapping[str, Findings]) -> str:
    verdicts = {True: "met", False: "**missed**", None: ""}
    lines = [f"# Benchmark on {device}", "", "| What | Target | Measured | |", "|---|---|---|---|"]
    lines += [
        f"| {row.what} | {row.target} | {row.measured} | {verdicts[row.met]} |"
        for row in all_rows(findings)
    ]
    times = ", ".join(f"{name} {found.seconds:.0f} s" for name, found in findings.items())
    lines += ["", f"Sections: {times}."]
    for name, found in findings.items():
        if found.error:
            lines += ["", f"Section `{name}` failed:", "", "```", found.error, "```"]
    return "\n".join(lines) + "\n"


def write(folder: Path, device: str, settings: Settings, findings: Mapping[str, Findings]) -> None:
    document = {
        "device": device,
        "settings": settings,
        "rows": all_rows(findings),
        "sections": findings,
    }
    files = {
        "bench.json": json.dumps(document, default=asdict),
        "bench.md": markdown(device, findings),
    }
    for name, text in files.items():
        draft = folder / f"{name}.new"
        draft.write_text(text, encoding="utf-8")
        draft.replace(folder / name)
