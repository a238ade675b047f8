"""The one way from a call with further operands or a structure to a contraction of arrays."""

import functools
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from ._contraction import run_contraction
from ._extras import Parts
from ._frameworks import framework_named, frameworks_by_class
from ._operand import Operand, arrays_of
from ._problem import Triangular
from ._sparse import Csr, is_sparse
from ._statement import Reading, Structure
from ._subscripts import parse
from ._windows import Windows

_PLAIN = frozenset((str, int, float, bool))


class Further(NamedTuple):
    """What a call asks for beyond the keywords of `run_contraction`."""

    gate: str | None = None
    triangle: str | None = None
    epilogue: str | None = None
    tensors: Mapping[str, Any] | None = None
    ends: Any = None
    ragged: str | None = None  # two labels: the index that the ends cut, and the groups'
    gather: Any = None  # of a's rows, which are its last axis but one
    triangular: Triangular | None = None
    hermitian: bool = False


def is_special(value: Any) -> bool:
    """Whether an input is more than an array."""
    if type(value) in frameworks_by_class:
        return getattr(value, "is_sparse_csr", False)
    return isinstance(value, Operand) or is_sparse(value)


def _check(further: Further) -> None:
    gate, triangle, epilogue, tensors, *_ = further
    if gate is not None and not (isinstance(gate, str) and len(gate) == 1):
        raise TypeError(f"gate must be the letter of an index, not {gate!r}")
    if further.hermitian and triangle is None:
        raise ValueError("hermitian needs triangle to be 'lower' or 'upper'")
    if epilogue is not None and not isinstance(epilogue, str):
        raise TypeError(f"epilogue must be a string, not {type(epilogue).__name__}")
    if tensors is not None and not (isinstance(tensors, Mapping) and all(isinstance(name, str) for name in tensors)):
        raise TypeError("tensors must be a dict of arrays by their names in the epilogue")


@functools.lru_cache(1024)
def _summed_axes(subscripts: str, a_rank: int, b_rank: int, kept: str) -> list[int | None]:
    (a, b), output = parse(subscripts, a_rank, b_rank)
    summed = set(a) & set(b) - set(output + kept)
    return [labels.index(min(summed)) if len(summed) == 1 else None for labels in (a, b)]


def summed_axes(subscripts: str, a: Any, b: Any, further: Further) -> list[int | None]:
    """For each input, its axis that is summed with the other's, if there is just one."""
    return _summed_axes(subscripts, rank_of("a", a), rank_of("b", b), (further.gate or "") + (further.ragged or "")[1:])


def _swapped(subscripts: str, a_rank: int, b_rank: int, keywords: dict[str, Any]) -> str:
    """Changes the places of a and b, in `keywords` too."""
    parse(subscripts, a_rank, b_rank)
    inputs, arrow, output = "".join(subscripts.split()).partition("->")
    keywords["conj_a"], keywords["conj_b"] = keywords.get("conj_b", False), keywords.get("conj_a", False)
    if scales := keywords.get("scales"):
        keywords["scales"] = (scales[1], scales[0], *scales[2:])
    return ",".join(inputs.split(",")[::-1]) + arrow + output


def rank_of(name: str, value: Any) -> int:
    if not hasattr(value, "shape"):
        raise TypeError(f"{name} must be a PyTorch, CuPy or NumPy array, not {type(value).__name__}")
    return len(value.shape)


def run_untracked(subscripts: str, a: Any, b: Any, further: Further, clears: bool, **keywords: Any) -> Any:
    """With `clears`, a new result has zeros where it is not written."""
    readings: list[Reading | None] = [None, None]
    operands: dict[str, Any] = {}
    is_swapped = isinstance(b, Csr)
    if isinstance(a, Operand) or isinstance(b, Operand):
        if is_swapped:
            if isinstance(a, Csr):
                raise ValueError("a and b cannot both be sparse")
            subscripts, a, b = _swapped(subscripts, rank_of("a", a), 2, keywords), b, a
        axes = summed_axes(subscripts, a, b, further)
        if isinstance(a, Operand):
            a, readings[0], operands = a._read("a", axes[0])
        if isinstance(b, Operand):
            b, readings[1], more = b._read("b", axes[1])
            operands.update(more)
    if further.gather is not None:
        readings[0] = Reading((*a.shape[:-2], further.gather.shape[0], a.shape[-1]), (a.ndim - 2,))
        operands["indices_a"] = further.gather
    if further.ends is not None:
        operands["group_ends"] = further.ends
    structure = Structure(
        (readings[0], readings[1]), further.gate, further.triangle, further.triangular, further.ragged,
        further.epilogue, further.hermitian,
    )  # fmt: skip
    parts = Parts(structure, operands, further.tensors or {}, clears)
    try:
        return run_contraction(subscripts, a, b, parts=parts, **keywords)
    except (TypeError, ValueError) as error:
        if is_swapped:
            error.args = (f"{error} (the CSR matrix counts as the first operand, A)",)
        raise


def _autocast(a: Any, b: Any) -> list[Any]:
    """Packed weights stay as they are, and so does all that meets a sparse matrix."""
    arrays = [x.array if isinstance(x, Operand) else x for x in (a, b)]
    if isinstance(a, Csr) or isinstance(b, Csr) or not isinstance(arrays[0], sys.modules["torch"].Tensor):
        return [a, b]
    if (casts := framework_named("torch").autocast(arrays)) is arrays:
        return [a, b]
    return [
        x if cast is array else x.over(cast) if isinstance(x, Windows) else cast
        for x, array, cast in zip((a, b), arrays, casts, strict=True)
    ]


def run_request(subscripts: str, a: Any, b: Any, further: Further, **keywords: Any) -> Any:
    """The keywords are those of `run_contraction`."""
    _check(further)
    if not isinstance(a, Operand) and is_special(a):
        a = Csr("a", a)
    if not isinstance(b, Operand) and is_special(b):
        b = Csr("b", b)
    if (torch := sys.modules.get("torch")) is not None:
        values = [further.ends, further.gather, *keywords.values(), *(keywords.get("scales") or ())]
        values += arrays_of(a) + arrays_of(b)
        if further.tensors:
            values += further.tensors.values()
        if seen := [x for x in values if x is not None and type(x) not in _PLAIN and isinstance(x, torch.Tensor)]:
            framework = framework_named("torch")
            if keywords.get("out") is None and keywords.get("compute") is None:
                a, b = _autocast(a, b)
            if framework.must_see(seen):
                return framework.contract(subscripts, a, b, further=further, **keywords)
    return run_untracked(subscripts, a, b, further, further.triangle is not None, **keywords)
