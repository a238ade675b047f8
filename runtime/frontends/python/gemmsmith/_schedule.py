"""Turns an expression into products of two operands: their order, and the layout of each intermediate.

An intermediate is row-major, so its layout is the order of its labels. Our kernels write any order at about the same
cost, so each is written as the product that reads it likes best, and nothing is ever transposed.
"""

import importlib
import importlib.util
import itertools
import math
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ._subscripts import Labels

_AMPLE_RUN = 64  # contiguous elements, beyond which stores get no cheaper


class Step(NamedTuple):
    """Its operands are places in a list of the expression's operands, to which each step appends its result."""

    subscripts: str
    a: int
    b: int | None  # None for a plain sum, whose second operand is the number 1


@dataclass(eq=False)
class _Node:
    order: str  # the indices that it depends on, slowest first; provisional in an intermediate
    labels: str = ""  # of its axes
    place: int = -1
    operands: tuple["_Node", ...] = ()


def _size(labels: Collection[str], extents: dict[str, int]) -> int:
    return math.prod(extents[label] for label in labels)


def _greedy_path(inputs: list[set[str]], output: set[str], extents: dict[str, int]) -> list[tuple[int, int]]:
    path = []
    while len(inputs) > 1:
        pairs = itertools.combinations(range(len(inputs)), 2)
        i, j = min(pairs, key=lambda pair: _size(inputs[pair[0]] | inputs[pair[1]], extents))
        others = [labels for place, labels in enumerate(inputs) if place not in (i, j)]
        inputs = [*others, (inputs[i] | inputs[j]) & output.union(*others)]
        path.append((i, j))
    return path


def _path(optimize: Any, inputs: list[set[str]], output: set[str], extents: dict[str, int]) -> Sequence[Sequence[int]]:
    """In NumPy's form: each group of operands is taken from the list, and their product is appended to it."""
    if isinstance(optimize, tuple):
        return optimize
    if optimize is False or optimize is None or (len(inputs) <= 2 and optimize in ("auto", True)):
        return [range(len(inputs))]
    if not callable(optimize):
        if importlib.util.find_spec("opt_einsum") is None:
            if len(inputs) > 2:
                warnings.warn("without the opt_einsum package the order is greedy, and may be slow", stacklevel=1)
            return _greedy_path(inputs, output, extents)
        try:
            optimize = importlib.import_module("opt_einsum.paths").get_path_fn("auto" if optimize is True else optimize)
        except KeyError:
            raise ValueError(f"optimize names no method of opt_einsum: {optimize!r}") from None
    if len(inputs) <= 2:
        return [range(len(inputs))]
    return list(optimize(inputs, output, {label: extent or 1 for label, extent in extents.items()}, None))


def _combined(operands: tuple[_Node, ...], needed: set[str]) -> _Node:
    order = dict.fromkeys(label for operand in operands for label in operand.order if label in needed)
    return _Node("".join(order), operands=operands)


def _tree(nodes: list[_Node], output: str, extents: dict[str, int], optimize: Any) -> _Node:
    path = _path(optimize, [set(node.order) for node in nodes], set(output), extents)
    for group in path:
        if not group or len(set(group)) != len(group) or not all(0 <= place < len(nodes) for place in group):
            raise ValueError(f"the path {path} names {tuple(group)} where {len(nodes)} operands are left")
        result, *taken = (nodes[place] for place in sorted(group))
        nodes = [node for place, node in enumerate(nodes) if place not in group]
        while taken:
            other = taken.pop(0)
            result = _combined((result, other), set(output).union(*(node.order for node in nodes + taken)))
        nodes.append(result)
    if len(nodes) > 1:
        raise ValueError(f"the path {path} leaves {len(nodes)} operands")
    return nodes[0] if nodes[0].operands else _combined((nodes[0],), set(output))


def _stored_run(node: _Node, order: str, extents: dict[str, int]) -> int:
    """How many contiguous elements of an intermediate in this order lie along one side of its producer's tile."""
    run, side = 1, None
    for label in reversed(order):
        if extents[label] > 1:
            owners = [operand for operand in node.operands if label in operand.order]
            if len(owners) > 1 or side not in (None, owners[0]):
                break
            run, side = run * extents[label], owners[0]
    return min(run, _AMPLE_RUN)


def _layout(node: _Node, partner: str, result: str, extents: dict[str, int]) -> str:
    """Each group of indices is adjacent, and ordered as in the other array that has it, so that it folds into one."""
    kept = [label for label in result if label in node.order]
    summed = [label for label in dict.fromkeys(partner + node.order) if label in node.order and label not in result]
    if not summed:
        return "".join(kept)
    batch, free = [label for label in kept if label in partner], [label for label in kept if label not in partner]
    orders = "".join(batch + free + summed), "".join(batch + summed + free)
    return max(orders, key=lambda order: _stored_run(node, order, extents))


def schedule(
    labels: Labels,
    extents: dict[str, int],
    geometries: Sequence[tuple[Sequence[int], Sequence[int]]],
    optimize: Any,
) -> tuple[Step, ...]:
    """`geometries` are the operands' shapes and strides. `optimize` is einsum's, with a path as a tuple of tuples."""
    leaves = []
    for place, (own, (shape, strides)) in enumerate(zip(labels.inputs, geometries, strict=True)):
        axes = sorted((-abs(strides[axis]), axis) for axis, label in enumerate(own) if shape[axis] == extents[label])
        leaves.append(_Node("".join(dict.fromkeys(own[axis] for _, axis in axes)), own, place))

    # An empty index is summed last, or its zeros would meet another operand's infinities.
    empty = "".join(label for label, extent in extents.items() if extent == 0)
    root = _tree(leaves, labels.output + empty, extents, optimize)
    root.labels = root.order = labels.output
    results, pending = [], [root]
    while pending:  # from the last product to the first, since each lays out its operands
        results.append(node := pending.pop())
        for operand in node.operands:
            if operand.operands:
                partner = "".join(other.order for other in node.operands if other is not operand)
                operand.labels = operand.order = _layout(operand, partner, node.labels, extents)
                pending.append(operand)

    steps = []
    for place, node in enumerate(reversed(results), len(leaves)):
        node.place = place
        a, b = node.operands if len(node.operands) == 2 else (node.operands[0], None)
        steps.append(Step(f"{a.labels},{b.labels if b else ''}->{node.labels}", a.place, b.place if b else None))
    return tuple(steps)
