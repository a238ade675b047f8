"""The C API's handles, problems and plans, for callers who hold raw device pointers."""

import contextlib
import ctypes
import threading
import weakref
from collections.abc import Sequence
from typing import NamedTuple

from ._library import call, create, failure, library
from ._types import TYPES, scalar_bytes, type_named

_COMPUTES = (None, "tf32", "split")  # in the order of gemmsmith_compute


class Tensor(NamedTuple):
    type: str
    labels: str  # one character for each index
    extents: tuple[int, ...]
    strides: tuple[int, ...]  # in elements
    conjugate: bool = False


class Problem(NamedTuple):
    """D = alpha * sum(A * B) + beta * C."""

    a: Tensor
    b: Tensor
    c: Tensor
    d: Tensor
    compute: str | None = None


_handles: dict[str, int] = {}
_handles_lock = threading.Lock()


class Device:
    """cuda[:N] or host[:ARCH]; by default $GEMMSMITH_DEVICE, else the first GPU.

    A device is opened once and never closed, since a captured graph may hold its kernels.
    """

    def __init__(self, name: str = "") -> None:
        with _handles_lock:
            if name not in _handles:
                _handles[name] = create("handle_create", name.encode())
        self.handle = _handles[name]
        info = library().gemmsmith_handle_device(self.handle).contents
        self.name: str = info.name.decode()
        self.model: str = info.model.decode()
        self.arch: str = info.arch.decode()


def _set_tensor(problem: int, operand: int, tensor: Tensor) -> None:
    rank = len(tensor.labels)
    if len(tensor.extents) != rank or len(tensor.strides) != rank:
        raise ValueError(f"{'ABCD'[operand]} needs one extent and one stride for each of its labels")
    if not all(-(2**63) <= value < 2**63 for value in (*tensor.extents, *tensor.strides)):
        raise ValueError(f"an extent or a stride of {'ABCD'[operand]} passes 63 bits")
    labels = (ctypes.c_int32 * rank)(*map(ord, tensor.labels))
    extents = (ctypes.c_int64 * rank)(*tensor.extents)
    strides = (ctypes.c_int64 * rank)(*tensor.strides)
    call("problem_set_tensor", problem, operand, TYPES.index(type_named(tensor.type)), rank, labels, extents, strides)
    call("problem_set_conjugate", problem, operand, tensor.conjugate)


class Plan:
    """A problem with its kernels compiled and loaded. Making one releases the GIL, so threads compile in parallel."""

    def __init__(
        self,
        device: Device,
        problem: Problem,
        *,
        alignment_bytes: Sequence[int] = (16, 16, 16, 16),
        workspace_limit_bytes: int | None = None,
        solution: str = "",
        expect_beta: bool = False,
    ) -> None:
        if problem.compute not in _COMPUTES:
            raise ValueError(f"compute must be None, 'tf32' or 'split', not {problem.compute!r}")
        with contextlib.ExitStack() as cleanup:
            stated = create("problem_create")
            cleanup.callback(library().gemmsmith_problem_destroy, stated)
            options = create("options_create")
            cleanup.callback(library().gemmsmith_options_destroy, options)

            for operand, tensor in enumerate(problem[:4]):
                _set_tensor(stated, operand, tensor)
                call("options_set_alignment", options, operand, alignment_bytes[operand])
            call("problem_set_compute", stated, _COMPUTES.index(problem.compute))
            call("options_set_solution", options, solution.encode())
            call("options_set_expect_beta", options, expect_beta)
            if workspace_limit_bytes is not None:
                call("options_set_workspace_limit", options, workspace_limit_bytes)
            self._plan = create("plan_create", device.handle, stated, options)
        # Not at exit, when another thread or an exit handler may still be using it.
        weakref.finalize(self, library().gemmsmith_plan_destroy, self._plan).atexit = False

        info = library().gemmsmith_plan_get_info(self._plan).contents
        self.solution: str = info.solution.decode()
        self.workspace_bytes: int = info.workspace_bytes
        self._scalar_type = TYPES[info.scalar_type].name
        self._one = scalar_bytes("one", 1, self._scalar_type)
        self._zero = scalar_bytes("zero", 0, self._scalar_type)
        self._execute = library().gemmsmith_plan_execute

    def execute(
        self, alpha: complex, a: int, b: int, beta: complex, c: int, d: int, workspace: int = 0, stream: int = 0
    ) -> None:
        """Queues the plan. `workspace` holds `workspace_bytes`, or is 0 for the library's own pool."""
        alpha_bytes = self._one if alpha == 1 else scalar_bytes("alpha", alpha, self._scalar_type)
        beta_bytes = self._zero if beta == 0 else scalar_bytes("beta", beta, self._scalar_type)
        status = self._execute(self._plan, alpha_bytes, a, b, beta_bytes, c, d, workspace, self.workspace_bytes, stream)
        if status:
            raise failure(status)
