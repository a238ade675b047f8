"""The C API's handles and plans, for callers who hold raw device pointers."""

import ctypes
import functools
import sys
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ._library import ARGUMENTS, MORE_ARGUMENTS, OPERAND_LIMIT, PlanInfo, call, create, failure, library
from ._problem import Problem, further_roles, state
from ._types import TYPES, scalar_bytes

_USUAL_ROLES = range(5)  # of A, B, C, D and the bias
_JIT_MODES = ("0", "wait", "background", "builtin")  # in the order of gemmsmith_jit
_JIT_SWITCHES = {"1": "wait", 1: "wait", 0: "0", "cached": "0"}

Jit = str | int | None


def jit_mode(jit: Jit) -> str | None:
    """The usual spelling."""
    if jit is None or jit in _JIT_MODES:
        return jit  # type: ignore[return-value]
    if isinstance(jit, str | int) and jit in _JIT_SWITCHES:
        return _JIT_SWITCHES[jit]
    raise ValueError(f"jit must be None, 'wait', 'background', '0' or 'builtin', not {jit!r}")


_handles: dict[str, int] = {}


class Device:
    """cuda[:N], hip[:N] or host[:ARCH]; by default $GEMMSMITH_DEVICE, else the first GPU.

    A device is opened once and never closed, since a captured graph may hold its kernels.
    """

    def __init__(self, name: str = "") -> None:
        if name not in _handles:  # with no lock, which a child could inherit while another thread held it
            opened = create("handle_create", name.encode())
            if _handles.setdefault(name, opened) != opened:
                library().gemmsmith_handle_destroy(opened)
        self._handle = _handles[name]
        info = library().gemmsmith_handle_get_device(self._handle).contents
        self.name: str = info.name.decode()
        self.model: str = info.model.decode()
        self.arch: str = info.arch.decode()

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (self.name,)


device_named = functools.cache(Device)


class _Options(NamedTuple):
    """The keywords of a Plan."""

    alignment_bytes: tuple[int, ...]
    workspace_limit_bytes: int | None
    solution: str
    expect_beta: bool
    jit: str | None
    default_jit: str | None
    roles: tuple[int, ...]  # of the problem's further operands


@functools.lru_cache(256)
def _stated_options(options: _Options) -> ctypes.c_void_p:
    stated = ctypes.c_void_p(create("options_create"))
    weakref.finalize(stated, library().gemmsmith_options_destroy, stated.value).atexit = False
    roles = (*_USUAL_ROLES, *options.roles)
    if len(options.alignment_bytes) > len(roles):
        raise ValueError(f"alignment_bytes has {len(options.alignment_bytes)} numbers, for {len(roles)} operands")
    for operand, alignment in zip(roles, options.alignment_bytes, strict=False):
        call("options_set_alignment", stated, operand, alignment)
    if options.workspace_limit_bytes is not None:
        call("options_set_workspace_limit", stated, options.workspace_limit_bytes)
    call("options_set_solution", stated, options.solution.encode())
    call("options_set_expect_beta", stated, options.expect_beta)
    for name, mode in (("jit", options.jit), ("default_jit", options.default_jit)):
        if mode is not None:
            call(f"options_set_{name}", stated, _JIT_MODES.index(mode))
    return stated


@functools.lru_cache(256)
def _host_scalars(alpha: complex, beta: complex, scalar_type: str) -> tuple[int, int, object]:
    """Their addresses, and what keeps them alive."""
    first, second = scalar_bytes("alpha", alpha, scalar_type), scalar_bytes("beta", beta, scalar_type)
    owner = ctypes.create_string_buffer(first + second)
    return ctypes.addressof(owner), ctypes.addressof(owner) + len(first), owner


class Plan:
    """A problem with its kernels compiled and loaded. Making one releases the GIL, so threads compile in parallel.

    `jit` overrides $GEMMSMITH_JIT, and `default_jit` holds where that is not set. Under "background" a plan may improve
    once, and its attributes then change.
    """

    def __init__(
        self,
        device: Device,
        problem: Problem,
        *,
        alignment_bytes: Sequence[int] = (16, 16, 16, 16),  # and perhaps the bias's, and then the further operands'
        workspace_limit_bytes: int | None = None,
        solution: str = "",
        expect_beta: bool = False,
        jit: Jit = None,
        default_jit: Jit = None,
    ) -> None:
        self._roles = further_roles(problem)
        modes = jit_mode(jit), jit_mode(default_jit)
        options = _Options(tuple(alignment_bytes), workspace_limit_bytes, solution, expect_beta, *modes, self._roles)
        opened = library()
        stated = create("problem_create")
        try:
            state(stated, problem)
            self._plan = create("plan_create", device._handle, stated, _stated_options(options))
        finally:
            opened.gemmsmith_problem_destroy(stated)
        self._destroy = opened.gemmsmith_plan_destroy
        self._request = (device, problem, options)
        self._info_address = opened.plan_info_address
        self._execute = opened.gemmsmith_plan_execute_with
        address = self._info_address(self._plan)
        info = PlanInfo.from_address(address)
        self._latest_workspace: tuple[int, int] = (address, info.workspace_bytes)
        self._first_workspace_bytes: int = info.workspace_bytes
        self._scalar_type = None if problem.device_scalars else TYPES[info.scalar_type].name

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if hasattr(self, "_destroy") and not is_finalizing():  # at exit a daemon thread may be in the midst of using it
            self._destroy(self._plan)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, here or in another process, is planned anew."""
        device, problem, options = self._request
        keywords = {name: value for name, value in options._asdict().items() if name != "roles"}
        return functools.partial(Plan, **keywords), (device, problem)

    @property
    def solution(self) -> str:
        return str(PlanInfo.from_address(self._info_address(self._plan)).solution.decode())

    @property
    def predicted_us(self) -> float:
        return float(PlanInfo.from_address(self._info_address(self._plan)).predicted_us)

    @property
    def workspace_bytes(self) -> int:
        address, size = self._latest_workspace
        if (latest := self._info_address(self._plan)) != address:  # an improved plan has a new info
            size = PlanInfo.from_address(latest).workspace_bytes
            self._latest_workspace = (latest, size)
        return size

    def execute(
        self,
        alpha: complex,
        a: int,
        b: int,
        beta: complex,
        c: int,
        d: int,
        workspace: int = 0,
        stream: int = 0,
        workspace_bytes: int | None = None,
        *,
        bias: int = 0,
        scales: Sequence[int] = (0, 0, 0, 0),
        operands: Sequence[int] = (),
    ) -> None:
        """Queues the plan. `workspace` is 0 for the library's own pool, or else holds `workspace_bytes`: by default,
        what the plan needed when it was made.

        `scales` are the addresses of those of A, B, C and D, or 0 for 1. With device scalars, `alpha` and `beta` are
        addresses too. `operands` are those of the problem's `operands` and then of its `tensors`, in their order.
        """
        if self._scalar_type:
            alpha, beta, _owner = _host_scalars(alpha, beta, self._scalar_type)
        if workspace_bytes is None:
            workspace_bytes = self._first_workspace_bytes
        scale_a, scale_b, scale_c, scale_d = scales
        more = self._further_arguments(operands) if operands or self._roles else b""
        arguments = ARGUMENTS.pack(
            ARGUMENTS.size + len(more), alpha, a, b, beta, c, d, workspace, workspace_bytes, stream,
            bias, scale_a, scale_b, scale_c, scale_d,
        )  # fmt: skip
        if status := self._execute(self._plan, arguments + more):
            raise failure(status)

    def _further_arguments(self, operands: Sequence[int]) -> bytes:
        if len(operands) != len(self._roles):
            raise ValueError(f"the problem has {len(self._roles)} further operands, but {len(operands)} are given")
        by_role = [0] * OPERAND_LIMIT
        for role, address in zip(self._roles, operands, strict=True):
            by_role[role] = address
        return MORE_ARGUMENTS.pack(*by_role)
