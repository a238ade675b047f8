"""The options, environment variables, spec keys and result files of version 1.0."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
from release import BUILD, V1, assert_keeps_keys, assert_keeps_values, command

CALLS = [line.split() for line in (V1 / "calls.txt").read_text().splitlines() if not line.startswith("#")]
TINY = ("m=2", "n=3", "k=4")
DIRECT = ("run", "k,k->", "k=64", "--solution", "direct,sharing=1x32")  # the quickest kernel to compile


def test_a_spec_means_the_same() -> None:
    stored = json.loads((V1 / "spec.json").read_text(encoding="utf-8"))
    for spec in ("spec.yaml", "spec.json"):
        assert_keeps_values(json.loads(command("list", V1 / spec, "--json", "-").stdout), stored)


def assert_keeps_results(stem: str, folder: Path) -> None:
    today, stored = (json.loads((each / f"{stem}.json").read_text()) for each in (folder, V1 / "results"))
    assert_keeps_keys(today, stored)
    assert [today.get(key) for key in ("format", "format_version")] == [
        stored.get("format"),
        stored.get("format_version"),
    ]
    columns, stored_columns = ((each / f"{stem}.csv").read_text().split()[0] for each in (folder, V1 / "results"))
    assert f"{columns},".startswith(f"{stored_columns},")


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[1])
def test_options_and_results(call: list[str], tmp_path: Path) -> None:
    stem, *words = call
    paths = {"SPEC": V1 / "spec.yaml", "LIBRARY": V1 / "library", "OUT": tmp_path / "out"}
    outputs = ("--json", tmp_path / f"{stem}.json", "--csv", tmp_path / f"{stem}.csv")
    command(*(paths.get(word, word) for word in words), *outputs)
    if stem != "-":
        assert_keeps_results(stem, tmp_path)


def test_merge(tmp_path: Path) -> None:
    command("generate", *TINY, "--arch", "host", "-o", tmp_path)
    outputs = ("--json", tmp_path / "generate.json", "--csv", tmp_path / "generate.csv")
    command("merge", tmp_path, tmp_path, "-o", tmp_path / "merged", *outputs)
    assert_keeps_results("generate", tmp_path)


def test_version_and_exit_statuses() -> None:
    assert command("--version").stdout.startswith("gemmsmith 1.")
    assert command("--prefix").stdout == f"{BUILD}\n"
    command("run", "m=-1", "n=1", "k=1", status=2)
    command("run", *TINY, "--device", "cuda:999", status=3)


def test_stored_results_open_whole() -> None:
    page = command("report", V1 / "results/timed.json", "--output", "-").stdout
    (data,) = re.findall(r'type="application/json">(.*?)</script>', page, re.DOTALL)
    (shown,) = json.loads(data)
    stored = json.loads((V1 / "results/timed.json").read_text())
    assert (shown["device"], shown["versions"]) == (stored["device"]["model"], stored["versions"])
    for ours, record in zip(shown["problems"], stored["problems"], strict=True):
        keys = ["name", "status", "reason", "solution", "error", "time_us", "tflops", "gb_per_s", "baseline_us"]
        assert [ours.get(key) or None for key in keys] == [record.get(key) or None for key in keys]
        assert all(ours[key] == record["problem"][key] for key in ("contraction", "sizes", "types"))


def test_newer_results_are_refused(tmp_path: Path) -> None:
    newer = json.loads((V1 / "results/timed.json").read_text()) | {"format_version": 1000}
    (tmp_path / "newer.json").write_text(json.dumps(newer))
    assert "version 1000" in command("report", tmp_path / "newer.json", "-o", "-", status=2).stderr


def test_variables_for_the_device_the_log_and_the_record(tmp_path: Path) -> None:
    record = tmp_path / "calls.json"
    done = command(
        "run", *TINY, "--solution", "plain", GEMMSMITH_DEVICE="host:sm_80", GEMMSMITH_LOG=1, GEMMSMITH_RECORD=record
    )
    assert "host:sm_80" in done.stderr
    (problem,) = json.loads(command("list", record, "--json").stdout)["problems"]
    assert problem["sizes"] == {"m": 2, "n": 3, "k": 4, "b": 1}
    assert problem["count"] > 0


def test_variables_for_compiling(tmp_path: Path) -> None:
    for off in ("0", "off", "OFF", "no", "false"):
        command(*DIRECT, status=3, GEMMSMITH_CACHE_DIR=tmp_path, GEMMSMITH_JIT=off)
    assert "absent" in command(*DIRECT, status=3, GEMMSMITH_CACHE_DIR=tmp_path, CXX=tmp_path / "absent").stdout
    command(*DIRECT)
    command(*DIRECT, GEMMSMITH_JIT=0)  # the usual cache has it now

    hip = ("generate", *TINY, "--arch", "gfx942", "-o", tmp_path)
    assert "absent" in command(*hip, status=3, GEMMSMITH_HIP_COMPILER=tmp_path / "absent").stderr


def test_variables_for_selection() -> None:
    def measured(spec: Path, **variables: Any) -> int:
        problems = json.loads(command("explain", spec, "--json", **variables).stdout)["problems"]
        return sum(any(each["measured_us"] for each in problem["candidates"]) for problem in problems)

    assert measured(V1 / "library.yaml", GEMMSMITH_LIBRARY=V1 / "library") > measured(V1 / "library.yaml")
    common = ("explain", "m=4096", "n=4096", "k=4096", "transa=T", "type=bf16")
    assert command(*common).stdout != command(*common, GEMMSMITH_TABLE=0).stdout


def test_variable_of_the_preload() -> None:
    preload = BUILD / "lib/libgemmsmith_cublas.so"
    if not preload.exists():
        pytest.skip("this build has no CUDA toolkit")
    script = f"import ctypes; ctypes.CDLL('{preload}').gemmsmith_cublas_set_policy(b'all')"
    for word in ("auto", "all", "none", "wrong"):
        environment = os.environ | {"GEMMSMITH_CUBLAS": word}
        done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True)
        assert (b"GEMMSMITH_CUBLAS" in done.stderr) == (word == "wrong")
