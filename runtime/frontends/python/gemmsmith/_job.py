"""Where a call runs, and what is kept for its layouts so that repeating it is a lookup."""

import functools
import operator
import os
from typing import Any

from ._frameworks import HOST, Framework, Layout
from ._library import call
from ._plan import Device, Plan, device_named
from ._problem import Problem

USEFUL_ALIGNMENT_BYTES = 16  # no kernel gains from more

JitModes = tuple[str | None, str]  # a plan's `jit` and `default_jit`


def jit_modes(jit: str | None, default: str, deterministic: bool) -> JitModes:
    """A plan that improves in the background changes its bits."""
    if deterministic and (jit or os.environ.get("GEMMSMITH_JIT", "").lower() or default) == "background":
        return "builtin", default
    return jit, default


def staging_device() -> Device:
    """Where host arrays go."""
    return device_named(os.environ.get("GEMMSMITH_DEVICE", ""))


def gpu_of(framework: Framework, ordinal: int) -> Device:
    return device_named(f"{framework.back_end}:{ordinal}")


def synchronize(framework: Framework, ordinal: int) -> None:
    """Waits for the framework's current stream, unless the arrays are on the host."""
    if ordinal != HOST:
        call("synchronize", gpu_of(framework, ordinal)._handle, framework.stream(ordinal))


def make_room(jobs: dict[Any, Any], most: int) -> None:
    """A full cache loses every fourth job: not the oldest, which a long cycle of shapes is about to need again."""
    if len(jobs) >= most:
        for old in list(jobs)[::4]:
            jobs.pop(old, None)


class Job:
    """A problem on the device of some arrays, and its plans by the alignment of the operands."""

    def __init__(self, problem: Problem, like: Layout, modes: JitModes) -> None:
        self.problem = problem
        self.framework = like.framework
        self.ordinal = like.device
        self.gpu = None if like.device == HOST else gpu_of(like.framework, like.device)
        self._modes = modes
        self._plans: dict[tuple[Any, ...], Plan] = {}

    def plan(self, device: Device, expect_beta: bool, *addresses: int) -> Plan:
        """The addresses are in the order of a Plan's `alignment_bytes`."""
        cap = USEFUL_ALIGNMENT_BYTES
        alignments: tuple[int, ...] = ()
        if functools.reduce(operator.or_, addresses) % cap:
            alignments = tuple((address | cap) & -(address | cap) for address in addresses)
        key = (device, expect_beta, alignments)
        plan = self._plans.get(key)
        if plan is None:
            jit, default = self._modes
            plan = self._plans[key] = Plan(
                device, self.problem, alignment_bytes=alignments, expect_beta=expect_beta, jit=jit, default_jit=default
            )
        return plan
