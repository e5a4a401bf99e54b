"""Times every path against memcpy and the peers. Prints tables, and writes JSON and a chart."""

from __future__ import annotations

import argparse
import html
import json
import os
import platform
import re
from pathlib import Path
from typing import Any

import report
from cases import sections
from library import Library
from one_thread import measure
from peers import versions
from two_threads import measure_threads


def processor() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else platform.machine()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    parser.add_argument("--rounds", type=int, default=9, help="at least 2 (default: 9)")
    parser.add_argument("--only", default="", help="a regular expression for rows, or 'threads'")
    parser.add_argument("--no-peers", action="store_true", help="time only Tilewright and memcpy")
    return parser.parse_args()


def show(title: str, text: str) -> None:
    print(f"\n### {title}\n\n{text}", flush=True)


def main() -> None:
    arguments = parse_arguments()
    library = Library(arguments.build.resolve())
    cpus = os.sched_getaffinity(0)
    results: dict[str, Any] = {"processor": processor(), "isa": library.isa, "cpus": len(cpus)}
    caption = f"{results['processor']}, {library.isa}."
    print(f"{caption} Time against memcpy: the median, and the middle half of the rounds.")

    # First, because a peer's thread pool would not survive the fork that this needs.
    if len(cpus) > 1 and re.search(arguments.only, "threads"):
        results["threads"] = measure_threads(library, arguments.rounds)
        show("Speed-up on two cores", report.threads_table(results["threads"]))

    # The peers load after this, so they too have one core.
    os.sched_setaffinity(0, {max(cpus)})
    os.environ["OMP_NUM_THREADS"] = "1"
    results["rows"] = []
    for title, cases in sections().items():
        rows = [
            measure(library, case, arguments.rounds, not arguments.no_peers)
            for case in cases
            if re.search(arguments.only, case.name)
        ]
        if rows:
            show(title, report.reused_table(rows))
        results["rows"] += rows
    if fresh := [row for row in results["rows"] if "fresh" in row]:
        show("Fresh outputs, against memcpy into fresh memory", report.fresh_table(fresh))
    results["peers"] = {} if arguments.no_peers else versions()

    folder = arguments.build / "bench"
    (folder / "results.json").write_text(json.dumps(results, indent=1) + "\n")
    (folder / "speed.svg").write_text(report.chart(fresh, html.escape(caption)), encoding="utf-8")
    print(f"\nPeers: {results['peers']}. Wrote results.json and speed.svg in {folder}.")


if __name__ == "__main__":
    main()
