"""measure.sh and make_table.sh, with stand-ins for what needs a GPU, and summarise.py, on made-up results."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import gemmsmith

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(gemmsmith.__file__).resolve().parents[2] / "bin/gemmsmith"


def measure(root: Path, *suites: str, script: str = "measure.sh") -> tuple[int, list[str]]:
    """The exit status, and the calls made. The stand-in fails on the dense suite."""
    for folder in ("benchmarks", "configs"):
        shutil.copytree(ROOT / folder, root / folder)
    stand_in = root / "build/bin/gemmsmith"
    stand_in.parent.mkdir(parents=True)
    stand_in.write_text(f"""#!/bin/sh
        [ "$1" = list ] && exec '{COMMAND}' "$@"
        echo "call $*"
        case $2 in */dense.yaml) exit 3 ;; esac
    """)
    stand_in.chmod(0o755)
    command = [str(root / "benchmarks" / script), str(root / "results"), *suites]
    done = subprocess.run(command, env={**os.environ, "PYTHON": str(stand_in)}, capture_output=True, text=True)
    return done.returncode, [line for line in done.stdout.splitlines() if line.startswith("call")]


def test_every_suite_is_measured_though_one_fails(tmp_path: Path) -> None:
    status, calls = measure(tmp_path)
    written = [Path(call.split("--json ")[1].split()[0]).stem for call in calls if "--json" in call]
    bf16 = ["dense", "skinny", "ragged", "strided", "strided-gemm", "tccg", "degenerate"]
    operations = ["grouped", "scaled", "int4", "gated", "fused", "triangular", "sparse", "convolution"]
    assert written == [*bf16, "types", "tccg-f64", "split", *operations]
    assert status == 1


def test_sparse_races_against_the_vendor_and_pytorch(tmp_path: Path) -> None:
    status, (vendor, pytorch) = measure(tmp_path, "sparse")
    assert status == 0
    assert "configs/sparse.yaml --device cuda --baseline" in vendor
    assert pytorch.endswith("operations.py --filter sparse/*")
    assert (tmp_path / "results/sparse-pytorch.txt").read_text() == pytorch + "\n"


def test_only_the_gemms_of_strided_race_against_cublas(tmp_path: Path) -> None:
    status, (_, cublas) = measure(tmp_path, "strided")
    assert status == 0
    assert cublas.endswith(".json --filter=shared-weights --filter=shared-weights-padded")


def test_an_unknown_suite_is_refused_before_any_work(tmp_path: Path) -> None:
    assert measure(tmp_path, "ragged", "raged") == (2, [])


def test_the_table_gets_only_dense_problems_with_kernels_of_their_own(tmp_path: Path) -> None:
    _, (call,) = measure(tmp_path, script="make_table.sh")
    specs = [Path(word) for word in call.split() if "/problems-" in word]
    problems = [problem for spec in specs for problem in json.loads(spec.read_text())["problems"]]
    assert {problem["types"]["a"] for problem in problems if problem["types"].get("compute") == "split"} == {
        "f32",
        "c64",
    }
    structures = {"ragged", "gather", "members", "block_scales", "gate", "triangle", "triangular", "sparse", "windows"}
    assert not structures.intersection(key for problem in problems for key in problem)


def write(folder: Path, name: str, *problems: dict[str, Any]) -> None:
    records = [{"status": "passed", "time_us": 10, **problem} for problem in problems]
    head = {"device": {"model": "A <card>"}, "versions": {"gemmsmith": "1"}, "complete": True}
    (folder / f"{name}.json").write_text(json.dumps({**head, "problems": records}))


def summarise(folder: Path, *options: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, str(ROOT / "benchmarks/summarise.py"), str(folder), "--svg", str(folder / "chart.svg")]
    return subprocess.run([*command, "--csv", str(folder / "rows.csv"), *options], capture_output=True, text=True)


def test_each_problem_is_held_to_its_own_peer(tmp_path: Path) -> None:
    write(tmp_path, "dense", {"name": "a", "baseline_us": 9}, {"name": "b", "status": "failed", "time_us": None})
    write(tmp_path, "strided", {"name": "g", "peer_us": {"einsum": 990}}, {"name": "e", "peer_us": {"einsum": 80}})
    write(tmp_path, "strided-gemm", {"name": "g", "baseline_us": 20})
    write(tmp_path, "degenerate", {"name": "dot", "peer_us": {"copy": 7.5, "einsum": 100}})
    text = summarise(tmp_path).stdout
    assert "| 1 of 2 | 0.90x | 0.90x | 0.90x |" in text
    rows = (tmp_path / "rows.csv").read_text().splitlines()[1:]
    assert rows[:2] == ["dense,a,passed,10.0,,,9.00,0.90,,", "dense,b,failed,,,,,,,"]
    assert "| 2 | 4.00x | 2.00x | 8.00x |" in text
    assert "| 1 | 75% | 75% | 75% |" in text

    chart = ElementTree.parse(tmp_path / "chart.svg")
    assert len(chart.findall("{*}circle")) == 4
    assert {"0.90x", "4.00x", "75%"} <= {label.text for label in chart.findall("{*}text")}


def test_an_untuned_run_stands_beside_the_tuned_one(tmp_path: Path) -> None:
    untuned = tmp_path / "untuned"
    untuned.mkdir()
    write(tmp_path, "dense", {"name": "a", "baseline_us": 20}, {"name": "b", "baseline_us": 80})
    write(untuned, "dense", {"name": "b", "baseline_us": 5})
    text = summarise(tmp_path, "--untuned", str(untuned)).stdout
    assert "| 2 | 4.00x | 2.00x | 8.00x | 0.50x | 0.50x |" in text
    rows = (tmp_path / "rows.csv").read_text().splitlines()[1:]
    assert rows == ["dense,a,passed,10.0,,,20.0,2.00,,", "dense,b,passed,10.0,,,80.0,8.00,,0.50"]
    assert "Builtin mean" in summarise(tmp_path, "--builtin", str(untuned)).stdout
    header = (tmp_path / "rows.csv").read_text().splitlines()[0]
    assert header == (ROOT / "docs/performance.csv").read_text().splitlines()[0]


def test_strided_is_refused_without_its_gemms(tmp_path: Path) -> None:
    write(tmp_path, "strided", {"name": "g", "peer_us": {"einsum": 990}})
    done = summarise(tmp_path)
    assert done.returncode == 2
    assert "strided-gemm.json" in done.stderr


def test_results_without_times_are_refused(tmp_path: Path) -> None:
    write(tmp_path, "dense", {"name": "a", "time_us": None})
    done = summarise(tmp_path)
    assert done.returncode == 2
    assert "no timed results" in done.stderr
