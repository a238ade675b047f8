#!/usr/bin/env python3
"""Turns a folder written by benchmarks/measure.sh into a Markdown table, a CSV file and the README's chart.

A problem's speed is its peer's time over gemmsmith's, so above 1 gemmsmith is ahead. Problems with no speed (failed,
skipped, or without a peer) are left out of the means, and are counted; the CSV file lists them.
"""

import argparse
import csv
import math
import statistics
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from summarising.chart import chart
from summarising.suites import Kind, Suite, devices_of, read_folder


class Beside(NamedTuple):
    """Another run of the suites, to set beside the first."""

    name: str
    suites: Mapping[Kind, Suite]


def figure(value: float | None) -> str:
    """Three significant digits, and more only before the point."""
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}" if value else ""


def table(left: Sequence[str], right: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The titles of the columns of text, then of those of numbers."""
    rule = ["---"] * len(left) + ["--:"] * len(right)
    lines = ([cell.replace("|", "\\|") for cell in row] for row in ([*left, *right], rule, *rows))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def summary_table(suites: Sequence[Suite], beside: Beside) -> str:
    def figures(suite: Suite | None, *picks: Callable[[list[float]], float]) -> list[str]:
        return [suite.show(pick(suite.speeds)) if suite and suite.speeds else "-" for pick in picks]

    def row(suite: Suite) -> list[str]:
        timed, total = len(suite.speeds), len(suite.problems)
        count = (str(total) if timed == total else f"{timed} of {total}") + ("" if suite.complete else ", cut short")
        cells = [suite.kind.name, suite.kind.peer, count, *figures(suite, statistics.geometric_mean, min, max)]
        return (
            cells + figures(beside.suites.get(suite.kind), statistics.geometric_mean, min) if beside.suites else cells
        )

    titles = ["Problems", "Geometric mean", "Minimum", "Maximum"]
    titles += [f"{beside.name.capitalize()} mean", "Minimum"] if beside.suites else []
    return table(["Suite", "Against"], titles, map(row, suites))


def write_rows(path: Path, suites: Sequence[Suite], beside: Beside) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        out = csv.writer(file, lineterminator="\n")
        titles = ["time_us", "tflops", "gb_per_s", "peer_us", "speed", "speed_over_gemm", f"{beside.name}_speed"]
        out.writerow(["suite", "problem", "status", *titles])
        for suite in suites:
            other = beside.suites.get(suite.kind)
            others = {each.name: each.speed for each in other.problems} if other else {}
            for each in suite.problems:
                figures = map(figure, (each.time_us, each.tflops, each.gb_per_s, each.peer_us))
                speeds = (each.speed, each.speed_over(each.gemm_us), others.get(each.name))
                ratios = (f"{speed:.2f}" if speed else "" for speed in speeds)
                out.writerow([suite.kind.name, each.name, each.status, *figures, *ratios])


def markdown(suites: Sequence[Suite], beside: Beside) -> str:
    versions = "; ".join(sorted({version for suite in suites for version in suite.versions}))
    return f"Measured on {devices_of(suites)} ({versions}).\n\n{summary_table(suites, beside)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    other = parser.add_mutually_exclusive_group()
    other.add_argument("--untuned", type=Path, metavar="FOLDER", help="a run with GEMMSMITH_TABLE=0, to set beside it")
    other.add_argument("--builtin", type=Path, metavar="FOLDER", help="or one with GEMMSMITH_JIT=builtin")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also writes a row for each problem")
    parser.add_argument("--svg", type=Path, metavar="FILE", help="also writes the chart")
    arguments = parser.parse_args()
    try:
        suites = read_folder(arguments.folder)
        name, folder = ("builtin", arguments.builtin) if arguments.builtin else ("untuned", arguments.untuned)
        beside = Beside(name, {suite.kind: suite for suite in read_folder(folder)} if folder else {})
    except ValueError as error:
        parser.error(str(error))
    print(markdown(suites, beside))
    if arguments.csv:
        write_rows(arguments.csv, suites, beside)
    if arguments.svg:
        arguments.svg.write_text(chart(suites), encoding="utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
