"""What the package does for tensors on a GPU, with the host device's memory and stream standing in."""

import ctypes
from collections.abc import Iterator
from typing import Any

import pytest

from gemmsmith import (
    Device,
    _contraction,
    _frameworks,
    _job,
    _library,
    _many,
    _plan,
    contract,
    contract_many,
    einsum,
    grouped_mm,
)

torch = pytest.importorskip("torch")

STREAM = 0x5EED


@pytest.fixture
def executions(monkeypatch: pytest.MonkeyPatch) -> Iterator[list[dict[str, int]]]:
    """The workspace and stream that each execution is given."""
    seen = []
    execute = _library.library().gemmsmith_plan_execute_with

    def watched(plan: int, arguments: bytes) -> Any:
        seen.append(
            dict(zip(("workspace", "size", "stream"), _library.ARGUMENTS.unpack_from(arguments)[7:], strict=False))
        )
        return execute(plan, arguments)

    def workspace(size: int, _: Any) -> tuple[int, Any]:
        owner = torch.empty(size + 256, dtype=torch.uint8)  # only a GPU's memory comes aligned
        return owner.data_ptr() + -owner.data_ptr() % 256, owner

    def forget() -> None:
        _contraction._products.clear()
        _many._lists.clear()
        _contraction._for_contraction.cache_clear()

    monkeypatch.setattr(_library.library(), "gemmsmith_plan_execute_with", watched)
    monkeypatch.setattr(_job, "HOST", None)
    monkeypatch.setattr(_job, "device_named", lambda _: Device("host"))
    monkeypatch.setattr(_frameworks.framework_named("torch"), "stream", lambda _: STREAM)
    monkeypatch.setattr(_frameworks.framework_named("torch"), "workspace", workspace)
    forget()
    yield seen
    forget()


def test_calls_run_in_place_on_the_current_stream(executions: list[Any]) -> None:
    memory = torch.arange(14.0, requires_grad=True)
    for shift in (0, 1, 2):
        a = memory[shift : shift + 12].view(3, 4)
        ours, theirs = einsum("ik,jk,jl->il", a, a, a), a @ a.T @ a
        torch.testing.assert_close(
            *((x, *torch.autograd.grad(x.sum(), memory, retain_graph=True)) for x in (ours, theirs))
        )
    x = memory.detach()
    fused = contract("i,i->i", x, x, c=x, alpha=torch.tensor(2.0), beta=3, bias=x, scale_d=0.5)
    torch.testing.assert_close(fused, x * x + 2 * x)
    assert [each["stream"] for each in executions] == [STREAM] * 19


@pytest.mark.usefixtures("_quick_on_the_host")
def test_further_operands_and_lists_run_in_place(executions: list[Any]) -> None:
    memory, ends, b = (
        torch.arange(14.0),
        torch.tensor([1, 1, 3, 3], dtype=torch.int32),
        torch.arange(24.0).view(3, 4, 2),
    )
    for shift in (0, 1):
        a = memory[shift : shift + 12].view(3, 4)
        expected = torch.cat([a[:1] @ b[0], a[1:] @ b[2 - shift]])
        torch.testing.assert_close(grouped_mm(a, b, ends[shift : shift + 3]), expected)
        torch.testing.assert_close(contract_many("mk,kn->mn", [a, a[1:]], [b[0], b[1]]), [a @ b[0], a[1:] @ b[1]])
    assert [each["stream"] for each in executions] == [STREAM] * 4


def test_a_plan_that_improves_gets_its_new_workspace(executions: list[Any], monkeypatch: pytest.MonkeyPatch) -> None:
    x, memory = torch.ones(3), ctypes.create_string_buffer(1024)
    address = ctypes.addressof(memory) + -ctypes.addressof(memory) % 256
    einsum("i,i", x, x)
    (job,) = _contraction._products.values()
    improved = _library.PlanInfo(workspace_bytes=512)
    monkeypatch.setattr(job._usual_plan, "_info_address", lambda _: ctypes.addressof(improved))
    monkeypatch.setattr(job.framework, "workspace", lambda size, _: (address, memory))
    assert einsum("i,i", x, x) == 3
    assert [(each["workspace"], each["size"]) for each in executions] == [(0, 0), (address, 512)]


@pytest.mark.parametrize(
    ("function", "jit", "variable", "deterministic", "modes"),
    [
        (einsum, None, "", False, (None, "background")),
        (contract, None, "", False, (None, "wait")),
        (lambda _, x, y, jit: grouped_mm(x[None, None], y[None, :, None]), None, "", False, (None, "background")),
        (lambda *given, jit: contract(*given, epilogue="d = acc"), None, "", False, (None, "wait")),
        (lambda labels, x, y, jit: contract_many(labels, [x], [y])[0], None, "", True, ("builtin", "background")),
        (einsum, 1, "0", False, ("wait", "background")),
        (contract, "0", "", True, ("0", "wait")),
        (einsum, None, "", True, ("builtin", "background")),
        (einsum, None, "wait", True, (None, "background")),
        (contract, None, "", True, (None, "wait")),
        (contract, None, "background", True, ("builtin", "wait")),
        (contract, None, "Background", True, ("builtin", "wait")),
        (contract, "cached", "", False, ("0", "wait")),
        (contract, "background", "", True, ("builtin", "wait")),
    ],
)
@pytest.mark.usefixtures("executions")
def test_the_mode_of_compiling_reaches_the_library(
    monkeypatch: pytest.MonkeyPatch, function: Any, jit: Any, variable: str, deterministic: bool, modes: Any
) -> None:
    seen = []
    stated = _plan._stated_options

    def watched(options: Any) -> Any:
        seen.append((options.jit, options.default_jit))
        return stated(options)

    monkeypatch.setattr(_plan, "_stated_options", watched)
    monkeypatch.setenv("GEMMSMITH_JIT", variable)
    monkeypatch.setattr(_frameworks.framework_named("torch"), "is_deterministic", lambda: deterministic)
    assert function("i,i", torch.ones(3), torch.ones(3), jit=jit) == 3
    assert seen == [modes]
