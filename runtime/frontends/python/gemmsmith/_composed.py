"""A call whose derivative is wanted: a product, and PyTorch's own operators for the rest, which keep what it needs."""

import functools
from typing import Any

import torch

from ._autograd import Modes, recorded
from ._call import Call
from ._extras import has_blocks
from ._frameworks import Product
from ._ragged import recorded_ragged
from ._sparse_product import recorded_sparse
from ._statement import block_extents
from ._subscripts import parse
from ._types import as_number

_ACTIVATIONS = {
    "relu": torch.relu,
    "gelu": functools.partial(torch.nn.functional.gelu, approximate="tanh"),
    "silu": torch.nn.functional.silu,
}


def _scaled(tensor: Any, *factors: Any) -> Any:
    for factor in factors:
        if factor is not None:
            tensor = tensor * factor.reshape(())
    return tensor


def _gathered(a: Any, places: Any) -> Any:
    """A place outside a reads a row of zeros, which is put after its last."""
    rows = a.shape[-2]
    padded = torch.nn.functional.pad(a, (0, 0, 0, 1))
    return padded.index_select(-2, torch.where((places >= 0) & (places < rows), places, rows))


def _with_blocks(name: str, operand: Any, scales: Any) -> Any:
    if scales.ndim > operand.ndim:
        raise ValueError(f"there is no derivative where {name} has more dimensions than its operand")
    for axis, block in enumerate(block_extents(name, scales.shape, operand.shape)):
        if block > 1 and scales.shape[axis] != 1:
            scales = scales.repeat_interleave(block, axis).narrow(axis, 0, operand.shape[axis])
    return (operand * scales).to(operand.dtype)


def _with_plain_inputs(call: Call) -> Call:
    call.result_shape()
    if call.gather is not None:
        call = call._replace(a=_gathered(call.a, call.gather), gather=None)
    if has_blocks(call.scale_a):
        call = call._replace(a=_with_blocks("scale_a", call.a, call.scale_a), scale_a=None)
    if has_blocks(call.scale_b):
        call = call._replace(b=_with_blocks("scale_b", call.b, call.scale_b), scale_b=None)
    return call


def _bias(call: Call) -> Any:
    """With no axis for the groups: each place along the index that they cut has its own group's."""
    bias, axis, shape = call.bias, call.cut_axis(), call.result_shape()
    if axis is None or bias.ndim <= len(shape) + (call.gate is not None):
        return bias
    if bias.shape[0] < 2:
        return bias.sum(0)
    places = torch.arange(shape[axis], device=bias.device, dtype=call.ends.dtype)
    groups = torch.searchsorted(call.ends.contiguous(), places, right=True).clamp(max=bias.shape[0] - 1)
    return bias.movedim(axis, 1)[groups, 0 if bias.shape[axis] == 1 else places].movedim(0, axis)


def _with_real_diagonal(x: Any) -> Any:
    return torch.where(torch.eye(x.shape[-1], dtype=torch.bool, device=x.device), x.real.to(x.dtype), x)


def differentiable(call: Call, modes: Modes) -> Any:
    dtype = call.result_dtype()
    if min(call.a.element_size(), dtype.itemsize) == 1:
        raise ValueError("an argument requires grad or has a tangent, but there are no derivatives for 8-bit types")
    if call.activation is not None and (call.activation not in _ACTIVATIONS or dtype.is_complex):
        raise ValueError(f"activation must be 'relu', 'gelu' or 'silu', on a real type, not {call.activation!r}")
    alpha = as_number("alpha", call.alpha) if isinstance(call.alpha, complex) else float(call.alpha)
    product = Product(call.subscripts, call.compute, call.jit, alpha, call.out_dtype)
    if not call.is_dense:
        call = _with_plain_inputs(call)
    if call.gate is not None:  # the two sums lie along a first axis
        inputs, output = parse(call.subscripts, call.a.ndim, call.b.ndim)
        product = product._replace(subscripts=f"{','.join(inputs)}->{call.gate}{output}")

    is_sparse = call.a.is_sparse_csr or call.b.is_sparse_csr

    def multiplied(product: Product, bias: Any) -> Any:
        if call.ragged is not None:
            return recorded_ragged(product, call.a, call.b, call.ends, call.ragged, modes)
        return recorded_sparse(product, call.a, call.b) if is_sparse else recorded(product, call.a, call.b, bias, modes)

    reads_c = call.c is not None and (call.device_beta is not None or call.beta != 0)
    is_bare = not reads_c and all(x is None for x in (call.device_alpha, *call.scales))
    if is_bare and (call.bias is None or not (call.ragged or is_sparse)):
        result = multiplied(product, call.bias)
        written = None if call.triangle is None else call.written()  # each activation keeps the groups' zeros
    else:
        sums, written = call.sum_dtype(), call.written()
        product = product._replace(alpha=alpha if call.device_alpha is None else 1, out_dtype=sums)
        result = _scaled(multiplied(product, None), call.device_alpha, call.scale_a, call.scale_b)
        if reads_c:
            c = call.c.to(sums) if written is None else torch.where(written, call.c.to(sums), 0)
            c = _scaled(_with_real_diagonal(c) if call.hermitian else c, call.device_beta, call.scale_c)
            result = result.add(c, alpha=call.beta if call.device_beta is None else 1)
        if call.bias is not None:
            result = result + _bias(call).to(sums)
    activation = _ACTIVATIONS[call.activation] if call.activation else lambda x: x
    result = activation(result) if call.gate is None else activation(result[0]) * result[1]
    if written is not None:
        result = torch.where(written, _with_real_diagonal(result) if call.hermitian else result, 0)
    return _scaled(result, call.scale_d).to(dtype)
