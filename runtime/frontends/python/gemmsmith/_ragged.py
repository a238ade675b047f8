"""Derivatives of a product over groups. They are products over the same groups, so the host never reads the ends."""

import functools
from typing import Any

import torch
from torch.autograd import forward_ad

from ._autograd import Modes, below_autograd, tangent_factors
from ._call import Call, operator
from ._frameworks import Product
from ._subscripts import parse
from ._tensors import example_values


def _multiply(product: Product, a: Any, b: Any, ends: Any, ragged: str) -> Any:
    return operator()(*Call(product.subscripts, a, b, *product[1:], ends=ends, ragged=ragged))


def _gradient(ctx: Any, side: int, grad: Any, other: Any, ends: Any) -> Any:
    """It is laid out as its operand is."""
    inputs, output = ctx.labels
    own, strides = inputs[side], ctx.strides[side]
    stored = own if 0 in strides else "".join(sorted(own, key=lambda label: -strides[own.index(label)]))
    _, compute, jit, alpha, _ = ctx.product
    adjoint = Product(f"{output},{inputs[1 - side]}->{stored}", compute, jit, alpha.conjugate())
    result = _multiply(adjoint, grad.to(other.dtype), other.conj() if other.is_complex() else other, ends, ctx.ragged)
    return result.permute([stored.index(label) for label in own])


class _RaggedProduct(torch.autograd.function._SingleLevelFunction):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, a: Any, b: Any, ends: Any, product: Product, ragged: str, modes: tuple[bool, bool]) -> Any:
        needed = ctx.needs_input_grad
        ctx.save_for_backward(a if needed[1] else None, b if needed[0] else None, ends)
        ctx.save_for_forward(a, b, ends)
        ctx.set_materialize_grads(False)
        ctx.product, ctx.ragged, ctx.labels = product, ragged, parse(product.subscripts, a.ndim, b.ndim)
        ctx.strides = example_values(a.stride()), example_values(b.stride())
        with below_autograd(modes):
            return _multiply(product, a, b, ends, ragged)

    @staticmethod
    def backward(ctx: Any, grad: Any) -> tuple[Any, ...]:
        a, b, ends = ctx.saved_tensors
        gradients = [
            _gradient(ctx, side, grad, other, ends) if grad is not None and ctx.needs_input_grad[side] else None
            for side, other in enumerate((b, a))
        ]
        return *gradients, None, None, None, None

    @staticmethod
    def jvp(ctx: Any, a_tangent: Any, b_tangent: Any, *_: Any) -> Any:
        with forward_ad._set_fwd_grad_enabled(True):  # or an outer jvp would take these terms for constants
            a, b, ends = (forward_ad.unpack_dual(saved).primal for saved in ctx.saved_tensors)
            factors = tangent_factors(a, b, a_tangent, b_tangent)
            terms = [_multiply(ctx.product, x, y, ends, ctx.ragged) for x, y in factors]
            return functools.reduce(torch.add, terms)


def recorded_ragged(product: Product, a: Any, b: Any, ends: Any, ragged: str, modes: Modes) -> Any:
    if modes is None:  # the operator comes back here with them
        return _multiply(product, a, b, ends, ragged)
    return _RaggedProduct.apply(a, b, ends, product, ragged, modes)
