#!/usr/bin/env python3
"""Turns a folder written by benchmarks/measure.sh into a Markdown table, a CSV file and the README's chart.

A problem's speed is its peer's time over gemmsmith's, so above 1 gemmsmith is ahead. Problems with no speed (failed,
skipped, or without a peer) are left out of the means, and are counted; the CSV file lists them.
"""

import argparse
import csv
import json
import math
import statistics
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, NamedTuple


class Kind(NamedTuple):
    name: str
    about: str
    peer: str
    race_peer: str | None = None  # its name in the files of race.py
    more_files: tuple[str, ...] = ()  # their problems replace those of the same name


CUBLAS = "best of cuBLAS and cuBLASLt"
KINDS = (
    Kind("dense", "Large aligned GEMMs", CUBLAS),
    Kind("skinny", "Decode, deep and batched GEMMs", CUBLAS),
    Kind("types", "GEMMs in other number types", CUBLAS),
    Kind("split", "f32 accuracy from tensor cores", "cuBLAS(Lt) in f32"),
    Kind("ragged", "Odd sizes and alignments", CUBLAS),
    Kind("strided", "Zero, padded, overlapping strides", "torch.einsum, or cuBLAS(Lt) for a GEMM", "einsum", ("gemm",)),
    Kind("tccg", "TCCG contractions, bf16", "torch.einsum", "einsum"),
    Kind("tccg-f64", "TCCG contractions, f64", "torch.einsum", "einsum"),
    Kind("degenerate", "Dots, outer products, tiny batches", "copy bandwidth", "copy"),
    Kind("grouped", "Ragged groups and lists", "cuBLAS, looped or grouped"),
    Kind("scaled", "fp8 with scales", "cuBLASLt"),
    Kind("int4", "Weights of 4 bits", "cuBLAS(Lt) on 16-bit weights"),
    Kind("gated", "SwiGLU", "the bare product in cuBLAS(Lt)"),
    Kind("fused", "Fused epilogues", "cuBLAS(Lt), bare where it must be"),
    Kind("triangular", "TRSM, TRMM, SYRK and HERK", "cuBLAS"),
    Kind("sparse", "CSR times dense", "cuSPARSE's best algorithm"),
)


@dataclass(frozen=True)
class Problem:
    name: str
    status: str
    time_us: float | None
    tflops: float | None
    gb_per_s: float | None
    peer_us: float | None
    gemm_us: float | None  # of a packed GEMM of the same size

    def speed_over(self, other_us: float | None) -> float | None:
        return other_us / self.time_us if other_us and self.time_us else None

    @property
    def speed(self) -> float | None:
        return self.speed_over(self.peer_us)


@dataclass(frozen=True)
class Suite:
    kind: Kind
    problems: list[Problem]
    devices: set[str]
    versions: set[str]
    complete: bool

    @property
    def speeds(self) -> list[float]:
        return [problem.speed for problem in self.problems if problem.speed]

    @property
    def against_copy(self) -> bool:
        return self.kind.race_peer == "copy"

    def show(self, speed: float) -> str:
        return f"{speed:.0%}" if self.against_copy else f"{speed:.2f}x"


class Beside(NamedTuple):
    """Another run of the suites, to set beside the first."""

    name: str
    suites: Mapping[Kind, Suite]


def read_problem(record: dict[str, Any], kind: Kind) -> Problem:
    peers = record.get("peer_us", {})
    return Problem(
        name=record["name"],
        status=record["status"],
        time_us=record.get("time_us"),
        tflops=record.get("tflops"),
        gb_per_s=record.get("gb_per_s"),
        peer_us=record.get("baseline_us") or peers.get(kind.race_peer),
        gemm_us=peers.get("gemm"),
    )


def read_versions(file: dict[str, Any]) -> list[str]:
    """Without the compilers for other devices, which have no part in this one's times."""
    others = ("host", "nvrtc" if file["device"].get("arch", "").startswith("gfx") else "hip")
    versions = {name: text for name, text in file["versions"].items() if not name.startswith(others)}
    return [text if name.lower() in text.lower() else f"{name} {text}" for name, text in versions.items()]


def read_suite(folder: Path, kind: Kind) -> Suite:
    names = (kind.name, *(f"{kind.name}-{suffix}" for suffix in kind.more_files))
    files = [json.loads((folder / f"{name}.json").read_text(encoding="utf-8")) for name in names]
    problems = {record["name"]: read_problem(record, kind) for file in files for record in file["problems"]}
    return Suite(
        kind=kind,
        problems=list(problems.values()),
        devices={file["device"]["model"] for file in files},
        versions={version for file in files for version in read_versions(file)},
        complete=all(file["complete"] for file in files),
    )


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


def devices_of(suites: Sequence[Suite]) -> str:
    return " and ".join(sorted({device for suite in suites for device in suite.devices}))


def markdown(suites: Sequence[Suite], beside: Beside) -> str:
    versions = "; ".join(sorted({version for suite in suites for version in suite.versions}))
    return f"Measured on {devices_of(suites)} ({versions}).\n\n{summary_table(suites, beside)}"


# The chart has no background, and only middle tones, which read on a light page and on a dark one.
GREY, AHEAD, BEHIND = "#737d8a", "#2f81f7", "#db6d28"
WIDTH, PLOT_LEFT, PLOT_RIGHT, PLOT_TOP, ROW_HEIGHT = 800, 270, 700, 62, 48


def text(x: float, y: float, content: str, size: int = 12, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" font-size="{size}"{style}>{escape(content)}</text>'


def colour_of(suite: Suite, speed: float) -> str:
    """Copy bandwidth is a ceiling, not a rival to be behind."""
    return BEHIND if round(speed, 2) < 1 and not suite.against_copy else AHEAD


def chart(suites: Sequence[Suite]) -> str:
    """A row for each suite on one logarithmic axis: a dot for each problem, and a bar from 1 to their mean."""
    suites = [suite for suite in suites if suite.speeds]
    powers = [math.log2(speed) for suite in suites for speed in suite.speeds]
    least, most = math.floor(min([*powers, -1])), math.ceil(max([*powers, 1]))
    bottom = PLOT_TOP + ROW_HEIGHT * len(suites)
    bold, middle, end = ' font-weight="600"', ' text-anchor="middle"', ' text-anchor="end"'

    def x_of(speed: float) -> float:
        return PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * (math.log2(speed) - least) / (most - least)

    title = f"Speed of gemmsmith over its peers on {devices_of(suites)}"
    parts = [
        f"<title>{escape(title)}</title>",
        text(8, 22, title, 16, bold),
        text(8, 42, "A dot for each problem, a bar to their geometric mean. Right of 1x is faster than the peer."),
    ]
    for power in range(least, most + 1):
        x, opacity = x_of(2.0**power), 0.22 if power else 0.9
        parts.append(f'<path d="M{x:.1f} {PLOT_TOP}V{bottom}" stroke="{GREY}" stroke-opacity="{opacity}"/>')
        parts.append(text(x, bottom + 18, f"{2**power}x" if power >= 0 else f"1/{2**-power}", 12, middle))

    for index, suite in enumerate(suites):
        y = PLOT_TOP + ROW_HEIGHT * (index + 0.5)
        mean = statistics.geometric_mean(suite.speeds)
        colour = colour_of(suite, mean)
        start, stop = sorted((x_of(1), x_of(mean)))
        missing = len(suite.problems) - len(suite.speeds)
        parts += [
            text(8, y - 3, suite.kind.about, 14, bold),
            text(8, y + 14, f"vs {suite.kind.peer}" + (f"; {missing} left out" if missing else "")),
            f'<path d="M{start:.1f} {y}H{stop:.1f}" stroke="{colour}" stroke-width="28" stroke-opacity="0.2"/>',
            f'<path d="M{x_of(mean):.1f} {y - 16}v32" stroke="{colour}" stroke-width="2.5"/>',
            text(WIDTH - 8, y + 7, suite.show(mean), 20, f'{bold}{end} fill="{colour}"'),
        ]
        for rank, speed in enumerate(sorted(suite.speeds)):
            lift = (0, -9, 4.5, -4.5, 9)[rank % 5]  # neighbours in speed would hide each other
            fill = colour_of(suite, speed)
            parts.append(f'<circle cx="{x_of(speed):.1f}" cy="{y + lift}" r="2.8" fill="{fill}" fill-opacity="0.8"/>')

    height = bottom + 28
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" '
        f'role="img" fill="{GREY}" font-family="-apple-system, Segoe UI, Helvetica, Arial, sans-serif">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])


def read_folder(folder: Path) -> list[Suite]:
    suites = []
    for kind in KINDS:
        try:
            if (folder / f"{kind.name}.json").exists():
                suites.append(read_suite(folder, kind))
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"cannot read the results of {kind.name}: {type(error).__name__}: {error}") from error
    if not any(suite.speeds for suite in suites):
        raise ValueError(f"{folder} has no timed results; benchmarks/measure.sh writes them, on a GPU")
    return suites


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
