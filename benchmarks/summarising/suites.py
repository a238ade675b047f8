"""The suites with their peers, and the results that measure.sh wrote for them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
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
    Kind("split", "Full accuracy from narrower products", "cuBLAS(Lt) in the type itself"),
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


def devices_of(suites: Sequence[Suite]) -> str:
    return " and ".join(sorted({device for suite in suites for device in suite.devices}))
