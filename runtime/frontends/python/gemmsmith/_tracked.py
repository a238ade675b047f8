"""A call on tensors that PyTorch must see, for a derivative or a trace."""

import os
from typing import Any, NoReturn

import torch

from ._call import SCALES, TORCH, Call, operator
from ._composed import differentiable
from ._frameworks import framework_of
from ._operand import Operand
from ._request import Further
from ._tensors import is_intercepted
from ._types import as_number, type_of
from ._windows import Windows

_NOTHING_FURTHER = Further()


def _number_and_tensor(name: str, value: Any, default: int) -> tuple[Any, Any]:
    if framework_of(name, value) is TORCH:
        return default, value
    return value if isinstance(value, torch.SymInt | torch.SymFloat) else as_number(name, value), None


def _refuse(what: str) -> NoReturn:
    raise ValueError(
        f"there is no derivative or operator for {what}, but an argument requires grad, has a tangent or is being"
        " traced; call it under torch.no_grad() or on detached tensors, outside any trace but torch.compile's"
    )


def _as_tensor(operand: Any) -> Any:
    """Windows become a view of a padded copy."""
    if not isinstance(operand, Operand):
        return operand
    if not isinstance(operand, Windows):
        _refuse(operand.description)
    x, reading = operand.array, operand.reading
    if not isinstance(x, torch.Tensor):
        return x
    for (axis, stride, dilation, before), taps in zip(reading.slides, reading.shape[x.ndim :], strict=True):
        reach = (taps - 1) * dilation + 1
        after = (reading.shape[axis] - 1) * stride + reach - before - x.shape[axis]
        padded = torch.nn.functional.pad(x, (0, 0) * (x.ndim - 1 - axis) + (before, max(after, 0)))
        x = padded.unfold(axis, reach, stride)[..., ::dilation]
    return x


def contract(
    subscripts: str,
    a: Any,
    b: Any,
    *,
    further: Further = _NOTHING_FURTHER,
    out: Any = None,
    c: Any = None,
    alpha: Any = 1,
    beta: Any = 0,
    conj_a: bool = False,
    conj_b: bool = False,
    compute: str | None = None,
    out_dtype: Any = None,
    bias: Any = None,
    activation: str | None = None,
    scales: tuple[Any, ...] | None = None,
    jit: str | None = None,
    default_jit: str = "background",
) -> Any:
    gate, triangle, epilogue, tensors, ends, ragged, gather, triangular = further
    if epilogue is not None or tensors:
        _refuse("an epilogue")
    if triangular is not None:
        _refuse("trsm" if triangular.solve else "trmm")
    a, b = _as_tensor(a), _as_tensor(b)
    for name, value in {"a": a, "b": b, "out": out, "c": c, "bias": bias, "offs": ends, "gather": gather}.items():
        if (value is not None or name in ("a", "b")) and framework_of(name, value) is not TORCH:
            raise TypeError(f"{name} must be a tensor too, as PyTorch tracks this call; not {type(value).__name__}")
    alpha, device_alpha = _number_and_tensor("alpha", alpha, 1)
    beta, device_beta = _number_and_tensor("beta", beta, 0)
    if c is None and (device_beta is not None or beta != 0):
        raise ValueError("a nonzero beta needs c")
    factors = {}
    for name, scale in zip(SCALES, scales or (), strict=False):
        if scale is not None:
            number, tensor = _number_and_tensor(name, scale, 1)
            factors[name] = TORCH.scalar(number, torch.float32, a) if tensor is None else tensor

    dtype = None if out_dtype is None else TORCH.dtype_of(type_of(out_dtype))
    if out is not None:
        if dtype not in (None, out.dtype):
            raise ValueError(f"out_dtype is {dtype}, but out is {out.dtype}")
        dtype = out.dtype
    if jit is None and default_jit == "wait" and not os.environ.get("GEMMSMITH_JIT"):
        jit = "wait"
    call = Call(
        subscripts, a.conj() if conj_a else a, b.conj() if conj_b else b, compute, jit, alpha, dtype, bias, activation,
        c, beta, device_alpha, device_beta, gate=gate, triangle=triangle, ends=ends, ragged=ragged, gather=gather,
        **factors,
    )  # fmt: skip

    result = operator()(*call) if is_intercepted(call.tensors) else differentiable(call, None)
    if out is None:
        return result
    if out.shape != result.shape:
        raise ValueError(f"out has the shape {tuple(out.shape)}, but the result has {tuple(result.shape)}")
    written = call.written()
    TORCH.assign(out, result if written is None else torch.where(written, result, out))
    return out
