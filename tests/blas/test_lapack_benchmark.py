"""That benchmarks/lapack.py times only what goes through the library. Its LAPACK is loaded as a plug-in's would be."""

import ctypes.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

numpy = pytest.importorskip("numpy")

SCRIPT = Path(__file__).parents[2] / "benchmarks/lapack.py"
LIBRARY = Path(os.environ["BLAS_LIBRARY"])
NETLIB = next(Path("/usr/lib").glob("*/lapack/liblapack.so.3"), None)
WHEEL = next(Path(numpy.__file__).parents[1].glob("numpy.libs/libscipy_openblas64_*.so"), None)


def benchmark(*arguments: str, device: str = "") -> subprocess.CompletedProcess[str]:
    environment = os.environ | {"GEMMSMITH_DEVICE": device}
    command = [sys.executable, str(SCRIPT), "--orders=40", "--seconds=600", "--threads=1", *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("source", ["wheel", "system"])
def test_every_routine_reaches_the_library_and_gives_the_same_result(source: str) -> None:
    if source == "wheel" and not (WHEEL and (LIBRARY.parent / "benchmark/libwheel_lapack.so").exists()):
        pytest.skip("this is no wheel of NumPy 2 for x86-64")
    if source == "system" and not NETLIB:
        pytest.skip("Netlib's LAPACK is not installed")
    run = benchmark(f"--library={LIBRARY}", f"--lapack={NETLIB if source == 'system' else ''}")
    assert run.returncode == 0, run.stderr
    rows = [line.split() for line in run.stdout.splitlines()[2:]]
    assert [row[0].rstrip("2") for row in rows] == ["dgemm", "dgetrf", "dgeqrf", "dsyevd"]
    assert all(float(row[3]) > 0 and float(row[4]) > 0 for row in rows)
    assert [int(row[7]) > 0 for row in rows] == [True, True, False, True], "so small a QR is not blocked"
    assert [row[8] for row in rows] == ["0"] * 4


def test_calls_that_run_on_the_device_are_counted() -> None:
    if not NETLIB:
        pytest.skip("Netlib's LAPACK is not installed")
    run = benchmark(f"--library={LIBRARY}", f"--lapack={NETLIB}", "--orders=2", "--seconds=0", device="host")
    assert run.returncode == 0, run.stderr
    assert run.stdout.splitlines()[2].split()[7:9] == ["1", "1"]


def test_a_preload_that_the_loader_ignores_is_not_timed() -> None:
    if not (WHEEL or ctypes.util.find_library("lapack")):
        pytest.skip("there is no LAPACK")
    run = benchmark("--library=/absent/libgemmsmith_blas.so")
    assert (run.returncode, run.stdout) == (1, "")
    assert "dgemm never calls /absent" in run.stderr
