"""What only version 1.0 has of the command: `merge`, exit statuses, environment variables and old code objects."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
from release import BUILD, V1, assert_keeps_results, command, entries_of

LIBRARY = V1 / "library"
TINY = ("m=2", "n=3", "k=4")
DIRECT = ("run", "k,k->", "k=64", "--solution", "direct,sharing=1x32")  # the quickest kernel to compile


def test_merge(tmp_path: Path) -> None:
    command("generate", *TINY, "--arch", "host", "-o", tmp_path)
    outputs = ("--json", tmp_path / "generate.json", "--csv", tmp_path / "generate.csv")
    command("merge", tmp_path, tmp_path, "-o", tmp_path / "merged", *outputs)
    assert_keeps_results(V1, "generate", tmp_path)


def test_version_and_exit_statuses() -> None:
    assert command("--version").stdout.startswith("gemmsmith 1.")
    assert command("--prefix").stdout == f"{BUILD}\n"
    command("run", "m=-1", "n=1", "k=1", status=2)
    command("run", *TINY, "--device", "cuda:999", status=3)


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

    assert measured(V1 / "library.yaml", GEMMSMITH_LIBRARY=LIBRARY) > measured(V1 / "library.yaml")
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


def test_old_code_is_never_run_and_is_rebuilt(tmp_path: Path) -> None:
    """The stored object has a sound checksum and its kernel's name, but that of another source, and is not code."""
    library = shutil.copytree(LIBRARY, tmp_path / "library")
    (old,) = library.glob("code/host-sm_89/*")
    run = ("run", V1 / "library.yaml", "--filter", "sm_89/*", "--device", "host:sm_89", "--library", library, "--json")
    (solution,) = (entry[3] for entry in entries_of(LIBRARY) if entry[0] == "host:sm_89")

    def solution_run(**variables: Any) -> str:
        return str(json.loads(command(*run, **variables).stdout)["problems"][0]["solution"])

    no_compiler = {"GEMMSMITH_JIT": 0, "GEMMSMITH_CACHE_DIR": tmp_path / "empty"}
    assert solution_run(**no_compiler) == "plain"
    assert solution_run() == solution
    command("generate", "--library", library, "--arch", "host:sm_89", "-o", library)
    assert not old.exists()
    assert solution_run(**no_compiler) == solution
