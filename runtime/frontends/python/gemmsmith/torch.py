"""Sends an unmodified model's torch.einsum and torch.tensordot here. Importing this also registers the operators."""

import contextlib
import functools
import os
import threading
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.autograd import forward_ad
from torch.backends import opt_einsum

from . import _opaque, _operator  # noqa: F401
from ._einsum import einsum
from ._tensordot import tensordot_subscripts

__all__ = ["enabled"]

_NATIVE = torch._C._VariableFunctions
_OPT_EINSUM = opt_einsum.get_opt_einsum()
_TRACED = (FakeTensor, FunctionalTensor)
_CACHE_TAG = "+gemmsmith"

_lock = threading.Lock()
_open_blocks = 0
_compiled_forward_mode = False


def _may_miss_tangents() -> bool:
    """A compiled graph enters forward mode without telling forward_ad, so we can see that only as it is traced."""
    global _compiled_forward_mode
    if forward_ad._current_level >= 0 and torch._guards.TracingContext.try_get() and not _compiled_forward_mode:
        _compiled_forward_mode = True
        warnings.warn(
            "forward mode is being compiled, so gemmsmith.torch.enabled() leaves all calls to PyTorch from now on; "
            "gemmsmith.einsum has no such limit",
            stacklevel=2,
        )
    return _compiled_forward_mode


def _are_ours(tensors: Sequence[Any]) -> bool:
    """A trip to the GPU and back would be slower than PyTorch, so CPU tensors are for the host device alone."""
    for tensor in tensors:
        if not isinstance(tensor, torch.Tensor) or tensor.is_nested:
            return False
        # PyTorch has its own rules for the type of a sum of integers, and for mixed types.
        is_mixed = tensor.dtype != tensors[0].dtype and not torch.is_autocast_enabled(tensor.device.type)
        if is_mixed or not (tensor.is_floating_point() or tensor.is_complex()):
            return False
        if not (tensor.is_cuda or (tensor.is_cpu and os.environ.get("GEMMSMITH_DEVICE", "").startswith("host"))):
            return False
        # A subclass such as DTensor has rules for PyTorch's own operators alone.
        if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ and not isinstance(tensor, _TRACED):
            return False
    return not _may_miss_tangents()


def _after_refusal(result: Any, refusal: str | None) -> Any:
    """PyTorch found no mistake in the call, so the cause lies with us or with our settings."""
    if refusal:
        warnings.warn(f"gemmsmith.torch.enabled() leaves a call to PyTorch: {refusal}", stacklevel=2)
    return result


def _einsum(equation: str, operands: Sequence[Any], **keywords: Any) -> Any:
    refusal = None
    if _are_ours(operands) and isinstance(equation, str) and equation.isascii():
        try:
            return einsum(equation, *operands)
        except TypeError:  # PyTorch has the type
            pass
        except ValueError as error:  # it has its own words for a mistake
            refusal = str(error)
    return _after_refusal(_NATIVE.einsum(equation, operands, **keywords), refusal)


def _tensordot(a: Any, b: Any, a_axes: Sequence[int], b_axes: Sequence[int], **keywords: Any) -> Any:
    refusal = None
    if _are_ours((a, b)) and not keywords:
        try:
            subscripts = tensordot_subscripts(a.ndim, b.ndim, tuple(a_axes), tuple(b_axes))
            if a.is_cuda and torch.is_autocast_enabled("cuda"):  # which only promotes a tensordot's operands
                with torch.autocast("cuda", enabled=False):
                    return einsum(subscripts, a, b)
            return einsum(subscripts, a, b)
        except TypeError:
            pass
        except ValueError as error:
            refusal = str(error)
    return _after_refusal(_NATIVE.tensordot(a, b, a_axes, b_axes, **keywords), refusal)


@functools.lru_cache(4096)
def _path(equation: str, optimize: str, *shapes: Any) -> Any:
    return _OPT_EINSUM.contract_path(equation, *shapes, shapes=True, optimize=optimize)


class _CachedOptEinsum:
    """torch.einsum searches for an order on every call, before it reaches us. Calls that we leave to it need one."""

    def __getattr__(self, name: str) -> Any:
        return getattr(_OPT_EINSUM, name)

    def contract_path(self, equation: Any, *operands: Any, **keywords: Any) -> Any:
        shapes = [x.shape for x in operands if isinstance(x, torch.Tensor)]
        is_concrete = len(shapes) == len(operands) and all(type(extent) is int for shape in shapes for extent in shape)
        if is_concrete and len(keywords) == 1 and isinstance(keywords.get("optimize"), str):
            return _path(equation, keywords["optimize"], *shapes)
        return _OPT_EINSUM.contract_path(equation, *operands, **keywords)


# TorchScript compiles the source of torch.tensordot, and must find an operator where that calls ours.
torch.jit._builtins._register_builtin(_tensordot, "aten::tensordot")


@contextlib.contextmanager
def enabled() -> Iterator[None]:
    """While any such block is open, torch.einsum and torch.tensordot run here in every thread, if they can."""
    # Both end in a call of torch._VF, however they were imported. A TorchFunctionMode would slow every other operator,
    # and would be missing when a checkpoint is recomputed.
    global _open_blocks
    config = torch.compiler.config
    with _lock:
        if _open_blocks == 0:
            torch._VF.einsum, torch._VF.tensordot = _einsum, _tensordot
            opt_einsum.get_opt_einsum = lambda: _OPT_EINSUM and _CachedOptEinsum()
            config.cache_key_tag += _CACHE_TAG  # or another process might load our graph for its own, and the reverse
        _open_blocks += 1
    try:
        yield
    finally:
        with _lock:
            _open_blocks -= 1
            if _open_blocks == 0:
                del torch._VF.einsum, torch._VF.tensordot, opt_einsum.get_opt_einsum
                config.cache_key_tag = config.cache_key_tag.removesuffix(_CACHE_TAG)
