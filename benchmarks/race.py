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
import functools
import json
import math
import statistics
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from racing import gemmsmith, torch
from racing.cases import Buffers, Case, read_cases
from racing.command import add_command_option, first_line
from racing.runs import blas_run, einsum_run, gemm_run, make_plan, our_run, validate
from racing.timing import Contender, copy_bytes_per_us, race

PEERS = ("einsum", "gemm", "blas", "copy")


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
    add_command_option(parser)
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
