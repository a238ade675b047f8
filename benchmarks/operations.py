#!/usr/bin/env python3
"""Races grouped, scaled and sparse products and convolutions against PyTorch's best call for each, on the GPU.

The sizes are those of the specs of the same names in configs. A ratio is the best peer's time over gemmsmith's. In the
suites `gather` and `fused` the peer is gemmsmith, with no gather or no epilogue. `gemmsmith run` races the other peers.
"""

import argparse
import os
import statistics
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from racing import BUILD, Run, torch
from racing.cases import MAX_BUFFER_SETS
from racing.command import add_command_option, first_line, is_wanted, list_problems
from racing.operations import OPERATIONS, Call, Operation, Source
from racing.timing import Contender, race

SPECS = ("grouped", "scaled", "fused", "sparse", "convolution")
TOLERANCES = {2: 2.0**-6, 4: 2.0**-12, 8: 2.0**-36}  # by a result's bytes; of its own size plus the typical one
FAILURES = (RuntimeError, ValueError, TypeError, KeyError, MemoryError)


def read_entries(arguments: argparse.Namespace) -> list[dict[str, Any]]:
    entries = []
    for spec in SPECS:
        for entry in list_problems(arguments.command, BUILD.parent / f"configs/{spec}.yaml"):
            entry["name"] = f"{spec}/{entry['name']}"
            if is_wanted(entry["name"], arguments.filter) and entry.keys() & OPERATIONS.keys():
                entries.append(entry)
    return entries


def shrink(entry: dict[str, Any]) -> None:
    """To a size that the host device runs at once."""
    small = {"g": 3, "m": 27, "n": 16, "k": 256 if "block_scales" in entry else 32, "b": 1, "c": 8, "o": 8}
    entry["sizes"] = {label: small.get(label, extent) for label, extent in entry["sizes"].items()}
    for slide in entry.get("windows", {}).get("a", ()):
        slide["extent"] = 4
    if "gather" in entry:
        entry["gather"]["a"]["extent"] = 9
    if "sparse" in entry:
        entry["sparse"]["nonzeros"] = 81


def prepare(entry: dict[str, Any], device: str) -> Operation:
    """A first call compiles the kernels, which releases the GIL."""
    build = next(build for key, build in OPERATIONS.items() if key in entry)
    operation = build(entry, Source(entry, device))
    buffers = operation.make()
    operation.ours(*buffers)
    if operation.peers_are_ours:
        for peer in operation.peers.values():
            peer(*buffers)
    return operation


def validate(call: Call, operation: Operation, buffers: tuple[Any, ...]) -> None:
    expected = operation.reference(*buffers)
    actual = call(*buffers)
    bound = TOLERANCES[actual.dtype.itemsize] * (expected.abs() + expected.square().mean().sqrt())
    error = float(((actual - expected).abs() / bound).max())
    if not error <= 1:
        raise ValueError(f"the error is {error:.3g} times its bound")


def bytes_of(tensor: Any) -> int:
    return int(tensor.values().nbytes + tensor.col_indices().nbytes if tensor.is_sparse_csr else tensor.nbytes)


def measure(operation: Operation, arguments: argparse.Namespace) -> tuple[dict[str, float], dict[str, str]]:
    """The microseconds of gemmsmith and of each peer, and why any peer is missing. A smoke run has no times."""
    sets = [operation.make()]
    validate(operation.ours, operation, sets[0])
    calls, missing = {"gemmsmith": operation.ours}, {}
    for name, peer in operation.peers.items():
        try:
            if operation.peers_are_ours:
                peer(*sets[0])
            else:
                validate(peer, operation, sets[0])
            calls[name] = peer
        except FAILURES as error:
            missing[name] = first_line(error)
    if arguments.smoke:
        return {}, missing

    l2_bytes = torch.cuda.get_device_properties(0).L2_cache_size
    sets += [operation.make() for _ in range(min(MAX_BUFFER_SETS - 1, 3 * l2_bytes // sum(map(bytes_of, sets[0]))))]
    for buffers in sets[1:]:
        operation.ours(*buffers)

    def on_sets(call: Call) -> Run:
        return lambda i: call(*sets[i])

    contenders = {name: Contender(on_sets(call), len(sets)) for name, call in calls.items()}
    return race(contenders, 1e6 * arguments.seconds), missing


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--filter", action="append", metavar="GLOB", help="such as 'scaled/*'; repeatable")
    parser.add_argument("--seconds", type=float, default=0.2, help="of timing for each problem; default 0.2")
    parser.add_argument("--smoke", action="store_true", help="only validates, at tiny sizes on the host device")
    add_command_option(parser)
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    entries = read_entries(arguments)
    os.environ.setdefault("GEMMSMITH_JIT", "wait")
    if arguments.smoke:
        os.environ["GEMMSMITH_DEVICE"] = "host"
        for entry in entries:
            shrink(entry)
    elif not torch.cuda.is_available():
        print("operations.py needs a GPU, and PyTorch finds none", file=sys.stderr)
        return 3
    else:
        print(f"{torch.cuda.get_device_name(0)}, PyTorch {torch.__version__}")
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 12)) as threads:
        prepared = [threads.submit(prepare, entry, "cpu" if arguments.smoke else "cuda:0") for entry in entries]
    if not arguments.smoke:
        torch.backends.cudnn.benchmark = True
        torch.cuda.synchronize()
        torch.cuda.set_stream(torch.cuda.Stream())  # the default stream cannot be captured

    print(f"{'problem':<46}{'us':>9}{'ratio':>7}  peers")
    ratios, failures = defaultdict(list), 0
    for entry, future in zip(entries, prepared, strict=True):
        try:
            torch.cuda.empty_cache()  # it cannot be emptied during a capture
            times, missing = measure(future.result(), arguments)
        except FAILURES as error:
            failures += 1
            print(f"{entry['name']:<46} failed: {first_line(error)}", flush=True)
            continue
        ours = times.pop("gemmsmith", None)
        figures = f"{'passed' if ours is None else format(ours, '.1f'):>9}{'-':>7}"
        if ours and times:
            ratios[future.result().suite].append(ratio := min(times.values()) / ours)
            figures = f"{ours:9.1f}{ratio:7.2f}"
        notes = [f"{name} {us:.1f}" for name, us in times.items()] + [
            f"no {name}: {why}" for name, why in missing.items()
        ]
        print(f"{entry['name']:<46}{figures}  {'; '.join(notes)}", flush=True)

    for suite, values in ratios.items():
        mean = statistics.geometric_mean(values)
        print(f"{suite:<12} geometric mean {mean:.2f}, least {min(values):.2f}, of {len(values)}")
    if failures:
        print(f"{failures} of {len(entries)} problems failed, and are left out of those figures")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
