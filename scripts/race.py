#!/usr/bin/env python3
"""Races gemmsmith against PyTorch on the GPU, in one process, over the problems of any spec.

The peers of each problem:
  einsum  torch.einsum, with its result copied into D unless it already has D's layout
  gemm    a packed torch.bmm of the same M, N, K and batch
  blas    for a problem written as `gemm`, torch.baddbmm (cuBLAS) on the very same views
  copy    the time to move the distinct bytes of the operands at the bandwidth of a device copy

Each figure is the peer's time over gemmsmith's, so above 1 gemmsmith is ahead. Data is normal and random, buffer sets
rotate past the L2, launches are captured in graphs, contenders alternate, and times are medians. A result that fails
validation against a float64 einsum gets no time.
"""

import argparse
import fnmatch
import functools
import importlib
import itertools
import json
import math
import statistics
import string
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parent.parent / "build"
sys.path.append(str(BUILD / "python"))

gemmsmith = importlib.import_module("gemmsmith")
torch = importlib.import_module("torch")
type_named = importlib.import_module("gemmsmith._types").type_named

PEERS = ("einsum", "gemm", "blas", "copy")
MAX_BUFFER_SETS = 64
MIN_GRAPH_US = 1000  # hides the cost of launching a graph
MAX_GRAPH_US = 10_000
MAX_GEMM_BYTES = 8 << 30

Run = Callable[[int], object]  # queues one call on the given buffer set


@dataclass(frozen=True)
class Operand:
    type: str
    labels: str
    extents: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0
    conjugate: bool = False

    @property
    def dtype(self) -> Any:
        return getattr(torch, type_named(self.type).dtype_name)

    @property
    def span(self) -> int:
        return 1 + sum((extent - 1) * stride for extent, stride in zip(self.extents, self.strides, strict=True))

    @property
    def distinct_bytes(self) -> int:
        moving = {label: e for label, e, s in zip(self.labels, self.extents, self.strides, strict=True) if s != 0}
        return int(min(math.prod(moving.values()), self.span) * self.dtype.itemsize)

    def random_views(self, count: int) -> list[Any]:
        """Each lies `offset` elements past a 256-byte boundary."""
        pitch = -(-(self.offset + self.span) // 256) * 256
        storage = random_elements(count * pitch + 256, self.dtype)
        first = -storage.data_ptr() % 256 // self.dtype.itemsize + self.offset
        return [storage.as_strided(self.extents, self.strides, first + i * pitch) for i in range(count)]


@dataclass(frozen=True)
class Case:
    name: str
    a: Operand
    b: Operand
    c: Operand
    d: Operand
    alpha: complex
    beta: complex
    in_place: bool
    compute: str | None
    entry: dict[str, Any]  # as `gemmsmith list --json` wrote it

    @property
    def operands(self) -> tuple[Operand, Operand, Operand, Operand]:
        return self.a, self.b, self.c, self.d

    @property
    def distinct_bytes(self) -> int:
        return sum(operand.distinct_bytes for operand in (self.a, self.b, self.d, *([self.c] if self.beta else [])))

    @property
    def gemm_size(self) -> tuple[int, int, int, int]:
        """Batch, M, N and K."""
        a, b, d = set(self.a.labels), set(self.b.labels), set(self.d.labels)
        extents = {label: e for o in self.operands for label, e in zip(o.labels, o.extents, strict=True)}
        batch, m, n, k = (math.prod(extents[x] for x in group) for group in (a & b & d, d - b, d & b - a, (a | b) - d))
        return batch, m, n, k


def read_case(entry: dict[str, Any]) -> Case:
    inputs, output = entry["contraction"].split("->")
    labels = dict(zip("abcd", (*inputs.split(","), output, output), strict=True))

    def operand(name: str) -> Operand:
        given = entry[name]
        extents = tuple(entry["sizes"][label] for label in labels[name])
        strides = tuple(max(s, 0) if e == 1 else s for e, s in zip(extents, given["strides"], strict=True))
        return Operand(entry["types"][name], labels[name], extents, strides, given["offset"], given.get("conj", False))

    def scalar(value: Any) -> complex:
        real, imaginary = value if isinstance(value, list) else (value, 0)
        return complex(real, imaginary) if imaginary else float(real)

    return Case(
        name=entry["name"],
        a=operand("a"),
        b=operand("b"),
        c=operand("c"),
        d=operand("d"),
        alpha=scalar(entry["alpha"]),
        beta=scalar(entry["beta"]),
        in_place=entry["in_place"],
        compute=entry["types"].get("compute"),
        entry=entry,
    )


def read_cases(arguments: argparse.Namespace) -> list[Case]:
    command = [str(arguments.command), "list", *arguments.specs, "--json", "-"]
    listing = subprocess.run(command + (["--type", arguments.type] if arguments.type else []), stdout=subprocess.PIPE)
    if listing.returncode != 0:
        sys.exit(listing.returncode)
    cases = [read_case(entry) for entry in json.loads(listing.stdout)["problems"]]
    return [case for case in cases if any(fnmatch.fnmatchcase(case.name, glob) for glob in arguments.filter or "*")]


def make_plan(device: Any, case: Case, solution: str) -> Any:
    tensors = [gemmsmith.Tensor(o.type, o.labels, o.extents, o.strides, o.conjugate) for o in case.operands]
    alignments = [math.gcd(operand.offset * operand.dtype.itemsize, 256) for operand in case.operands]
    problem = gemmsmith.Problem(*tensors, compute=case.compute)
    return gemmsmith.Plan(device, problem, alignment_bytes=alignments, solution=solution, expect_beta=case.beta != 0)


def random_elements(count: int, dtype: Any) -> Any:
    if dtype in (torch.int8, torch.int32):
        return torch.randint(-128, 128, (count,), dtype=dtype)
    return torch.randn(count).to(dtype) if dtype.itemsize == 1 else torch.randn(count, dtype=dtype)


def einsum(case: Case, a: Any, b: Any) -> Any:
    """The sum alone, shaped like D. PyTorch knows only ASCII letters, and no index that is in the output alone."""
    letters = dict(zip(dict.fromkeys(case.a.labels + case.b.labels), string.ascii_letters, strict=False))
    terms = ["".join(letters[x] for x in o.labels if x in letters) for o in (case.a, case.b, case.d)]
    a, b = a.conj() if case.a.conjugate else a, b.conj() if case.b.conjugate else b
    result = torch.einsum("{},{}->{}".format(*terms), a, b)
    return result[tuple(slice(None) if x in letters else None for x in case.d.labels)].expand(case.d.extents)


class Buffers:
    def __init__(self, case: Case, l2_bytes: int) -> None:
        self.count = min(MAX_BUFFER_SETS, -(-3 * l2_bytes // case.distinct_bytes))
        self.a, self.b, self.d = (operand.random_views(self.count) for operand in (case.a, case.b, case.d))
        self.c = self.d if case.in_place or not case.beta else case.c.random_views(self.count)


def our_run(case: Case, plan: Any, buffers: Buffers, stream: int) -> Run:
    workspace = torch.empty(plan.workspace_bytes, dtype=torch.uint8)

    def run(i: int) -> None:
        a, b, c, d = (views[i].data_ptr() for views in (buffers.a, buffers.b, buffers.c, buffers.d))
        plan.execute(case.alpha, a, b, case.beta, c, d, workspace.data_ptr(), stream)

    return run


def einsum_run(case: Case, buffers: Buffers) -> Run:
    def run(i: int) -> None:
        result, d = einsum(case, buffers.a[i], buffers.b[i]), buffers.d[i]
        strides = zip(d.shape, d.stride(), result.stride(), strict=True)
        if case.beta:
            torch.add(buffers.c[i] if case.beta == 1 else case.beta * buffers.c[i], result, alpha=case.alpha, out=d)
        elif case.alpha != 1:
            torch.mul(result, case.alpha, out=d)
        elif result.dtype != d.dtype or any(ours != theirs for extent, ours, theirs in strides if extent > 1):
            d.copy_(result)

    return run


def gemm_run(case: Case, buffers: Buffers) -> Run | None:
    batch, m, n, k = case.gemm_size
    if batch * (m * k + n * k + m * n) * case.a.dtype.itemsize * buffers.count > MAX_GEMM_BYTES:
        return None
    a, b, d = (
        Operand(case.a.type, "bij", (batch, rows, columns), (rows * columns, columns, 1)).random_views(buffers.count)
        for rows, columns in ((m, k), (n, k), (m, n))
    )
    if batch == 1:
        return lambda i: torch.mm(a[i][0], b[i][0].mT, out=d[i][0])
    return lambda i: torch.bmm(a[i], b[i].mT, out=d[i])


def blas_run(case: Case, buffers: Buffers) -> Run | None:
    if (case.a.labels, case.b.labels, case.d.labels) != ("mkb", "knb", "mnb"):
        return None

    def run(i: int) -> None:
        a, b, d = (views[i].permute(2, 0, 1) for views in (buffers.a, buffers.b, buffers.d))
        a, b = a.conj() if case.a.conjugate else a, b.conj() if case.b.conjugate else b
        d.baddbmm_(a, b, alpha=case.alpha, beta=case.beta)

    return run


def validate(case: Case, run: Run, buffers: Buffers) -> float:
    """The largest error in units of its bound, so above 1 the result is wrong."""
    wide = torch.complex128 if case.d.dtype.is_complex else torch.float64
    expected = case.alpha * einsum(case, buffers.a[0].to(wide), buffers.b[0].to(wide))
    if case.beta:
        expected = expected + case.beta * buffers.c[0].to(wide)
    if not (case.beta and case.in_place):
        buffers.d[0].copy_(torch.tensor(-1 if case.d.type == "i32" else math.nan))
    run(0)
    actual = buffers.d[0].to(wide)
    if case.d.type == "i32":
        return 0 if bool(((actual - expected) % 2**32 == 0).all()) else math.inf

    output = torch.finfo(case.d.dtype)
    if case.d.dtype.itemsize == 1:
        expected = expected.clamp(output.min, output.max)
    k = case.gemm_size[3]
    unit = 2.0**-53 if case.a.type in ("f64", "c128") else 2.0**-24
    relative = min(unit * (16 * math.sqrt(k) + k / 8), 0.02)  # tensor cores truncate their sums, hence the term in k
    if case.compute == "tf32" or case.a.dtype.itemsize == 1:
        relative += 2.0**-7
    magnitude = expected.abs()
    typical = max(float(magnitude.square().mean().sqrt()), abs(case.alpha) * math.sqrt(k) + abs(case.beta))
    bound = magnitude * (output.eps + relative) + (relative * typical + output.tiny * output.eps)
    return float(((actual - expected).abs() / bound).nan_to_num(math.inf, math.inf).max())


def elapsed_us(actions: Sequence[Callable[[], object]]) -> list[float]:
    events = [torch.cuda.Event(enable_timing=True) for _ in range(len(actions) + 1)]
    events[0].record()
    for action, event in zip(actions, events[1:], strict=True):
        action()
        event.record()
    events[-1].synchronize()
    return [1000 * start.elapsed_time(end) for start, end in itertools.pairwise(events)]


def capture(run: Run, sets: Sequence[int]) -> Any:
    graph = torch.cuda.CUDAGraph()  # not torch.cuda.graph, which collects garbage and empties the cache each time
    graph.capture_begin(capture_error_mode="thread_local")
    try:
        for i in sets:
            run(i)
    finally:
        graph.capture_end()
    return graph


class Contender:
    def __init__(self, run: Run, sets: int) -> None:
        run(0)  # loads kernels and lets cuBLAS take its workspace
        self.trial = capture(run, [0])  # kept: ending a graph may free that workspace, which the other one uses too
        call_us = max(1.0, elapsed_us([self.trial.replay] * 2)[1])
        self.calls = min(sets * math.ceil(MIN_GRAPH_US / call_us / sets), math.ceil(MAX_GRAPH_US / call_us))
        self.graph = self.trial if self.calls == 1 else capture(run, [i % sets for i in range(self.calls)])
        self.graph_us = self.calls * call_us


def race(contenders: dict[str, Contender], budget_us: float) -> dict[str, float]:
    """Median microseconds a call. The first round warms up, and the order turns from round to round."""
    names = list(contenders)
    rounds = min(max(round(budget_us / sum(c.graph_us for c in contenders.values())), 3), 15)
    order = [names[(turn + i) % len(names)] for turn in range(rounds + 1) for i in range(len(names))]
    samples = list(zip(order, elapsed_us([contenders[name].graph.replay for name in order]), strict=True))[len(names) :]
    return {name: statistics.median(us for n, us in samples if n == name) / contenders[name].calls for name in names}


def copy_bytes_per_us() -> float:
    """The better of a copy and an elementwise kernel, counting reads and writes."""
    source = torch.randn(1 << 28)
    target = torch.empty_like(source)
    ways = (functools.partial(target.copy_, source), functools.partial(torch.neg, source, out=target))
    return float(2 * source.nbytes / min(statistics.median(elapsed_us([way] * 9)) for way in ways))


def first_line(error: Exception) -> str:
    return (str(error) or type(error).__name__).splitlines()[0]


def measure(case: Case, plan: Any, arguments: argparse.Namespace, bandwidth: float) -> dict[str, Any]:
    if any(0 in operand.extents or min(operand.strides, default=0) < 0 for operand in case.operands):
        return {"status": "skipped", "reason": "it is empty, or has negative strides, which PyTorch lacks"}
    if case.entry.keys() & {"bias", "activation", "scales", "device_scalars", "pointer_batch"}:
        return {"status": "skipped", "reason": "the peers have no epilogues, device scalars or batches of pointers"}
    buffers = Buffers(case, torch.cuda.get_device_properties(0).L2_cache_size)
    ours = our_run(case, plan, buffers, torch.cuda.current_stream().cuda_stream)
    error = validate(case, ours, buffers)
    if error > 1:
        return {"status": "failed", "solution": plan.solution, "reason": f"the error is {error:.3g} times its bound"}

    torch.backends.cuda.matmul.allow_tf32 = case.compute == "tf32"
    contenders, missing = {"gemmsmith": Contender(ours, buffers.count)}, {}
    runs = {}  # they own buffers that their graphs use
    for peer, make_run in (("einsum", einsum_run), ("gemm", gemm_run), ("blas", blas_run)):
        try:
            if peer in arguments.against and (run := make_run(case, buffers)):
                runs[peer] = run
                contenders[peer] = Contender(run, buffers.count)
        except RuntimeError as refusal:
            missing[peer] = first_line(refusal)

    peer_us = race(contenders, 1e6 * arguments.seconds)
    time_us = peer_us.pop("gemmsmith")
    if "copy" in arguments.against:
        peer_us["copy"] = case.distinct_bytes / bandwidth
    return {
        "status": "passed",
        "solution": plan.solution,
        "time_us": time_us,
        "tflops": (8 if case.a.dtype.is_complex else 2) * math.prod(case.gemm_size) / time_us / 1e6,
        "gb_per_s": case.distinct_bytes / time_us / 1e3,
        "error": error,
        "peer_us": peer_us,
        "ratio": {peer: us / time_us for peer, us in peer_us.items()},
        "missing_peers": missing,
    }


def row(name: str, figures: str, ratios: dict[str, float], peers: Sequence[str]) -> str:
    return f"{name:<28}{figures:>19}" + "".join(f"{ratios[p]:8.2f}" if p in ratios else f"{'-':>8}" for p in peers)


def summarise(results: list[dict[str, Any]]) -> dict[str, dict[str, float]]:
    ratios = {peer: [r["ratio"][peer] for r in results if peer in r.get("ratio", {})] for peer in PEERS}
    return {
        name: {peer: statistic(values) for peer, values in ratios.items() if values}
        for name, statistic in (("geometric mean", statistics.geometric_mean), ("minimum", min))
    }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("specs", nargs="+", metavar="SPEC")
    parser.add_argument("--type", help="retypes every problem")
    parser.add_argument("--filter", action="append", metavar="GLOB", help="keeps the problems named so; repeatable")
    parser.add_argument("--solution", default="", help="forces one")
    parser.add_argument(
        "--against", type=lambda text: text.split(","), default=PEERS, help="default: " + ",".join(PEERS)
    )
    parser.add_argument("--seconds", type=float, default=0.1, help="of timing for each problem; default 0.1")
    parser.add_argument("--json", metavar="FILE", help="writes the results; - is standard output")
    parser.add_argument("--command", default=BUILD / "bin/gemmsmith", help="the gemmsmith command, which reads specs")
    arguments = parser.parse_args()
    if unknown := set(arguments.against) - set(PEERS):
        parser.error(f"unknown peers: {', '.join(sorted(unknown))}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    cases = read_cases(arguments)
    if not torch.cuda.is_available():
        print("race.py needs a GPU, and PyTorch finds none", file=sys.stderr)
        return 3
    say = functools.partial(print, file=sys.stderr if arguments.json == "-" else sys.stdout, flush=True)
    device = gemmsmith.Device("cuda:0")
    with ThreadPoolExecutor() as threads:
        plans = [threads.submit(make_plan, device, case, arguments.solution) for case in cases]
        torch.set_default_device("cuda:0")
        torch.cuda.set_stream(torch.cuda.Stream())  # the default stream cannot be captured
        torch.manual_seed(0)
    bandwidth = copy_bytes_per_us()

    say(f"{device.model}, PyTorch {torch.__version__}, copy bandwidth {bandwidth / 1e3:.0f} GB/s")
    say(f"{'problem':<28}{'us':>10}{'TFLOP/s':>9}" + "".join(f"{p:>8}" for p in arguments.against) + "  solution")
    results: list[dict[str, Any]] = []

    def report() -> str:
        head = {
            "device": {"name": device.name, "model": device.model, "arch": device.arch, "is_gpu": True},
            "versions": {"PyTorch": str(torch.__version__)},
            "complete": len(results) == len(cases),
            "copy_bytes_per_us": bandwidth,
        }
        return json.dumps({**head, "summary": summarise(results), "problems": results}, indent=1) + "\n"

    for case, plan in zip(cases, plans, strict=True):
        try:
            if torch.cuda.memory_reserved() > torch.cuda.get_device_properties(0).total_memory / 4:
                torch.cuda.empty_cache()  # it cannot be emptied during a capture
            result = measure(case, plan.result(), arguments, bandwidth)
        except (RuntimeError, ValueError, TypeError, MemoryError) as error:
            result = {"status": "failed", "reason": first_line(error)}
        results.append({"name": case.name, **result, "problem": case.entry})
        if arguments.json not in (None, "-"):  # each time, so that a run that is killed leaves what it had
            Path(arguments.json).write_text(report())
        if result["status"] == "passed":
            figures = f"{result['time_us']:10.1f}{result['tflops']:9.1f}"
            say(row(case.name, figures, result["ratio"], arguments.against), "", result["solution"])
        else:
            say(f"{case.name:<27} {result['status']}: {result['reason']}", result.get("solution", ""))

    for name, ratios in summarise(results).items():
        say(row(name, "", ratios, arguments.against))
    failures = sum(result["status"] == "failed" for result in results)
    if failures:
        say(f"{failures} of {len(results)} problems failed, and are left out of those figures")
    if arguments.json:
        (sys.stdout.write if arguments.json == "-" else Path(arguments.json).write_text)(report())
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
