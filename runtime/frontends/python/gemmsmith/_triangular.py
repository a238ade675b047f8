"""`trsm` and `trmm`: products with a triangular matrix or its inverse, in place."""

import numbers
from typing import Any, TypeVar

from ._entry import entry_point
from ._frameworks import Layout, inspect, is_foreign, required_framework
from ._plan import Jit, jit_mode
from ._problem import Triangular, as_uplo
from ._request import Further, run_request
from ._types import as_flag

Array = TypeVar("Array")


def _letter(name: str, value: Any, letters: str) -> str:
    if not (isinstance(value, str) and len(value) == 1 and value.upper() in letters):
        raise ValueError(f"{name} must be {' or '.join(map(repr, letters))}, not {value!r}")
    return value.upper()


def _run(a: Any, b: Any, side: str, uplo: str, trans: str, unit: bool, alpha: Any, jit: Jit, solve: bool) -> Any:
    side, uplo, trans = _letter("side", side, "LR"), as_uplo("uplo", uplo), _letter("trans", trans, "NTC")
    unit = as_flag("unit", unit)
    if not isinstance(alpha, numbers.Complex):
        raise TypeError(f"alpha must be a number, not {type(alpha).__name__}")
    if is_foreign(b):
        raise TypeError(f"b is overwritten, so it must be a PyTorch, CuPy or NumPy array, not {type(b).__name__}")
    framework = required_framework("a", a)
    if not required_framework("b", b).is_writable(b):
        raise ValueError("b is read-only")
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise ValueError(f"a must be square in its last two axes, but has the shape {tuple(a.shape)}")
    if b.ndim == 0 or b.shape[-2 if side == "L" and b.ndim > 1 else -1] != a.shape[-1]:
        lines = "rows" if side == "L" else "columns"
        raise ValueError(f"with side {side!r} b needs {a.shape[-1]} {lines}, but has the shape {tuple(b.shape)}")
    batch = zip(a.shape[-3::-1] if a.ndim > 2 else (), b.shape[-3::-1], strict=False)
    if a.ndim > max(b.ndim, 2) or any(own not in (1, full) for own, full in batch):
        raise ValueError(f"the batch of a, {tuple(a.shape[:-2])}, does not broadcast to b's, {tuple(b.shape[:-2])}")
    if unit and not framework.must_see([a]) and Layout(*inspect("a", a)[1]).negative:
        a = framework.resolved(a)  # or the sign would reach the ones on its diagonal

    # The library's rows are the index that b lacks, which is i. They are a's own unless one of two things turns it.
    is_turned = (side == "R") != (trans != "N")
    right = "k->i" if b.ndim == 1 else "...kn->...in" if side == "L" else "...nk->...ni"
    triangular = Triangular("lower" if (uplo == "lower") != is_turned else "upper", unit, solve)
    subscripts = ("...ki," if is_turned else "...ik,") + right
    return run_request(
        subscripts, a, b, Further(triangular=triangular), out=b, alpha=alpha, conj_a=trans == "C", jit=jit_mode(jit)
    )


@entry_point
def trsm(
    a: Any,
    b: Array,
    *,
    side: str = "L",
    uplo: str = "L",
    trans: str = "N",
    unit: bool = False,
    alpha: complex = 1,
    jit: Jit = None,
) -> Array:
    """Overwrites b with the x for which op(a) @ x = alpha * b, or with side "R" x @ op(a) = alpha * b, and returns b.

    Args:
        a: square in its last two axes. Its leading axes broadcast to those of b, and both may have any strides.
        b: matrices, or one vector.
        side: "L" or "R".
        uplo: "L" or "lower", or "U" or "upper": the triangle of a that is read.
        trans: "N", "T" or "C": op(a) is a, its transpose or its conjugate transpose.
        unit: a's diagonal is taken for ones, and is not read.
        alpha: a number.
        jit: as for `einsum`.
    """
    return _run(a, b, side, uplo, trans, unit, alpha, jit, solve=True)  # type: ignore[no-any-return]


@entry_point
def trmm(
    a: Any,
    b: Array,
    *,
    side: str = "L",
    uplo: str = "L",
    trans: str = "N",
    unit: bool = False,
    alpha: complex = 1,
    jit: Jit = None,
) -> Array:
    """Overwrites b with alpha * op(a) @ b, or with side "R" alpha * b @ op(a). All else is as in `trsm`."""
    return _run(a, b, side, uplo, trans, unit, alpha, jit, solve=False)  # type: ignore[no-any-return]
