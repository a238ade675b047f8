"""`tensordot` and `transpose`, which name axes by number. With `einsum` they make a backend of opt_einsum."""

import functools
import itertools
import operator
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from ._einsum import as_arrays, einsum
from ._entry import entry_point
from ._plan import Jit
from ._subscripts import spare_letters


class _AxisError(ValueError, IndexError):
    """Stands for NumPy's where that is not imported."""


def _axes(name: str, axes: int | Iterable[int], rank: int) -> list[int]:
    given = [operator.index(axis) for axis in (axes if isinstance(axes, Iterable) else [axes])]
    for axis in given:
        if not -rank <= axis < rank:
            numpy = sys.modules.get("numpy")
            error = getattr(getattr(numpy, "exceptions", numpy), "AxisError", _AxisError)
            raise error(f"axis {axis} is out of bounds for {name}, which has {rank} dimensions")
    if len({axis % rank for axis in given}) != len(given):
        raise ValueError(f"an axis of {name} is repeated in {given}")
    return [axis % rank for axis in given]


def _letters(count: int) -> str:
    return "".join(itertools.islice(spare_letters(""), count))


@functools.lru_cache(1024)
def tensordot_subscripts(a_rank: int, b_rank: int, a_axes: Any, b_axes: Any) -> str:
    a_axes, b_axes = _axes("a", a_axes, a_rank), _axes("b", b_axes, b_rank)
    if len(a_axes) != len(b_axes):
        raise ValueError(f"shape-mismatch for sum: {len(a_axes)} axes of a, but {len(b_axes)} of b")
    letters = _letters(a_rank + b_rank)
    a, b = letters[:a_rank], list(letters[a_rank:])
    for a_axis, b_axis in zip(a_axes, b_axes, strict=True):
        b[b_axis] = a[a_axis]
    return f"{a},{''.join(b)}->{''.join(label for label in (*a, *b) if (label in a) != (label in b))}"


@entry_point
def tensordot(a: Any, b: Any, axes: Any = 2, *, jit: Jit = None) -> Any:
    """Sums over the last `axes` axes of a and the first of b, or over a pair of axes or of lists of them."""
    _, (a, b) = as_arrays((a, b))
    a_axes, b_axes = axes if isinstance(axes, Iterable) else (range(-axes, 0), range(axes))
    a_axes, b_axes = (tuple(each) if isinstance(each, Iterable) else (each,) for each in (a_axes, b_axes))
    subscripts = tensordot_subscripts(a.ndim, b.ndim, a_axes, b_axes)
    a_shape, b_shape = a.shape, b.shape
    for i, j in zip(a_axes, b_axes, strict=True):
        if a_shape[i] != b_shape[j]:
            raise ValueError(f"shape-mismatch for sum: axis {i} of a has {a_shape[i]}, but {j} of b has {b_shape[j]}")
    return einsum(subscripts, a, b, jit=jit)


@entry_point
def transpose(a: Any, axes: Sequence[int] | None = None) -> Any:
    """A view with the axes permuted; by default, reversed."""
    framework, (a,) = as_arrays((a,))
    order = range(a.ndim)[::-1] if axes is None else _axes("the array", axes, a.ndim)
    if len(order) != a.ndim:
        raise ValueError(f"axes names {len(order)} axes, but the array has {a.ndim}")
    labels = _letters(a.ndim)
    return framework.view(a, labels, "".join([labels[axis] for axis in order]))
