#!/usr/bin/env python3
"""Times DGEMM and LAPACK's LU, QR and dsyevd on host memory, on the CPU alone and under the BLAS library.

All runs share one process, its pinned threads and its arrays: a switch sends LAPACK's calls to the library or past it.
Each round has one run with the library and two without, and the ratio of those two is the control. The exit status is 1
if a routine never reaches the library, or if its results differ there.
"""

import argparse
import ctypes
import itertools
import math
import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# OpenBLAS's own dgetrf calls its kernels directly, so there the recursive dgetrf2 stands for LU.
ROUTINES = (("dgemm",), ("dgetrf", "dgetrf2"), ("dgeqrf",), ("dsyevd",))
COSTS = (1, 1.2, 2, 6)  # of those, roughly, at one order
SWITCHED = ("dgemm", "dtrsm", "dtrmm")
ORDER_THAT_CALLS_GEMM = 200

LEAST_ROUNDS = 2
MOST_ROUNDS = 300
SHORTEST_STRETCH_S = 0.002
LEAST_ORDER_WITH_STRETCHES = 500  # below it, reading the clock at each call would hide some of the library's cost
BAR = 0.95
MOST_NOISE = 0.025  # in a control, for its figure to be judged against the bar


class Switch(ctypes.Structure):
    """That of lapack_switch.c."""

    _fields_ = (
        ("targets", ctypes.c_void_p * len(SWITCHED)),
        ("starts_s", ctypes.c_void_p),
        ("room", ctypes.c_int64),
        ("calls", ctypes.c_int64),
        ("device_calls", ctypes.c_int64),
    )


@dataclass
class Run:
    times_s: Array  # from its start to each call of the BLAS, if those were noted, and to its end
    calls: int
    device_calls: int
    digest: float  # of the result


def address_of(function: Any) -> int | None:
    return ctypes.cast(function, ctypes.c_void_p).value


def wheel_library() -> Path | None:
    return next((Path(np.__file__).parent.parent / "numpy.libs").glob("libscipy_openblas64_*.so"), None)


class Lapack:
    """The library at `path`, or with no path the one in NumPy's wheel, in a process that has both preloads."""

    def __init__(self, path: str, preload: Path) -> None:
        self.integer = np.int32 if path else np.int64
        self.pattern = "{}_" if path else "scipy_{}_64_"
        self.library = ctypes.CDLL(path or str(wheel_library()))
        self.front = ctypes.CDLL(None)
        self.switch = Switch.in_dll(self.front, "lapack_switch")
        self.starts_s = np.zeros(1 << 17)
        self.switch.starts_s = self.starts_s.ctypes.data
        blas = self.library if path else self.divert_wheel(preload.parent / "benchmark/libwheel_lapack.so")
        names = [name + ("_" if path else "_64_") for name in SWITCHED]
        self.targets = {
            preloaded: tuple(address_of(owner[name]) for name in names)
            for preloaded, owner in ((False, blas), (True, ctypes.CDLL(str(preload))))
        }

    def divert_wheel(self, bridge_path: Path) -> ctypes.CDLL:
        bridge = ctypes.CDLL(str(bridge_path), use_errno=True)
        for name in SWITCHED:
            ctypes.c_void_p.in_dll(bridge, f"wheel_{name}").value = address_of(self.library[f"scipy_cblas_{name}64_"])
            if bridge.divert(self.library[self.pattern.format(name)], self.front[f"{name}_"]) != 0:
                raise OSError(ctypes.get_errno(), f"cannot divert the wheel's {name}")
        return bridge


class Problem:
    """A routine at one order. Its arrays lie apart from the heap, where the library takes longest to know them."""

    def __init__(self, lapack: Lapack, routine: str, n: int) -> None:
        self.lapack = lapack
        self.name = f"{routine} of order {n}"
        self.has_stretches = n >= LEAST_ORDER_WITH_STRETCHES
        lengths = [n * n, n * n, n, 256 * n + (2 * n * n if routine == "dsyevd" else 0)]
        memory = np.empty(max(sum(lengths), 1 << 23))  # too much for malloc to take from the heap
        self.given, self.a, values, work, _ = np.split(memory, np.cumsum(lengths))
        self.given[:] = np.random.default_rng(n).random(n * n) - 0.5
        work[:] = 0
        integers = np.zeros(5 * n + 3, lapack.integer)
        self.info = np.zeros(1, lapack.integer)

        arguments: tuple[Any, ...] = (n, n, self.a, n, integers, self.info)
        if routine == "dgemm":
            arguments = (b"N", b"N", n, n, n, 1.0, self.given, n, self.given, n, 1.0, self.a, n)
        elif routine == "dgeqrf":
            arguments = (n, n, self.a, n, values, work, len(work), self.info)
        elif routine == "dsyevd":
            arguments = (b"V", b"L", n, self.a, n, values, work, len(work), integers, len(integers), self.info)
        # Fortran takes each by its address, and then the length of each letter.
        self.held = [np.array(x, lapack.integer) if isinstance(x, int) else np.asarray(x) for x in arguments]
        self.words = [ctypes.c_void_p(x.ctypes.data) for x in self.held]
        self.words += [ctypes.c_void_p(1) for x in arguments if isinstance(x, bytes)]
        self.function = lapack.front.dgemm_ if routine == "dgemm" else lapack.library[lapack.pattern.format(routine)]

    def run(self, preloaded: bool) -> Run:
        switch = self.lapack.switch
        switch.targets = self.lapack.targets[preloaded]
        switch.room = len(self.lapack.starts_s) if self.has_stretches else 0
        switch.calls = switch.device_calls = 0
        self.a[:] = self.given
        start_s = time.monotonic()
        self.function(*self.words)
        end_s = time.monotonic()
        if self.info[0] != 0:
            sys.exit(f"{self.name} gave info = {self.info[0]}")
        times_s = np.append(self.lapack.starts_s[: min(switch.calls, switch.room)], end_s) - start_s
        return Run(times_s, switch.calls, switch.device_calls, float(np.abs(self.a[:: 1 + len(self.a) // 9973]).sum()))


def race(problem: Problem, budget_s: float) -> list[list[Run]]:
    """The runs of the CPU, of the library and of the CPU again. They take every order in turn."""
    orders = itertools.cycle(((0, 1, 2), (2, 0, 1), (1, 2, 0), (0, 2, 1), (1, 0, 2), (2, 1, 0)))
    sides: list[list[Run]] = [[], [], []]
    start_s = time.monotonic()
    for rounds in range(1, MOST_ROUNDS + 1):
        for side in next(orders):
            sides[side].append(problem.run(preloaded=side == 1))
        if not math.isclose(sides[0][-1].digest, sides[1][-1].digest, rel_tol=1e-7):
            sys.exit(f"{problem.name} gave other results under the preload")
        if rounds >= LEAST_ROUNDS and (time.monotonic() - start_s) * (rounds + 1) / rounds > budget_s:
            break
    return sides


def quiet_times(sides: list[list[Run]]) -> list[float]:
    """Each side's time on an undisturbed machine.

    A disturbance only adds time, and a long run seldom escapes one. But all runs make the same calls, so they are cut
    at those into stretches, and each stretch counts with the lower quartile of its times. The first, up to the first
    call, is the same work on every side, and so is taken from the runs of all.
    """
    first = sides[0][0].times_s
    cuts = [len(first) - 1]
    if all(len(run.times_s) == len(first) for side in sides for run in side):
        cuts = sorted({*np.unique(first // SHORTEST_STRETCH_S, return_index=True)[1].tolist(), *cuts})
    has_prelude = len(cuts) > 1
    picks = cuts if has_prelude else [-1]
    stretches = [np.diff([run.times_s[picks] for run in side], prepend=0) for side in sides]
    quiet = np.array([np.quantile(side, 0.25, axis=0, method="lower") for side in stretches])
    if has_prelude:
        quiet[:, 0] = quiet[:, 0].min()
    return [float(side.sum()) for side in quiet]


def row_of(sides: list[list[Run]]) -> str:
    cpu, ours, control = quiet_times(sides)
    speedup = (cpu + control) / 2 / ours
    noise = abs(math.log(cpu / control))
    is_noisy = noise > max(MOST_NOISE, abs(math.log(speedup / BAR)) / 2)
    verdict = "noisy" if is_noisy else "loss" if speedup < BAR else "ok"
    last = sides[1][-1]
    return (
        f"{len(sides[0]):7}{(cpu + control) / 2 * 1e3:11.3f}{ours * 1e3:12.3f}{speedup:8.3f}x{cpu / control:8.3f}x"
        f"{last.calls:7}{last.device_calls:7}{(sides[1][0].times_s[-1] - ours) * 1e3:15.1f}  {verdict}"
    )


def pin_threads() -> None:
    """Gives each of the BLAS's threads a core, and leaves the other cores to this thread and to any that it starts."""
    cores: dict[str, set[int]] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else str(cpu), set()).add(cpu)
    workers = sorted({int(task) for task in os.listdir("/proc/self/task")} - {os.getpid()})
    count = min(len(workers), int(os.environ["OPENBLAS_NUM_THREADS"]) - 1)
    if not 0 < count < len(cores):
        return
    places = list(cores.values())
    for worker, core in zip(workers, itertools.cycle(places[-count:])):  # NumPy may have a BLAS of its own
        os.sched_setaffinity(worker, core)
    os.sched_setaffinity(0, set().union(*places[:-count]))


def restart_with_preloads(options: argparse.Namespace) -> None:
    switch = options.library.parent / "benchmark/liblapack_switch.so"
    environment = os.environ | {"LD_PRELOAD": f"{switch}:{options.library}"}
    environment |= {f"{name}_NUM_THREADS": str(options.threads) for name in ("OPENBLAS", "OMP", "MKL")}
    os.execve(sys.executable, [sys.executable, __file__, *sys.argv[1:], "--preloaded"], environment)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, default=Path(__file__).parent.parent / "build/lib/libgemmsmith_blas.so")
    parser.add_argument(
        "--lapack",
        default="" if wheel_library() else "liblapack.so.3",
        help="a LAPACK with 32-bit integers; by default that of NumPy's wheel, or else the system's",
    )
    parser.add_argument("--orders", type=int, nargs="+", default=[100, 200, 500, 1000, 2000, 4000])
    parser.add_argument("--seconds", type=float, default=60, help="what would end later is left out, and named")
    parser.add_argument(
        "--threads", type=int, default=max(len(os.sched_getaffinity(0)) // 2, 1), help="by default half the CPUs"
    )
    parser.add_argument("--start-driver", action="store_true", help="first, as a program that uses the GPU does")
    parser.add_argument("--preloaded", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.library = options.library.resolve()
    return options


def main() -> None:
    options = parse_options()
    if not options.preloaded:
        restart_with_preloads(options)
    deadline_s = time.monotonic() + options.seconds
    if not all(hasattr(ctypes.CDLL(None), name) for name in ("gemmsmith_version", "lapack_switch")):
        sys.exit(f"dgemm never calls {options.library}, since it or its benchmark/liblapack_switch.so did not load")
    lapack = Lapack(options.lapack, options.library)
    pin_threads()
    if options.start_driver and lapack.front.gemmsmith_handle_create(None, ctypes.byref(ctypes.c_void_p())) != 0:
        sys.exit("there is no GPU whose driver could be started")

    costs = {}
    for names, cost in zip(ROUTINES, COSTS, strict=True):
        reaching = (name for name in names if Problem(lapack, name, ORDER_THAT_CALLS_GEMM).run(preloaded=False).calls)
        costs[next(reaching, "") or sys.exit(f"{names[0]} never calls {options.library}")] = cost
    print(f"{options.lapack or wheel_library()} on {options.threads} threads; each routine reaches the preload")
    print(
        f"{'routine':9}{'order':>6}{'rounds':>7}{'CPU ms':>11}{'preload ms':>12}{'speedup':>9}{'control':>9}"
        f"{'calls':>7}{'on GPU':>7}{'first run +ms':>15}"
    )

    shares = {
        (routine, order): max(cost * (order / 2000) ** 2, 0.5)
        for order in sorted(options.orders)
        for routine, cost in costs.items()
    }
    cubic_s = dict.fromkeys(costs, 0.0)  # a run over the cube of its order
    for routine, order in list(shares):
        left_s = deadline_s - time.monotonic()
        budget_s = left_s / sum(shares.values()) * shares.pop((routine, order))
        if 3 * LEAST_ROUNDS * cubic_s[routine] * order**3 / 2 > max(left_s, 0):  # a larger order runs at a better rate
            print(f"{routine:9}{order:6}  left out: it needs more --seconds")
            continue
        sides = race(Problem(lapack, routine, order), budget_s)
        cubic_s[routine] = min(run.times_s[-1] for run in sides[0]) / order**3
        print(f"{routine:9}{order:6}{row_of(sides)}", flush=True)


if __name__ == "__main__":
    main()
