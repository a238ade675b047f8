"""What only version 1.1 has of the command: `fit`, built-in kernels, recorded operations and environment variables."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from release import BUILD, V1_1, assert_keeps_values, command

LIBRARY = V1_1 / "library"
TINY = ("m=2", "n=3", "k=4")
DIRECT = ("run", "k,k->", "k=64", "--solution", "direct,sharing=1x32")  # the quickest kernel to compile


def predictions(**variables: Any) -> list[float]:
    """For the candidates of a problem that results/timed.json makes out to be slow."""
    done = command("explain", V1_1 / "library.yaml", "--filter", "sm_90a/thin", "--json", **variables)
    return [each["predicted_us"] for each in json.loads(done.stdout)["problems"][0]["candidates"]]


def test_stored_costs_apply() -> None:
    assert predictions(GEMMSMITH_COSTS=V1_1 / "costs") != predictions()


def test_fit_takes_stored_times_and_goes_on_from_stored_costs(tmp_path: Path) -> None:
    fit = ("fit", V1_1 / "results/timed.json", "--only", "direct.*", "--only", "gather_*")
    command(*fit, "--rounds", 0, "--worst", 1, "--output", tmp_path)
    assert not list(tmp_path.iterdir())
    command(*fit, "--rounds", 2, "-o", tmp_path)
    assert predictions(GEMMSMITH_COSTS=tmp_path) != predictions()

    costs = shutil.copytree(V1_1 / "costs", tmp_path / "costs")
    command("fit", V1_1 / "results/timed.json", "--only", "gather_*", "-o", costs)
    assert predictions(GEMMSMITH_COSTS=costs) == predictions(GEMMSMITH_COSTS=V1_1 / "costs")


def test_fit_measures(tmp_path: Path) -> None:
    """The host device gives no times, so nothing comes after the measuring."""
    (tmp_path / "spec.yaml").write_text("problems: [{gemm: {m: 1, n: 1, k: 1}, type: f32}]")
    command("fit", "--measure", tmp_path / "spec.yaml", "--device", "host", "--budget", 600, "-o", tmp_path, status=2)
    assert json.loads((tmp_path / "measurements-1.json").read_text())["format"] == "gemmsmith tune"
    assert (tmp_path / "library/index.tsv").exists()


def test_report_takes_what_tune_wrote() -> None:
    assert '"ragged"' in command("report", V1_1 / "results/tune.json", "-o", "-").stdout


def test_the_option_and_the_stored_entry_ask_for_the_built_in_kernels(tmp_path: Path) -> None:
    """They take minutes to compile, so it is enough that the compiler is wanted."""
    no_compiler = {"CXX": tmp_path / "absent", "GEMMSMITH_CACHE_DIR": tmp_path / "empty"}
    for name, words in (("new", ["--builtin"]), ("old", ["--library", str(LIBRARY)])):
        done = command("generate", *words, "--arch", "host:sm_89", "-o", tmp_path / name, status=3, **no_compiler)
        assert "absent" in done.stderr


def test_variable_for_the_built_in_library() -> None:
    """The stored library has the entry for these kernels but not their code, which is remarked on."""
    explain = ("explain", "m=512", "n=512", "k=512", "--device", "host:sm_89", "--jit", "builtin")
    assert "left out" in command(*explain, GEMMSMITH_BUILTIN=LIBRARY).stderr
    [remark] = command(*explain, GEMMSMITH_BUILTIN=0).stderr.splitlines()
    assert "waits for the compiler" in remark


def test_a_recorded_spec_means_the_same(tmp_path: Path) -> None:
    stored = json.loads((V1_1 / "recorded.json").read_text())
    assert_keeps_values(json.loads(command("list", V1_1 / "recorded.json", "--json").stdout), stored)

    record = tmp_path / "calls.json"
    command("run", V1_1 / "spec.yaml", "--filter", "windows", "--solution", "plain", GEMMSMITH_RECORD=record)
    assert_keeps_values(json.loads(record.read_text())["problems"][0]["windows"], stored["problems"][0]["windows"])


def test_variables_for_compiling(tmp_path: Path) -> None:
    for word in ("wait", "1", "background", "cached", "builtin", "wrong"):
        done = command("run", *TINY, "--solution", "plain", GEMMSMITH_JIT=word, GEMMSMITH_HOT_MS=5)
        assert ("GEMMSMITH_JIT" in done.stderr) == (word == "wrong")
    assert "GEMMSMITH_HOT_MS" in command("run", *TINY, status=2, GEMMSMITH_HOT_MS="wrong").stderr

    for mib, status in ((0, 3), (16, 0)):
        command(*DIRECT, GEMMSMITH_CACHE_DIR=tmp_path, GEMMSMITH_CACHE_MIB=mib)
        command(*DIRECT, "--jit", "cached", status=status, GEMMSMITH_CACHE_DIR=tmp_path)


def test_variables_of_the_blas_library(tmp_path: Path) -> None:
    script = f"""from ctypes import *
x, y = c_float(2), c_float()
sgemm = CDLL({str(BUILD / "lib/libgemmsmith_blas.so")!r}).cblas_sgemm
sgemm(102, 111, 111, 1, 1, 1, x, byref(x), 1, byref(x), 1, y, byref(y), 1)
assert y.value == 8"""
    record = tmp_path / "calls.json"
    for compute, rate in (("split", "600"), ("standard", "wrong")):
        variables = {"GEMMSMITH_BLAS_COMPUTE": compute, "GEMMSMITH_BLAS_CPU_GFLOPS": rate}
        environment = os.environ | variables | {"GEMMSMITH_RECORD": str(record)}
        done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True)
        assert (b"GEMMSMITH_BLAS_" in done.stderr) == (rate == "wrong")
        assert json.loads(record.read_text())["problems"][0]["types"].get("compute", "standard") == compute
