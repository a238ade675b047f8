"""A call on tensors that PyTorch must see, for a derivative or a trace."""

import importlib
import os
from typing import Any, NoReturn

import torch

from ._autograd import needs_derivative
from ._call import TORCH, Call, operator
from ._composed import differentiable
from ._extras import SCALES
from ._frameworks import framework_of
from ._operand import Operand, arrays_of
from ._request import Further
from ._sparse import Csr
from ._tensors import is_intercepted
from ._types import as_number, type_of
from ._windows import Windows


def _number_and_tensor(name: str, value: Any, default: int) -> tuple[Any, Any]:
    if framework_of(name, value) is TORCH:
        return default, value
    return value if isinstance(value, torch.SymInt | torch.SymFloat) else as_number(name, value), None


def _refuse(what: str) -> NoReturn:
    raise ValueError(
        f"there is no derivative for {what}, but an argument requires grad, has a tangent or is under torch.func;"
        " call it under torch.no_grad(), or on detached tensors"
    )


def _unfolded(windows: Windows) -> Any:
    """A view of a padded copy."""
    x, reading = windows.array, windows.reading
    for (axis, stride, before, dilation), taps in zip(reading.slides, reading.shape[x.ndim :], strict=True):
        reach = (taps - 1) * dilation + 1
        after = (reading.shape[axis] - 1) * stride + reach - before - x.shape[axis]
        padded = torch.nn.functional.pad(x, (0, 0) * (x.ndim - 1 - axis) + (before, max(after, 0)))
        x = padded.unfold(axis, reach, stride)[..., ::dilation]
    return x


def _as_tensor(operand: Any, call: Call, arrays: list[Any]) -> Any:
    """For a derivative."""
    if isinstance(operand, Windows):
        return _unfolded(operand)
    if isinstance(operand, Csr):
        if operand.matrix.requires_grad:
            _refuse("the values of a CSR matrix")
        if is_intercepted(arrays):
            raise ValueError("a product with a CSR matrix cannot be traced, nor run under torch.func or forward mode")
        if not call.is_dense:
            _refuse("a CSR matrix with a gate, a triangle, groups or arrays of scales")
        return operand.matrix
    return _refuse("packed weights") if isinstance(operand, Operand) else operand


def _conjugate(x: Any) -> Any:
    return x.conj_physical() if x.is_sparse_csr else x.conj()


def _check_tensors(named: list[tuple[str, Any]]) -> None:
    for name, value in named:
        if framework_of(name, value) is not TORCH:
            raise TypeError(f"{name} must be a tensor too, as PyTorch tracks this call; not {type(value).__name__}")


def contract(
    subscripts: str,
    a: Any,
    b: Any,
    *,
    further: Further,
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
    gate, triangle, epilogue, tensors, ends, ragged, gather, triangular, hermitian = further
    optional = {"out": out, "c": c, "bias": bias, "offs": ends, "gather": gather}
    named = [(name, y) for name, x in (("a", a), ("b", b)) for y in arrays_of(x)]
    named += [*(tensors or {}).items(), *((name, x) for name, x in optional.items() if x is not None)]
    _check_tensors(named)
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
        subscripts, a, b, compute, jit, alpha, dtype, bias, activation, c, beta, device_alpha, device_beta,
        gate=gate, triangle=triangle, ends=ends, ragged=ragged, gather=gather, hermitian=hermitian, **factors,
    )  # fmt: skip

    arrays = call.tensors
    is_sparse = isinstance(a, Csr) or isinstance(b, Csr)
    has_no_derivative = epilogue is not None or bool(tensors) or triangular is not None
    if has_no_derivative or isinstance(a, Operand) or isinstance(b, Operand):
        arrays += [value for _, value in named]
        if not (is_sparse or needs_derivative(arrays) or torch._C._are_functorch_transforms_active()):
            return importlib.import_module("gemmsmith._opaque").record(call, further, out, conj_a, conj_b)
        if has_no_derivative:
            _refuse("an epilogue" if triangular is None else "trsm" if triangular.solve else "trmm")
        call = call._replace(a=_as_tensor(a, call, arrays), b=_as_tensor(b, call, arrays))
    if conj_a or conj_b:
        call = call._replace(a=_conjugate(call.a) if conj_a else call.a, b=_conjugate(call.b) if conj_b else call.b)

    result = operator()(*call) if is_intercepted(arrays) else differentiable(call, None)
    if out is None:
        return result
    if out.shape != result.shape:
        raise ValueError(f"out has the shape {tuple(out.shape)}, but the result has {tuple(result.shape)}")
    written = call.written()
    TORCH.assign(out, result if written is None else torch.where(written, result, out))
    return out
