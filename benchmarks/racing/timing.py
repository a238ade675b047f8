"""The GPU's times, from graphs that take turns, and the host's."""

import functools
import itertools
import math
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

from . import Run, torch

MIN_GRAPH_US = 1000  # hides the cost of launching a graph
MAX_GRAPH_US = 10_000
HOST_LAP_CALLS = 200  # too few to fill the queue of launches, so the host never waits for the GPU


def elapsed_us(actions: Sequence[Callable[[], object]]) -> list[float]:
    events = [torch.cuda.Event(enable_timing=True) for _ in range(len(actions) + 1)]
    events[0].record()
    for action, event in zip(actions, events[1:], strict=True):
        action()
        event.record()
    events[-1].synchronize()
    return [1000 * start.elapsed_time(end) for start, end in itertools.pairwise(events)]


def host_lap_us(call: Callable[[], object]) -> float:
    """The host's time for one call, over a lap that starts on an idle GPU."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(HOST_LAP_CALLS):
        call()
    return (time.perf_counter() - start) * 1e6 / HOST_LAP_CALLS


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
