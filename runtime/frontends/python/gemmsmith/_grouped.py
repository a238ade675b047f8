"""`grouped_mm`: products along an index that is cut into groups, as in a mixture of experts."""

from collections.abc import Mapping
from typing import Any

from ._entry import entry_point
from ._frameworks import required_framework
from ._plan import Jit, jit_mode
from ._request import Further, is_special, rank_of, run_request
from ._types import as_flag

_GATE = "h"

# By the ranks of a and b: the subscripts, with a place for the gate, and the index that is cut.
_FORMS = {
    (2, 3): ("mk,g{}kn->mn", "m"),
    (3, 2): ("gmk,{}kn->mn", "n"),
    (2, 2): ("mk,{}kn->gmn", "k"),
    (3, 3): ("gmk,g{}kn->gmn", None),
}


def _length(name: str, array: Any) -> Any:
    required_framework(name, array)
    if array.ndim != 1:
        raise ValueError(f"{name} must have one dimension, not {array.ndim}")
    return array.shape[0]


def grouped_form(a: Any, b: Any, offs: Any, bias: Any, gate: bool) -> tuple[str, str | None, Any]:
    """Checks the shapes. Returns the subscripts, `Further.ragged`, and the bias as `contract` takes it."""
    for name, operand in (("a", a), ("b", b)):
        if not is_special(operand):
            required_framework(name, operand)
    ranks = rank_of("a", a), rank_of("b", b) - gate
    if ranks not in _FORMS:
        raise ValueError(f"a and b must have 2 or 3 dimensions, and b one more with a gate; not {a.ndim} and {b.ndim}")
    subscripts, cut = _FORMS[ranks]
    if a.shape[-1] != b.shape[-2]:
        raise ValueError(f"a has {a.shape[-1]} columns, but b has {b.shape[-2]} rows")
    if (offs is None) != (cut is None):
        raise ValueError("offs is needed if a or b has 2 dimensions, and must be None if both have 3")
    groups = a.shape[0] if offs is None else _length("offs", offs)
    for name, operand, rank in (("a", a, ranks[0]), ("b", b, ranks[1])):
        if rank == 3 and operand.shape[0] != groups:
            raise ValueError(f"{name} has {operand.shape[0]} groups, but {'offs' if cut else 'a'} has {groups}")

    if bias is not None and required_framework("bias", bias) and bias.ndim == 2:
        if bias.shape[0] not in (1, groups):
            raise ValueError(
                f"a bias of 2 dimensions has a row for each of the {groups} groups, not {bias.shape[0]};"
                " give bias[None] for one that follows the result's rows"
            )
        bias = bias[:, None, None] if gate and cut in ("m", "n") else bias[:, None]
    return subscripts.format(_GATE * gate), cut and cut + "g", bias


@entry_point
def grouped_mm(
    a: Any,
    b: Any,
    offs: Any = None,
    *,
    out: Any = None,
    gather: Any = None,
    c: Any = None,
    alpha: Any = 1,
    beta: Any = 0,
    conj_a: bool = False,
    conj_b: bool = False,
    compute: str | None = None,
    out_dtype: Any = None,
    bias: Any = None,
    activation: str | None = None,
    scale_a: Any = None,
    scale_b: Any = None,
    scale_c: Any = None,
    scale_d: Any = None,
    gate: bool = False,
    epilogue: str | None = None,
    tensors: Mapping[str, Any] | None = None,
    jit: Jit = None,
) -> Any:
    """torch._grouped_mm, for any type and strides. Only kernels read `offs`, so a captured graph follows new ends.

        a          b          offs cuts   result
        (m, k)     (g, k, n)  m           (m, n), whose rows past the last end are not written
        (g, m, k)  (k, n)     n           (m, n), likewise its columns
        (m, k)     (k, n)     k           (g, m, n)
        (g, m, k)  (g, k, n)  is None     (g, m, n)

    Args:
        offs: the groups' cumulative ends, as int32 or int64 beside the operands.
        gather: int32 or int64 places, so that a[..., gather, :] is multiplied with no copy. One outside a is zero.
        bias: broadcasts to (g, m, n), but that one of 2 dimensions is (g, n).
        gate: b has an axis of extent 2 before its last two, and the result is activation(sum at 0) * (sum at 1).
        jit: as for `einsum`. The other keywords are `contract`'s.
    """
    if not isinstance(gate, bool):
        raise TypeError(f"gate must be True or False here, since there are no subscripts; not {gate!r}")
    conj_a, conj_b = as_flag("conj_a", conj_a), as_flag("conj_b", conj_b)
    subscripts, ragged, bias = grouped_form(a, b, offs, bias, gate)
    if gather is not None:
        _length("gather", gather)
        if is_special(a):
            raise ValueError("gather needs a to be a plain array")
    return run_request(
        subscripts, a, b, Further(_GATE if gate else None, None, epilogue, tensors, offs, ragged, gather),
        out=out, c=c, alpha=alpha, beta=beta, conj_a=conj_a, conj_b=conj_b, compute=compute, out_dtype=out_dtype,
        bias=bias, activation=activation, jit=jit_mode(jit),
        scales=None if scale_a is scale_b is scale_c is scale_d is None else (scale_a, scale_b, scale_c, scale_d),
    )  # fmt: skip
