"""`pack_weights`: quantised weights in the form of gemmsmith_pack_weights, made by their own framework's operations.

generator/kernels/packing.hpp draws that form. Here a line is an array whose axes are the bits of a term's number, and
packing moves those axes.
"""

import math
import operator
from collections.abc import Mapping
from typing import Any

from ._entry import entry_point
from ._frameworks import Layout, inspect, is_array, required_framework
from ._job import synchronize
from ._operand import Operand
from ._statement import Reading, block_extents
from ._types import as_number, name_of

VERSION = 1  # GEMMSMITH_PACKING_VERSION
_LINE_BYTES = 64
_LINE_TERMS = {"packed_i4": 128, "packed_i8": 64, "packed_e4m3": 64, "packed_e5m2": 64}
_FP8 = {"float8_e4m3fn": "packed_e4m3", "float8_e5m2": "packed_e5m2"}
_NIBBLE_AXES = (3, 1, 4, 2), (1, 2, 3, 4)  # from (word, byte, lane, odd) to (lane, word, odd, byte)


def _copy(array: Any, dtype_name: str) -> Any:
    """A new row-major array."""
    framework = required_framework("an array", array)
    result = framework.zeros(tuple(array.shape), getattr(framework.module, dtype_name), array)
    result[...] = array
    return result


def _lines(kind: str, terms: int) -> int:
    return -(-terms // _LINE_TERMS[kind])


def _pack(kind: str, stored: Any) -> Any:
    """From a byte for each weight, as it is stored, to rows of lines along the last axis."""
    framework = required_framework("q", stored)
    module, (*rows, terms) = framework.module, stored.shape
    count = math.prod(rows) * (lines := _lines(kind, terms))
    padded = framework.zeros((*rows, lines * _LINE_TERMS[kind]), module.uint8, stored)
    padded[..., :terms] = stored
    if kind == "packed_i4":
        bits = padded.reshape(count, 4, 2, 2, 4, 2)
        moved = module.moveaxis(bits[:, :, :, 0] | bits[:, :, :, 1] << 4, *_NIBBLE_AXES)
    else:
        moved = module.swapaxes(padded.reshape(count, 8, 4, 2), 1, 2)
    return _copy(moved, "uint8").reshape(*rows, lines * _LINE_BYTES)


def _unpack(kind: str, data: Any, terms: int) -> Any:
    framework = required_framework("data", data)
    module, rows = framework.module, data.shape[:-1]
    count = math.prod(rows) * (lines := _lines(kind, terms))
    if kind == "packed_i4":
        pairs = module.moveaxis(data.reshape(count, 4, 4, 2, 2), *_NIBBLE_AXES[::-1])
        moved = module.stack([pairs & 15, pairs >> 4], 3)
    else:
        moved = module.swapaxes(data.reshape(count, 4, 8, 2), 1, 2)
    return moved.reshape(*rows, lines * _LINE_TERMS[kind])[..., :terms]


def _by_columns(values: Any, axis: int) -> Any:
    """A copy in float32 whose rows lie together, since a kernel reads a column of rows at each step along `axis`."""
    module = required_framework("scales", values).module
    place = max(values.ndim - 2, 0)
    return module.moveaxis(_copy(module.moveaxis(values, axis, place), "float32"), place, axis)


class PackedWeights(Operand):
    """What `pack_weights` gives. It can be pickled, or stored as its `state()`.

    Attributes:
        shape: that of q.
        type: "packed_i4", "packed_i8", "packed_e4m3" or "packed_e5m2".
        axis: along which it is packed.
        array, scales, zeros: as the C API takes them. `zeros` may be None.
    """

    __module__ = "gemmsmith"  # so that a pickle names no private module

    def __init__(
        self, kind: str, shape: tuple[int, ...], axis: int, array: Any, scales: Any, zeros: Any = None
    ) -> None:
        self.type, self.shape, self.axis = kind, shape, axis
        self.array, self.scales, self.zeros = array, scales, zeros
        self._recipe = (kind, shape, axis)
        self._reading = Reading(shape, (axis,), kind)
        self._repacked: dict[int, PackedWeights] = {}
        self._transposed: PackedWeights | None = None

    def __repr__(self) -> str:
        return f"PackedWeights(type={self.type!r}, shape={self.shape}, axis={self.axis})"

    @property
    def _arrays(self) -> list[Any]:
        return [self.array, self.scales] + ([] if self.zeros is None else [self.zeros])

    @property
    def mT(self) -> "PackedWeights":
        """A view whose last two axes have changed places."""
        if self.ndim < 2:
            raise ValueError("mT needs two dimensions")
        if self._transposed is None:
            last = self.ndim - 1
            axis = {last: last - 1, last - 1: last}.get(self.axis, self.axis)
            arrays = (None if x is None else x.swapaxes(-1, -2) for x in (self.array, self.scales, self.zeros))
            self._transposed = PackedWeights(self.type, (*self.shape[:-2], *self.shape[:-3:-1]), axis, *arrays)
        return self._transposed

    def _read(self, side: str, summed_axis: int | None) -> tuple[Any, Reading, dict[str, Any]]:
        if summed_axis is None:
            raise ValueError(f"{side} is packed weights, so just one of its indices must be summed with the other's")
        own = self if summed_axis == self.axis else self._repacked.get(summed_axis) or self._repack(summed_axis)
        operands = {"scales_" + side: own.scales}
        if own.zeros is not None:
            operands["zeros_" + side] = own.zeros
        return own.array, own._reading, operands

    def _repack(self, axis: int) -> "PackedWeights":
        framework, ordinal, *_ = inspect("the weights", self.array)[1]
        if framework.is_capturing(self.array):
            raise ValueError(
                f"the weights are packed along axis {self.axis}; give axis={axis}, or call before capturing"
            )
        moveaxis = framework.module.moveaxis
        stored = moveaxis(_unpack(self.type, moveaxis(self.array, self.axis, -1), self.shape[self.axis]), -1, self.axis)
        repacked = _assemble(
            self.type, self.shape, axis, _pack(self.type, moveaxis(stored, axis, -1)), self.scales, self.zeros
        )
        synchronize(framework, ordinal)  # the caller cannot know of this work, and may turn to another stream
        return self._repacked.setdefault(axis, repacked)

    def state(self) -> dict[str, Any]:
        """Arrays, numbers and text, with the version of the packed form. `from_state` takes it on any device."""
        data = required_framework("the weights", self.array).module.moveaxis(self.array, self.axis, -1)
        facts = {"version": VERSION, "type": self.type, "shape": self.shape, "axis": self.axis}
        return {**facts, "data": data, "scales": self.scales, **({} if self.zeros is None else {"zeros": self.zeros})}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "PackedWeights":
        if missing := [key for key in ("version", "type", "shape", "axis", "data", "scales") if key not in state]:
            raise ValueError(f"the state of packed weights lacks {missing[0]!r}")
        if (version := int(state["version"])) != VERSION:
            raise ValueError(f"the weights are packed in version {version}, but this release reads only {VERSION}")
        kind, shape, axis, data = str(state["type"]), tuple(map(int, state["shape"])), int(state["axis"]), state["data"]
        if kind not in _LINE_TERMS or not 0 <= axis < len(shape):
            raise ValueError(f"there are no weights of the type {kind!r} and shape {shape}, packed along axis {axis}")
        expected = (*shape[:axis], *shape[axis + 1 :], _lines(kind, shape[axis]) * _LINE_BYTES)
        required_framework("data", data)
        if name_of(data.dtype) != "uint8" or tuple(data.shape) != expected:
            raise ValueError(f"data must be uint8 of the shape {expected}, not {data.dtype} of {tuple(data.shape)}")
        scales = _per_block("scales", state["scales"], shape, data)
        zeros = _per_block("zeros", state["zeros"], shape, data) if "zeros" in state else None
        return _assemble(kind, shape, axis, _copy(data, "uint8"), scales, zeros)

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedWeights.from_state, (self.state(),)


def _assemble(kind: str, shape: tuple[int, ...], axis: int, data: Any, scales: Any, zeros: Any) -> PackedWeights:
    array = required_framework("data", data).module.moveaxis(data, -1, axis)
    zeros = None if zeros is None else _by_columns(zeros, axis)
    return PackedWeights(kind, shape, axis, array, _by_columns(scales, axis), zeros)


def _per_block(name: str, values: Any, shape: tuple[int, ...], like: Any) -> Any:
    """Scales or zeros as float32 of the weights' rank."""
    framework = required_framework("q", like)
    if not is_array(values):
        if (number := as_number(name, values)).imag:
            raise TypeError(f"{name} must be real")
        values = framework.scalar(number.real, framework.module.float32, like)
    if required_framework(name, values) is not framework:
        raise TypeError(f"{name} must be an array of {framework.module.__name__}, like the weights")
    own, model = (Layout(*inspect(name, x)[1]) for x in (values, like))
    if own.place != model.place:
        raise ValueError(f"the weights are on {model.place}, but their {name} are on {own.place}")
    if name_of(values.dtype).startswith("complex"):
        raise TypeError(f"{name} must be real")
    if math.prod(values.shape) == 1:
        values = values.reshape((1,) * len(shape))
    block_extents(name, values.shape, shape)
    return framework.cast(values, framework.module.float32)


def _is_unsigned(q: Any, bits: int) -> bool:
    """Checks the range. Checkpoints unpack to wide signed types, so those may hold either kind."""
    name, half = name_of(q.dtype), 1 << (bits - 1)
    if not name.startswith(("int", "uint")):
        raise TypeError(f"q must hold integers, {' or '.join(_FP8)}, not {name}")
    low, high = (int(q.min()), int(q.max())) if math.prod(q.shape) else (0, 0)
    is_unsigned = name.startswith("u") or (name != "int8" and low >= 0 and high >= half)
    least, most = (0, 2 * half - 1) if is_unsigned else (-half, half - 1)
    if low < least or high > most:
        kind = f"{'unsigned' if is_unsigned else 'signed'} {bits}-bit integers"
        raise ValueError(
            f"q holds {low if low < least else high}, which is out of the range of {kind}, {least} to {most}"
        )
    return is_unsigned


@entry_point
def pack_weights(q: Any, scales: Any, zeros: Any = None, *, bits: int = 4, axis: int = -1) -> PackedWeights:
    """An operand for `contract` and `grouped_mm` that stands for (q - zeros) * scales, against float16 or bfloat16.

    Args:
        q: one weight in each element: an integer in the range of `bits`, signed or unsigned; or float8.
        scales, zeros: numbers, or real arrays of q's rank with one value for each block. A block's extent along an axis
            is the least power of two for which ceil(extent / block) is the array's own extent there.
        bits: 4 or 8. It does not matter for float8.
        axis: that will be summed. The first product that sums another packs a second copy for itself.
    """
    framework = required_framework("q", q)
    module, shape = framework.module, tuple(q.shape)
    if bits not in (4, 8):
        raise ValueError(f"bits must be 4 or 8, not {bits!r}")
    if not -q.ndim <= (axis := operator.index(axis)) < q.ndim:
        raise ValueError(f"axis {axis} is out of bounds for q, which has {q.ndim} dimensions")
    scales = _per_block("scales", scales, shape, q)
    zeros = None if zeros is None else _per_block("zeros", zeros, shape, q)

    half = 1 << (bits - 1)
    if kind := _FP8.get(name_of(q.dtype)):
        if getattr(q, "requires_grad", False) and framework.must_see([q]):
            raise ValueError("q requires grad, but packed weights have no derivative; give q.detach()")
        stored = q.view(module.uint8)
    elif _is_unsigned(q, bits):  # it is stored as it is, and read with half of its range taken off
        stored = framework.cast(q, module.uint8)
        zeros = _per_block("zeros", -half, shape, q) if zeros is None else zeros - half
    else:
        stored = framework.cast(q, module.uint8) + half  # both steps wrap
    kind = kind or f"packed_i{bits}"
    return _assemble(kind, shape, axis % q.ndim, _pack(kind, module.moveaxis(stored, axis, -1)), scales, zeros)
