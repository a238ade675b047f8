#!/usr/bin/env python3
"""Times DGEMM and LAPACK's LU, QR and dsyevd on host memory, on the CPU alone and with the BLAS library preloaded.

Each side is a process of its own. They take turns, and the idle one is stopped, since OpenBLAS's threads spin. The
first turn may have to start the GPU's driver, so it has a column of its own. The exit status is 1 if a routine never
reaches the library, or if the two sides' results differ.
"""

import argparse
import ctypes
import json
import math
import os
import re
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# OpenBLAS's own dgetrf calls its kernels directly, so there the recursive dgetrf2 stands for LU.
ROUTINES = (("dgemm",), ("dgetrf", "dgetrf2"), ("dgeqrf",), ("dsyevd",))
ORDER_THAT_CALLS_GEMM = 200
SHORTEST_TURN_S = 0.01
MOST_TURNS = 9


class Lapack:
    """The library at `path`, or with no path the one in NumPy's wheel."""

    def __init__(self, path: str, preload: Path) -> None:
        self.integer = np.int32 if path else np.int64
        self.pattern = "{}_" if path else "scipy_{}_64_"
        self.library = ctypes.CDLL(path or str(wheel_library()))
        ours = ctypes.CDLL(None)
        is_preloaded = hasattr(ours, "gemmsmith_version")
        self.gemm = ours.dgemm_ if path and is_preloaded else self.library[self.pattern.format("dgemm")]
        if not path:
            bridge = ctypes.CDLL(str(preload.parent / "benchmark/libwheel_lapack.so"), use_errno=True)
            # The bridge stands for the program's BLAS, so the side without the preload calls it too.
            target = (ours if is_preloaded else bridge).dgemm_64_
            if bridge.divert_dgemm(self.gemm, self.library.scipy_cblas_dgemm64_, target) != 0:
                raise OSError(ctypes.get_errno(), "cannot divert the wheel's DGEMM")

    def call(self, routine: str, *arguments: Any) -> float:
        """Passes each argument by address, as Fortran does, and returns the seconds that the call took."""
        function = self.gemm if routine == "dgemm" else self.library[self.pattern.format(routine)]
        held = [np.array(x, self.integer) if isinstance(x, int) else np.asarray(x) for x in arguments]
        addresses = [ctypes.c_void_p(x.ctypes.data) for x in held]
        lengths = [ctypes.c_size_t(1) for x in arguments if isinstance(x, bytes)]
        start = time.perf_counter()
        function(*addresses, *lengths)
        return time.perf_counter() - start

    def run(self, routine: str, given: Array) -> tuple[float, float]:
        """The seconds, and a number that depends on the result."""
        n = len(given)
        a = given.copy()
        info = np.zeros(1, self.integer)
        values = np.zeros(n)
        if routine == "dgemm":
            seconds = self.call(routine, b"N", b"N", n, n, n, 1.0, given, n, given, n, 1.0, a, n)
        elif routine == "dgeqrf":
            work = np.empty(n * 256)
            seconds = self.call(routine, n, n, a, n, values, work, len(work), info)
        elif routine == "dsyevd":
            work, integers = np.empty(2 * n * n + 256 * n), np.empty(5 * n + 3, self.integer)
            seconds = self.call(routine, b"V", b"L", n, a, n, values, work, len(work), integers, len(integers), info)
        else:
            seconds = self.call(routine, n, n, a, n, np.empty(n, self.integer), info)
        if info[0] != 0:
            raise RuntimeError(f"{routine} gave info = {info[0]}")
        return seconds, float(np.abs(a).sum())


def wheel_library() -> Path | None:
    return next((Path(np.__file__).parent.parent / "numpy.libs").glob("libscipy_openblas64_*.so"), None)


def serve(lapack: Lapack) -> None:
    """Answers each line, a routine and an order, with the times of one turn."""
    given: Array = np.empty(0)
    for line in sys.stdin:
        routine, order = json.loads(line)
        if len(given) != order:
            given = np.random.default_rng(order).random((order, order)) - 0.5
        runs = [lapack.run(routine, given)]
        while sum(seconds for seconds, _ in runs) < SHORTEST_TURN_S:
            runs.append(lapack.run(routine, given))
        print(json.dumps([statistics.median(seconds for seconds, _ in runs), runs[0][1]]), flush=True)


def command_of(options: argparse.Namespace) -> list[str]:
    return [sys.executable, __file__, "--serve", f"--lapack={options.lapack}", f"--library={options.library}"]


def reaches_library(options: argparse.Namespace, routine: str) -> bool:
    """By the library's own count, in a run of its own, since counting takes time."""
    run = subprocess.run(
        command_of(options),
        input=json.dumps([routine, ORDER_THAT_CALLS_GEMM]),
        env=os.environ | {"LD_PRELOAD": str(options.library), "GEMMSMITH_LOG": "1"},
        capture_output=True,
        text=True,
    )
    if run.returncode != 0:
        sys.exit(run.stderr)
    return re.search(r"BLAS: [1-9]\d* calls", run.stderr) is not None


@contextmanager
def side(options: argparse.Namespace, preload: str) -> Iterator[subprocess.Popen[str]]:
    environment = os.environ | {"LD_PRELOAD": preload}
    pipe = subprocess.PIPE
    with subprocess.Popen(command_of(options), stdin=pipe, stdout=pipe, env=environment, text=True) as process:
        try:
            take_turn(process, "dgemm", 64)  # it has started, and this is too small to start anything more
            yield process
        finally:
            process.send_signal(signal.SIGCONT)


def take_turn(process: subprocess.Popen[str], routine: str, order: int) -> tuple[float, float]:
    assert process.stdout
    process.send_signal(signal.SIGCONT)
    print(json.dumps([routine, order]), file=process.stdin, flush=True)
    seconds, digest = json.loads(process.stdout.readline() or sys.exit(f"{routine} of order {order} ended its process"))
    process.send_signal(signal.SIGSTOP)
    return seconds, digest


def race(sides: list[subprocess.Popen[str]], routine: str, order: int, budget_s: float) -> list[list[float]]:
    """The times of each side's turns, of which there are at least two unless one is far over the budget."""
    start = time.monotonic()
    times: list[list[float]] = [[], []]
    for turn in range(1, MOST_TURNS + 1):
        digests = []
        for which in (turn % 2, 1 - turn % 2):
            seconds, digest = take_turn(sides[which], routine, order)
            times[which].append(seconds)
            digests.append(digest)
        if not math.isclose(*digests, rel_tol=1e-7):
            sys.exit(f"{routine} of order {order} gave other results under the preload: {digests}")
        spent_s = time.monotonic() - start
        if spent_s * (turn + 1) / turn > budget_s and (turn > 1 or spent_s > 3 * budget_s):
            break
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, default=Path(__file__).parent.parent / "build/lib/libgemmsmith_blas.so")
    parser.add_argument(
        "--lapack",
        default="" if wheel_library() else "liblapack.so.3",
        help="a LAPACK with 32-bit integers; by default that of NumPy's wheel, or else the system's",
    )
    parser.add_argument("--orders", type=int, nargs="+", default=[100, 200, 500, 1000, 2000, 4000])
    parser.add_argument("--seconds", type=float, default=28, help="what would end later is left out, and named")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.library = options.library.resolve()
    if options.serve:
        return serve(Lapack(options.lapack, options.library))

    deadline = time.monotonic() + options.seconds
    routines = []
    for names in ROUTINES:
        reached = next((name for name in names if reaches_library(options, name)), None)
        routines.append(reached or sys.exit(f"{names[0]} never calls {options.library}, so there is nothing to time"))
    print(
        f"{options.lapack or wheel_library()} on {len(os.sched_getaffinity(0))} cores; each routine reaches the preload"
    )
    print(f"{'routine':9}{'order':>6}{'turns':>6}{'CPU ms':>12}{'preload ms':>12}{'speedup':>9}{'first turn':>12}")

    cubic_s = dict.fromkeys(routines, 0.0)  # a turn of both sides over the cube of the order
    with side(options, "") as alone, side(options, str(options.library)) as preloaded:
        for order in sorted(options.orders):
            for routine in routines:
                if (
                    time.monotonic() + cubic_s[routine] * order**3 / 2 > deadline
                ):  # a larger order runs at a better rate
                    print(f"{routine:9}{order:6}  left out: it needs more --seconds")
                    continue
                times = race([alone, preloaded], routine, order, options.seconds / 60 * max(order / 2000, 0.5))
                cpu, ours = (statistics.median(turns[1:] or turns) for turns in times)
                cubic_s[routine] = (cpu + ours) / order**3
                print(
                    f"{routine:9}{order:6}{len(times[0]):6}{cpu * 1e3:12.3f}{ours * 1e3:12.3f}{cpu / ours:8.2f}x"
                    f"{times[0][0] / times[1][0]:11.2f}x",
                    flush=True,
                )


if __name__ == "__main__":
    main()
