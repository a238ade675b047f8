"""`contract_many`: a list of contractions of unlike sizes, as one plan."""

import array
import functools
import math
import numbers
import operator
import warnings
from collections.abc import Sequence
from typing import Any

from ._entry import entry_point
from ._frameworks import Framework, Layout, Piece, dtype_named, inspect, is_lazy, required_framework
from ._job import USEFUL_ALIGNMENT_BYTES, JitModes, Job, jit_modes, make_room, staging_device
from ._plan import Device, Jit, jit_mode
from ._problem import Problem, Tensor
from ._request import Further, run_request
from ._staging import View, staged
from ._statement import check_same_place, row_major
from ._subscripts import add_output, extents_of, output_shape, parse
from ._types import as_flag, type_of, usual_output

_NAMES = ("a", "b", "c", "out")
_MAX_CACHED_LISTS = 512

Lists = Sequence[Sequence[Any] | None]  # of a, b, c and out
Member = tuple[Tensor, Tensor, Tensor, Tensor]


def _tensor(name: str, layout: Layout, labels: str, extents: dict[str, int], conjugate: bool = False) -> Tensor:
    """All members have the same labels, so an axis that stretches stays."""
    stored = zip(layout.shape, layout.framework.element_strides(name, layout), strict=True)
    strides = tuple([0 if extent == 1 else stride for extent, stride in stored])
    return Tensor(type_of(layout.dtype).name, labels, tuple([extents[label] for label in labels]), strides, conjugate)


def _member(
    subscripts: str, layouts: Sequence[Any], first: Sequence[Any], result: str, flags: Sequence[bool]
) -> Member:
    for name, layout, model in zip(_NAMES, layouts, first, strict=True):
        if layout is not None:
            check_same_place(name, layout, first[0])
            if layout.dtype != model.dtype or len(layout.shape) != len(model.shape):
                kinds = (f"{each.dtype} with {len(each.shape)} dimensions" for each in (layout, model))
                raise ValueError("{} is {}, but in member 0 it is {}".format(name, *kinds))
    a, b, c, out = layouts
    inputs, output = parse(subscripts, len(a.shape), len(b.shape))
    extents = extents_of(subscripts, inputs, (a.shape, b.shape))
    for name, layout in (("c", c), ("out", out)):
        if layout is not None:
            add_output(subscripts, output, name, layout.shape, extents)
    shape = output_shape(output, extents)
    d = Tensor(result, output, shape, row_major(shape)) if out is None else _tensor("out", out, output, extents)
    return (
        _tensor("a", a, inputs[0], extents, flags[0]),
        _tensor("b", b, inputs[1], extents, flags[1]),
        d if c is None else _tensor("c", c, output, extents),
        d,
    )


class _List(Job):
    def __init__(self, subscripts: str, lists: Lists, keywords: Sequence[Any], modes: JitModes) -> None:
        conj_a, conj_b, compute, out_dtype, activation = keywords
        count = len(lists[0] or ())
        layouts: list[list[Any]] = [
            [None] * count if arrays is None else [Layout(*inspect(f"a member of {name}", x)[1]) for x in arrays]
            for name, arrays in zip(_NAMES, lists, strict=True)
        ]
        first: list[Any] = [each[0] for each in layouts]
        self.lazy = [any(layout and is_lazy(layout) for layout in each) for each in layouts]
        if self.lazy[3]:
            raise ValueError("a member of out is a lazy view")
        element = usual_output(type_of(first[0].dtype)) if out_dtype is None else type_of(out_dtype)
        if first[3] and out_dtype is not None and type_of(first[3].dtype) != element:
            raise ValueError(f"out_dtype is {out_dtype}, but out is {first[3].dtype}")
        members = []
        for number, each in enumerate(zip(*layouts, strict=True)):
            try:
                members.append(_member(subscripts, each, first, element.name, (conj_a, conj_b)))
            except ValueError as error:
                raise ValueError(f"in member {number}, {error}") from None
        self.members = tuple(members)
        problem = Problem(*members[0], compute=compute, activation=activation, members=self.members)
        super().__init__(problem, first[0], modes)

        # New results are pieces of one array, which is much quicker than allocating each.
        self._element, self._elements = element, 0
        self._pieces: list[Piece] = []
        step = USEFUL_ALIGNMENT_BYTES // element.bytes
        for *_, d in members if first[3] is None else ():
            self._pieces.append((d.extents, d.strides, self._elements))
            self._elements += -(-math.prod(d.extents) // step) * step
        self._offsets = [offset * element.bytes for _, _, offset in self._pieces]

    def allocate(self, like: Any) -> tuple[list[Any], list[int]]:
        """New results and their addresses."""
        framework = self.framework
        memory = framework.empty((self._elements,), (1,), dtype_named(framework, self._element.name), like)
        return framework.carve(memory, self._pieces), list(map(framework.address(memory).__add__, self._offsets))

    def check_distinct(self, addresses: Sequence[Sequence[int]]) -> None:
        """Members run at the same time. This finds the usual clash, of arrays that start at one address."""
        *inputs, outputs = addresses
        starts = set(outputs)
        is_c_apart = not inputs[2] or inputs[2] == outputs or starts.isdisjoint(inputs[2])
        if len(starts) == len(outputs) and starts.isdisjoint(inputs[0]) and starts.isdisjoint(inputs[1]) and is_c_apart:
            return
        writers: dict[int, int] = {}
        for operand in (3, 0, 1, 2):
            for number, address in enumerate(addresses[operand]):
                if 0 in self.members[number][operand].extents:
                    continue
                if address in writers and (operand, number) != (2, writers[address]):
                    raise ValueError(f"out[{writers[address]}] shares an element with {_NAMES[operand]}[{number}]")
                if operand == 3:
                    writers[address] = number

    def run(self, like: Any, alpha: complex, beta: complex, addresses: Sequence[Sequence[int]]) -> None:
        """An operand that is not read has no addresses."""
        if self.gpu is not None:
            self._launch(self.gpu, like, alpha, beta, addresses)
            return
        count, device = len(self.members), staging_device()
        tensors = [member[operand] for operand in range(4) for member in self.members]
        views = [View(type_of(tensor.type).bytes, tensor.extents, tensor.strides) for tensor in tensors]
        used = [address for each in addresses for address in each or [0] * count]
        with staged(device, views, used, range(3 * count, 4 * count), True) as there:
            split = [there[i * count : (i + 1) * count] if addresses[i] else [] for i in range(4)]
            self._launch(device, None, alpha, beta, split)

    def _launch(
        self, device: Device, like: Any, alpha: complex, beta: complex, addresses: Sequence[Sequence[int]]
    ) -> None:
        plan = self.plan(device, beta != 0, *[functools.reduce(operator.or_, each, 0) for each in addresses])
        size = plan.workspace_bytes
        workspace, _owner = self.framework.workspace(size, like) if size and self.gpu else (0, None)
        pointers = [array.array("Q", each) for each in addresses]
        a, b, c, d = (each.buffer_info()[0] if each else 0 for each in pointers)
        plan.execute(alpha, a, b, beta, c, d, workspace, self.framework.stream(self.ordinal) if self.gpu else 0, size)


_lists: dict[tuple[Any, ...], _List] = {}


def _one_by_one(subscripts: str, lists: Lists, **keywords: Any) -> list[Any]:
    warnings.warn("PyTorch tracks this contract_many, so its members run one by one", stacklevel=4)
    members = zip(*(arrays or [None] * len(lists[0] or ()) for arrays in lists), strict=True)
    return [run_request(subscripts, a, b, Further(), c=c, out=out, **keywords) for a, b, c, out in members]


def _find(
    framework: Framework, subscripts: str, lists: Lists, keywords: tuple[Any, ...], jit: str | None
) -> tuple[_List, list[Sequence[int]]]:
    """The job, and the addresses of each list."""
    surveys = [
        ((), None) if arrays is None or (name == "c" and arrays is lists[3]) else framework.survey(name, arrays)
        for name, arrays in zip(_NAMES, lists, strict=True)
    ]
    if lists[2] is lists[3]:
        surveys[2] = surveys[3]
    key = (framework, subscripts, keywords, jit, framework.is_deterministic(), *[layouts for _, layouts in surveys])
    job = _lists.get(key)
    if job is None:
        make_room(_lists, _MAX_CACHED_LISTS)
        modes = jit_modes(jit, "background", framework.is_deterministic())
        job = _lists[key] = _List(subscripts, lists, keywords, modes)
    return job, [addresses for addresses, _ in surveys]


@entry_point
def contract_many(
    subscripts: str,
    a: Sequence[Any],
    b: Sequence[Any],
    *,
    out: Sequence[Any] | None = None,
    c: Sequence[Any] | None = None,
    alpha: complex = 1,
    beta: complex = 0,
    conj_a: bool = False,
    conj_b: bool = False,
    compute: str | None = None,
    out_dtype: Any = None,
    activation: str | None = None,
    jit: Jit = None,
) -> list[Any]:
    """`contract` for each member of some lists, in one launch or a few. Returns the list of results.

    The arrays of a list share a type and a rank, and have their own extents and strides. Members run at the same time,
    so no result may overlap another, nor an input but its own c. New results are views of one array. `alpha` and `beta`
    are numbers, and `jit` is as for `einsum`.
    """
    if not isinstance(subscripts, str):
        raise TypeError(f"subscripts must be a string, not {type(subscripts).__name__}")
    lists: Lists = (a, b, c, out)
    for name, arrays in zip(_NAMES, lists, strict=True):
        if not isinstance(arrays, list | tuple) and (arrays is not None or name in ("a", "b")):
            raise TypeError(f"{name} must be a list of arrays, not {type(arrays).__name__}")
        if arrays is not None and len(arrays) != len(a):
            raise ValueError(f"a has {len(a)} members, but {name} has {len(arrays)}")
    for name, value in (("alpha", alpha), ("beta", beta)):
        if not isinstance(value, numbers.Complex):
            raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    if c is None and beta != 0:
        raise ValueError("a nonzero beta needs c")
    conj_a, conj_b, jit = as_flag("conj_a", conj_a), as_flag("conj_b", conj_b), jit_mode(jit)
    if not a:
        return []

    framework = required_framework("a member of a", a[0])
    everything = [*a, *b, *(c or ()), *(out or ())]
    for example in dict(zip(map(type, everything), everything, strict=True)).values():
        if required_framework("each member", example) is not framework:
            raise TypeError(f"every member must be an array of {framework.module.__name__}, like the first of a")
    if framework.must_see(everything):
        return _one_by_one(
            subscripts, lists, alpha=alpha, beta=beta, conj_a=conj_a, conj_b=conj_b, compute=compute,
            out_dtype=out_dtype, activation=activation, jit=jit,
        )  # fmt: skip

    keywords = (conj_a, conj_b, compute, out_dtype, activation)
    job, addresses = _find(framework, subscripts, lists, keywords, jit)
    if any(job.lazy):
        lists = [list(map(framework.resolved, x or ())) if lazy else x for x, lazy in zip(lists, job.lazy, strict=True)]
        job, addresses = _find(framework, subscripts, lists, keywords, jit)
    addresses = [each if factor else () for each, factor in zip(addresses, (alpha, alpha, beta, 1), strict=True)]
    if out is None:
        results, addresses[3] = job.allocate(a[0])
    else:
        if not all(map(framework.is_writable, out)):
            raise ValueError("a member of out is read-only")
        job.check_distinct(addresses)
        results = list(out)
    job.run(a[0], complex(alpha), complex(beta), addresses)
    if out is not None:
        framework.mark_written(*out)
    return results
