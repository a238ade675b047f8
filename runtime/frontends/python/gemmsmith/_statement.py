"""From the layouts of a call's arrays, and the facts that go with them, to the tensors of a problem."""

import functools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ._frameworks import Layout, LayoutFields
from ._problem import Tensor, Triangle, Triangular, Window
from ._types import index_type, name_of, type_of

_ASSIGNMENT = re.compile(r"(?:^|[;\n])\s*(\w+)\s*=(?!=)")

# What a caller knows them as.
OPERAND_NAMES = {"scales_a": "scale_a", "scales_b": "scale_b", "group_ends": "offs", "indices_a": "gather"}


class Slide(NamedTuple):
    """A window along one axis."""

    axis: int
    stride: int
    padding: int
    dilation: int


class Reading(NamedTuple):
    """How an input is read, where it is not simply its array."""

    shape: tuple[int, ...]  # of what it stands for, which its subscripts name
    rigid_axes: tuple[int, ...]  # along which an extent of 1 does not stretch
    packed: str | None = None  # a type, packed along its one rigid axis
    slides: tuple[Slide, ...] = ()  # their taps are its last axes
    nonzeros: int | None = None  # the array holds the values of a CSR matrix


class Structure(NamedTuple):
    readings: tuple[Reading | None, Reading | None] = (None, None)
    gate: str | None = None
    triangle: str | None = None
    triangular: Triangular | None = None
    ragged: str | None = None  # two labels: the index that is cut, and the groups'
    epilogue: str | None = None
    hermitian: bool = False


NO_STRUCTURE = Structure()


class Fusion(NamedTuple):
    """All that planning depends on, besides the layouts of a, b, c and out."""

    bias: LayoutFields | None = None
    activation: str | None = None
    scaled: bool = False
    device_scalars: bool = False
    structure: Structure = NO_STRUCTURE
    operands: tuple[tuple[str, LayoutFields], ...] = ()  # by their keys in a Problem
    tensors: tuple[tuple[str, LayoutFields], ...] = ()


@functools.lru_cache(256)
def assigned_names(epilogue: str) -> frozenset[str]:
    return frozenset(_ASSIGNMENT.findall(epilogue))


def check_same_place(name: str, layout: Layout, a: Layout) -> None:
    if layout[:2] != a[:2] and layout.place != a.place:
        raise ValueError(f"a is on {a.place}, but {name} is on {layout.place}")


def row_major(shape: tuple[int, ...]) -> tuple[int, ...]:
    strides = [1]
    for extent in reversed(shape):
        strides.append(strides[-1] * (extent or 1))
    return tuple(strides[-2::-1])


def tensor_of(name: str, layout: Layout, labels: str, extents: dict[str, int], conjugate: bool = False) -> Tensor:
    """Leaves out an axis that stretches, since the operand does not depend on its index."""
    element = type_of(layout.dtype)
    shape, strides = tuple(layout.shape), layout.framework.element_strides(name, layout)
    if 1 in shape:
        kept = [axis for axis, label in enumerate(labels) if shape[axis] == extents[label]]
        return _along(kept, element.name, labels, shape, strides, conjugate)
    return Tensor(element.name, labels, shape, strides, conjugate)


def _along(
    axes: Sequence[int],
    element: str,
    labels: str,
    shape: Sequence[int],
    strides: Sequence[int],
    conjugate: bool = False,
) -> Tensor:
    kept_strides = tuple([0 if shape[axis] == 1 else strides[axis] for axis in axes])
    kept_shape = tuple([shape[axis] for axis in axes])
    return Tensor(element, "".join([labels[axis] for axis in axes]), kept_shape, kept_strides, conjugate)


def input_tensor(
    name: str, layout: Layout, reading: Reading | None, labels: str, extents: dict[str, int], conjugate: bool
) -> Tensor:
    if reading is None:
        return tensor_of(name, layout, labels, extents, conjugate)
    for axis in reading.rigid_axes:
        if reading.shape[axis] != extents[label := labels[axis]]:
            raise ValueError(
                f"index '{label}' has two extents: {extents[label]}, but 1 in {name}, which cannot stretch"
            )
    if reading.nonzeros is not None:
        return Tensor(type_of(layout.dtype).name, labels, reading.shape, (0, 0), conjugate)
    kept = [axis for axis in range(len(layout.shape)) if reading.shape[axis] == extents[labels[axis]]]
    strides = layout.framework.element_strides(name, layout)
    if reading.packed is None:
        return _along(kept, type_of(layout.dtype).name, labels, layout.shape, strides, conjugate)
    stored = [1 if axis in reading.rigid_axes else strides[axis] * (reading.shape[axis] > 1) for axis in kept]
    kept_labels = "".join([labels[axis] for axis in kept])
    return Tensor(reading.packed, kept_labels, tuple([extents[label] for label in kept_labels]), tuple(stored))


def leading_labels(gate: str | None, ragged: str | None, output: str, extents: dict[str, int]) -> str:
    """The indices that a bias may have ahead of the result's."""
    if gate is not None and (gate not in extents or gate in output or extents[gate] != 2):
        raise ValueError(f"gate must name an index of extent 2 that the output lacks, which {gate!r} is not")
    return (ragged[1] if ragged and ragged[1] not in output else "") + (gate or "")


def check_broadcast(name: str, shape: Sequence[int], output: Sequence[int]) -> None:
    """As in NumPy: from the last dimension, and wherever its extent is 1."""
    first = len(output) - len(shape)
    if first < 0 or any(own not in (1, full) for own, full in zip(shape, output[first:], strict=True)):
        raise ValueError(f"{name} has the shape {tuple(shape)}, which does not broadcast to {tuple(output)}")


def _broadcast_tensor(name: str, layout: Layout, leading: str, output: str, extents: dict[str, int]) -> Tensor:
    labels = leading + output
    check_broadcast(name, layout.shape, [extents[label] for label in labels])
    labels = labels[len(labels) - len(layout.shape) :]
    stored = zip(layout.shape, layout.framework.element_strides(name, layout), strict=True)
    strides = [0 if extent == 1 else stride for extent, stride in stored]
    kept = [axis for axis, label in enumerate(labels) if label in output or layout.shape[axis] != 1]
    return _along(kept, type_of(layout.dtype).name, labels, [extents[label] for label in labels], strides)


def block_extents(name: str, shape: Sequence[int], whole: Sequence[int]) -> list[int]:
    """Of the block that has one value of an array of scales or zeros, along each axis of their operand."""
    if len(shape) != len(whole):
        raise ValueError(f"{name} must have one element, or its operand's {len(whole)} dimensions, not {len(shape)}")
    blocks = []
    for axis, (own, extent) in enumerate(zip(shape, whole, strict=True)):
        block = 1
        while block < extent and -(-extent // block) > own:
            block *= 2
        if own != 1 and -(-extent // block) != own:
            raise ValueError(
                f"{name} has {own} values along axis {axis}, but no block of a power of two cuts {extent} into so many"
            )
        blocks.append(block)
    return blocks


def _further_operand(role: str, layout: Layout, labels: str, whole: Sequence[int], ragged: str | None) -> Tensor:
    """`labels` and `whole` are of the input that it belongs to."""
    name = OPERAND_NAMES.get(role, role)
    strides = layout.framework.element_strides(name, layout)
    if role.startswith(("scales", "zeros")):
        if name_of(layout.dtype) != "float32":
            raise TypeError(f"{name} must be float32, not {name_of(layout.dtype)}")
        block_extents(name, layout.shape, whole)
        return _along([axis for axis, own in enumerate(layout.shape) if own != 1], "f32", labels, layout.shape, strides)
    if role in ("row_offsets", "column_indices"):
        return Tensor(index_type("a CSR matrix's indices", layout.dtype), "-", tuple(layout.shape), (1,))
    label = ragged[1] if ragged and role == "group_ends" else labels[-2]
    return Tensor(index_type(name, layout.dtype), label, tuple(layout.shape), strides)


def fused_parts(
    fusion: Fusion, a: Layout, inputs: Sequence[str], shapes: Sequence[Any], output: str, extents: dict[str, int]
) -> dict[str, Any]:
    """The keywords of a Problem. `inputs` and `shapes` are of a and b, as the subscripts name them."""
    readings, gate, triangle, triangular, ragged, epilogue, hermitian = fusion.structure
    leading = leading_labels(gate, ragged, output, extents)

    def placed(name: str, fields: LayoutFields) -> Layout:
        check_same_place(name, layout := Layout(*fields), a)
        return layout

    bias = fusion.bias and _broadcast_tensor("bias", placed("bias", fusion.bias), leading, output, extents)
    operands, tensors = {}, {}
    for role, fields in fusion.operands:
        side, layout = role.endswith("_b"), placed(OPERAND_NAMES.get(role, role), fields)
        labels, whole = inputs[side], shapes[side]
        if ragged and ragged[1] not in labels and len(layout.shape) > len(labels):  # scales for each group
            labels, whole = ragged[1] + labels, (extents[ragged[1]], *whole)
        operands[role] = _further_operand(role, layout, labels, whole, ragged)
    if readings[0] and readings[0].nonzeros is not None:  # the arrays may have room to spare
        operands["column_indices"] = Tensor(operands["column_indices"].type, "-", (readings[0].nonzeros,), (1,))
    for name, fields in fusion.tensors:
        layout, shape = placed(name, fields), tuple([extents[label] for label in output])
        if name in assigned_names(epilogue or "") and tuple(layout.shape) != shape:
            raise ValueError(f"{name} is assigned, so it needs the result's shape {shape}, not {tuple(layout.shape)}")
        tensors[name] = _broadcast_tensor(name, layout, leading, output, extents)

    windows = []
    for name, reading, labels in zip("ab", readings, inputs, strict=True):
        slides = reading.slides if reading else ()
        for (axis, *numbers), tap in zip(slides, labels[len(labels) - len(slides) :], strict=True):
            windows.append(Window(name, labels[axis], extents[labels[axis]], tap, extents[tap], *numbers))
    if triangle is not None and len(output) < 2:
        raise ValueError(f"triangle is of the result's last two indices, but it has {len(output)}")
    return {
        "bias": bias,
        "activation": fusion.activation,
        "scaled": fusion.scaled,
        "device_scalars": fusion.device_scalars,
        "operands": operands,
        "epilogue": epilogue,
        "tensors": tensors,
        "gate": gate,
        "ragged": ragged and ragged[0],
        "triangle": None if triangle is None else Triangle(triangle, output[-2], output[-1], hermitian),
        "triangular": triangular,
        "windows": tuple(windows),
    }
