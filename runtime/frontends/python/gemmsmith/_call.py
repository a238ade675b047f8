"""The arguments of PyTorch's operator, and what follows from their shapes alone."""

import functools
import importlib
from typing import Any, NamedTuple

import torch

from ._extras import has_blocks
from ._frameworks import dtype_named, framework_named
from ._problem import as_uplo
from ._statement import check_broadcast, leading_labels
from ._subscripts import add_output, extents_of, output_shape, parse
from ._types import sum_type, type_of, usual_output

TORCH = framework_named("torch")


@functools.cache
def operator() -> Any:
    return importlib.import_module("gemmsmith._operator").contract


class Call(NamedTuple):
    """The operator is `contract` with a new result, which is zero wherever it is not written."""

    subscripts: str
    a: Any
    b: Any
    compute: str | None = None
    jit: str | None = None
    alpha: Any = 1
    out_dtype: Any = None
    bias: Any = None
    activation: str | None = None
    c: Any = None
    beta: Any = 0
    device_alpha: Any = None  # each takes the place of the number
    device_beta: Any = None
    scale_a: Any = None
    scale_b: Any = None
    scale_c: Any = None
    scale_d: Any = None
    gate: str | None = None  # these are as in a Further
    triangle: str | None = None
    ends: Any = None
    ragged: str | None = None
    gather: Any = None
    hermitian: bool = False

    @property
    def tensors(self) -> list[Any]:
        return [value for value in self if isinstance(value, torch.Tensor)]

    @property
    def scales(self) -> tuple[Any, Any, Any, Any]:
        return self.scale_a, self.scale_b, self.scale_c, self.scale_d

    @property
    def is_dense(self) -> bool:
        """Whether it is one whole product, whose scales are single numbers."""
        is_whole = self.gate is self.triangle is self.ends is self.gather is None
        return is_whole and not (has_blocks(self.scale_a) or has_blocks(self.scale_b))

    def result_dtype(self) -> Any:
        is_scaled = any(scale is not None for scale in self.scales)
        return self.out_dtype or dtype_named(TORCH, usual_output(type_of(self.a.dtype), is_scaled).name)

    def sum_dtype(self) -> Any:
        return dtype_named(TORCH, sum_type(type_of(self.a.dtype), type_of(self.result_dtype())).name)

    def result_shape(self) -> tuple[int, ...]:
        """Checks the shapes, which may be symbolic."""
        if (self.ends is None) != (self.ragged is None) or (self.ragged is not None and len(self.ragged) != 2):
            raise ValueError("ends go with ragged, which is two letters: the index that they cut, and the groups'")
        inputs, output = parse(self.subscripts, self.a.ndim, self.b.ndim)
        rows = self.a.shape if self.gather is None else (*self.a.shape[:-2], self.gather.shape[0], self.a.shape[-1])
        extents = extents_of(self.subscripts, inputs, (rows, self.b.shape))
        if self.ragged is not None:
            extents[self.ragged[1]] = self.ends.shape[0]
        shape = output_shape(output, extents)
        if self.c is not None:
            add_output(self.subscripts, output, "c", self.c.shape, extents)
        leading = leading_labels(self.gate, self.ragged, output, extents)
        if self.bias is not None:
            check_broadcast("bias", self.bias.shape, output_shape(leading + output, extents))
        if self.triangle is not None and (len(shape) < 2 or shape[-1] != shape[-2]):
            raise ValueError(f"triangle needs a result that is square in its last two indices, not {shape}")
        return shape

    def cut_axis(self) -> int | None:
        """The result's axis that the ends cut, counted from the back."""
        output = parse(self.subscripts, self.a.ndim, self.b.ndim).output
        return output.index(self.ragged[0]) - len(output) if self.ragged and self.ragged[0] in output else None

    def written(self) -> Any:
        """A mask that broadcasts to the result, or None if all of it is written."""
        shape, axis, mask = self.result_shape(), self.cut_axis(), None
        if axis is not None:
            last = self.ends[-1:].sum()  # there may be no group
            mask = (torch.arange(shape[axis], device=self.a.device) < last)[(slice(None), *[None] * (-1 - axis))]
        if self.triangle is not None:
            square = torch.ones(shape[-2:], dtype=torch.bool, device=self.a.device)
            half = square.tril() if as_uplo("triangle", self.triangle) == "lower" else square.triu()
            mask = half if mask is None else mask & half
        return mask
