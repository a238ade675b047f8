"""The Python examples and the benchmarks of einsum, which check their own results."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def needs(*modules: str) -> pytest.MarkDecorator:
    return pytest.mark.skipif(not all(map(importlib.util.find_spec, modules)), reason=f"needs {' and '.join(modules)}")


def output_of(program: str, *arguments: str) -> str:
    return subprocess.check_output([sys.executable, ROOT / program, *arguments], text=True)


def test_dmrg_finds_the_energy_of_four_spins() -> None:
    assert f"DMRG gives {-0.75 - 3**0.5 / 2:.8f}" in output_of("examples/python/dmrg.py", "4")


@needs("torch")
def test_a_model_trains_through_enabled(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("GEMMSMITH_RECORD", str(tmp_path / "calls.json"))
    assert "The loss fell" in output_of("examples/python/train.py")
    assert "bse,hde->bhsd" in (tmp_path / "calls.json").read_text()


@needs("torch", "opt_einsum")
def test_the_einsum_benchmark_passes_every_case() -> None:
    summary = output_of("benchmarks/einsum.py", "--smoke", "--limit", "600").partition("geometric mean")[2]
    assert re.findall(r"\d+/\d+", summary) == ["4/4", "4/4", "4/4", "5/5", "20/20"]


@needs("torch")
def test_the_trace_benchmark_replays_beside_pytorch() -> None:
    _, peer, ours = output_of("benchmarks/trace.py", "--smoke", str(ROOT / "configs/trace-lengths.json")).splitlines()
    assert re.fullmatch(r"trace-lengths +torch.einsum( +[\d.]+x?){5}", peer)
    assert re.fullmatch(r"trace-lengths +background( +[\d.]+x?){5}", ours)


@needs("torch")
def test_the_benchmark_of_operations_validates_each_kind(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("GEMMSMITH_JIT", "0")
    names = ("grouped/sum-8x*", "*gathered-*x768", "scaled/block-64x*", "fused/*", "*power-law-f64-*", "*stride-2")
    lines = output_of("benchmarks/operations.py", "--smoke", *(f"--filter={name}" for name in names)).splitlines()
    assert [line.split()[1] for line in lines[1:]] == ["passed"] * len(names)
