"""Derivatives for PyTorch. Those of a product are products, so they can be taken to any order."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch.autograd import forward_ad

from ._call import TORCH, Call, operator
from ._contraction import run_contraction, run_product
from ._frameworks import Product
from ._subscripts import parse
from ._tensors import example_values, is_intercepted, without_repeats

Modes = tuple[bool, bool] | None  # of backward and forward gradients if a call is the operator's doing, and else None


@contextlib.contextmanager
def below_autograd(modes: tuple[bool, bool]) -> Iterator[None]:
    """Hands a call of the operator on to the next level of torch.func, or to its kernel."""
    with (
        torch.set_grad_enabled(modes[0]),
        forward_ad._set_fwd_grad_enabled(modes[1]),
        torch._C._AutoDispatchBelowAutograd(),
    ):
        yield


def _call_operator(product: Product, a: Any, b: Any, bias: Any = None) -> Any:
    return operator()(product.subscripts, a, b, *product[1:], bias)


def multiply(product: Product, a: Any, b: Any) -> Any:
    if is_intercepted((a, b)):
        return _call_operator(product, a, b)
    if (a.requires_grad or b.requires_grad) and torch.is_grad_enabled():
        return recorded(product, a, b, None, None)
    return run_product(TORCH, product, a, b)


@functools.lru_cache(4096)
def _has_diagonal(subscripts: str, a_rank: int, b_rank: int) -> bool:
    return any(len(set(labels)) < len(labels) for labels in parse(subscripts, a_rank, b_rank).inputs)


def recorded(product: Product, a: Any, b: Any, bias: Any, modes: Modes) -> Any:
    if _has_diagonal(product.subscripts, a.ndim, b.ndim):  # PyTorch knows how to scatter its gradient
        Call(product.subscripts, a, b).result_shape()
        (a_labels, b_labels), output = parse(product.subscripts, a.ndim, b.ndim)
        (a, a_labels), (b, b_labels) = without_repeats(a, a_labels), without_repeats(b, b_labels)
        product = product._replace(subscripts=f"{a_labels},{b_labels}->{output}")
    return _apply(a, b, bias, product, modes)


class _Adjoint(NamedTuple):
    """Gives an operand's gradient from the result's and the other operand, laid out as that operand is."""

    product: Product
    permutation: tuple[int, ...] | None
    new_axes: tuple[slice | None, ...] | None  # an index that adds the axes along which it is constant


@functools.lru_cache(4096)
def _adjoint(product: Product, side: int, ranks: tuple[int, int], shape: Any, strides: Any) -> _Adjoint:
    inputs, output = parse(product.subscripts, *ranks)
    own, other = inputs[side], inputs[1 - side]
    # An axis of extent 1 may have stretched. If so it is to be summed, and if not that does no harm.
    axes = [axis for axis, label in enumerate(own) if shape[axis] != 1 and label in other + output]
    stored = axes if any(strides[axis] == 0 for axis in axes) else sorted(axes, key=lambda axis: -strides[axis])
    subscripts = f"{output},{other}->{''.join(own[axis] for axis in stored)}"
    return _Adjoint(
        Product(subscripts, product.compute, product.jit, product.alpha.conjugate()),
        None if stored == axes else tuple(map(stored.index, axes)),
        None if len(axes) == len(own) else tuple(slice(None) if axis in axes else None for axis in range(len(own))),
    )


def _gradient(ctx: Any, side: int, grad: Any, other: Any) -> Any:
    shape, strides = ctx.geometries[side]
    examples = (shape, strides) if ctx.is_concrete else (example_values(shape), example_values(strides))
    product, permutation, new_axes = _adjoint(ctx.product, side, ctx.ranks, *examples)
    if grad.dtype is not other.dtype:
        grad = grad.to(other.dtype)
    result = multiply(product, grad, other.conj() if other.is_complex() else other)
    if permutation:
        result = result.permute(permutation)
    if new_axes:
        result = result[new_axes]
    return result if ctx.is_concrete and result.shape == shape else result.expand(shape)


def tangent_factors(a: Any, b: Any, a_tangent: Any, b_tangent: Any) -> Iterator[tuple[Any, Any]]:
    """The two factors of each term of the product rule."""
    for x, y in ((a_tangent, b), (a, b_tangent)):
        if x is not None and y is not None:
            yield x.to(a.dtype), y.to(b.dtype)


class _Product(torch.autograd.function._SingleLevelFunction):  # type: ignore[misc]
    """A product with no diagonal, plus a bias.

    Like a built-in operator's node it serves one level of torch.func, and hands the call on to the levels below.
    """

    @staticmethod
    def forward(ctx: Any, a: Any, b: Any, bias: Any, product: Product, modes: Modes) -> Any:
        needed = ctx.needs_input_grad
        ctx.save_for_backward(a if needed[1] else None, b if needed[0] else None)
        ctx.product, ctx.ranks, ctx.is_concrete = product, (a.ndim, b.ndim), modes is None
        ctx.geometries = (a.shape, a.stride()), (b.shape, b.stride())
        if bias is not None:
            ctx.bias = bias.shape, bias.dtype
        if modes is None:
            if bias is None:
                return run_product(TORCH, product, a, b)
            subscripts, compute, jit, alpha, dtype = product
            return run_contraction(subscripts, a, b, alpha=alpha, compute=compute, out_dtype=dtype, bias=bias, jit=jit)

        ctx.save_for_forward(a, b)
        ctx.set_materialize_grads(False)
        with below_autograd(modes):
            result = _call_operator(product, a, b, bias)
        ctx.result = result.shape, result.dtype
        return result

    @staticmethod
    def backward(ctx: Any, grad: Any) -> tuple[Any, ...]:
        if grad is None:
            return (None,) * 5
        a, b = ctx.saved_tensors
        needed = ctx.needs_input_grad
        return (
            _gradient(ctx, 0, grad, b) if needed[0] else None,
            _gradient(ctx, 1, grad, a) if needed[1] else None,
            grad.to(ctx.bias[1]).sum_to_size(ctx.bias[0]) if needed[2] else None,
            None,
            None,
        )

    @staticmethod
    def jvp(ctx: Any, a_tangent: Any, b_tangent: Any, bias_tangent: Any, *_: Any) -> Any:
        shape, dtype = ctx.result
        with forward_ad._set_fwd_grad_enabled(True):  # or an outer jvp would take these terms for constants
            a, b = (forward_ad.unpack_dual(saved).primal for saved in ctx.saved_tensors)
            terms = [multiply(ctx.product, x, y) for x, y in tangent_factors(a, b, a_tangent, b_tangent)]
            if bias_tangent is not None:
                terms.append(bias_tangent.to(dtype).expand(shape).clone())
            return functools.reduce(torch.add, terms)


_apply = _Product.apply


def needs_derivative(tensors: list[Any]) -> bool:
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        return True
    return forward_ad._current_level >= 0 and any(forward_ad.unpack_dual(x).tangent is not None for x in tensors)
