"""The gradient of the dense operand of a product with a CSR matrix, which is a product with its transpose."""

from typing import Any

import torch

from ._frameworks import Product
from ._request import Further, run_request
from ._subscripts import parse


def _transposed(matrix: Any) -> Any:
    """PyTorch's own conversion takes no columns that are unsorted or repeated."""
    (rows, columns), starts = matrix.shape, matrix.crow_indices()
    keys, order = matrix.col_indices().sort(stable=True)
    new_starts = torch.searchsorted(keys, torch.arange(columns + 1, dtype=keys.dtype, device=keys.device))
    new_columns = torch.searchsorted(starts, order.to(starts.dtype), right=True) - 1
    parts = new_starts.to(starts.dtype), new_columns.to(starts.dtype), matrix.values()[order].conj_physical()
    return torch.sparse_csr_tensor(*parts, (columns, rows), check_invariants=False)


def _multiply(product: Product, a: Any, b: Any) -> Any:
    subscripts, compute, jit, alpha, dtype = product
    return run_request(subscripts, a, b, Further(), compute=compute, jit=jit, alpha=alpha, out_dtype=dtype)


class _SparseProduct(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, product: Product, a: Any, b: Any) -> Any:
        matrix, x = (b, a) if b.is_sparse_csr else (a, b)
        ctx.save_for_backward(matrix)
        ctx.product, ctx.shape, ctx.ranks, ctx.side = product, x.shape, (a.ndim, b.ndim), int(b.is_sparse_csr)
        return _multiply(product, a, b)

    @staticmethod
    def backward(ctx: Any, grad: Any) -> tuple[Any, ...]:
        (matrix,), (subscripts, compute, jit, alpha, _) = ctx.saved_tensors, ctx.product
        inputs, output = parse(subscripts, *ctx.ranks)
        own, dense = inputs[ctx.side], inputs[1 - ctx.side]
        adjoint = Product(f"{own[::-1]},{output}->{dense}", compute, jit, alpha.conjugate())
        result = _multiply(adjoint, _transposed(matrix), grad.to(matrix.dtype)).sum_to_size(ctx.shape)
        return (None, result, None) if ctx.side else (None, None, result)


def recorded_sparse(product: Product, a: Any, b: Any) -> Any:
    """One of them is a CSR matrix that needs no gradient."""
    return _SparseProduct.apply(product, a, b)
