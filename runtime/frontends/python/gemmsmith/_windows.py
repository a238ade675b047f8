"""`windows`: sliding windows over an array that is padded with zeros."""

import operator
from collections.abc import Sequence
from typing import Any

from ._operand import Operand
from ._statement import Reading, Slide


class Windows(Operand):
    def __init__(self, array: Any, reading: Reading, recipe: tuple[Any, ...]) -> None:
        self.array, self.reading, self._recipe = array, reading, recipe
        self.shape = reading.shape

    def over(self, array: Any) -> "Windows":
        """The same windows, over another array of that shape."""
        return Windows(array, self.reading, self._recipe)

    def _read(self, side: str, summed_axis: int | None) -> tuple[Any, Reading, dict[str, Any]]:
        return self.array, self.reading, {}


def _each(name: str, value: Any, count: int) -> Sequence[Any]:
    if not isinstance(value, list | tuple):
        return [value] * count
    if len(value) != count:
        is_pair = name == "padding" and len(value) == 2 and not any(isinstance(x, list | tuple) for x in value)
        hint = f"; for the zeros before and after, give {[tuple(value)] * count}" if is_pair else ""
        raise ValueError(f"{name} must be one number or a list of {count}, not of {len(value)}{hint}")
    return value


def _integer(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None


def _at_least(name: str, value: Any, least: int) -> int:
    if (number := _integer(name, value)) < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
    return number


def windows(x: Any, shape: Any, axes: Any, *, stride: Any = 1, padding: Any = 0, dilation: Any = 1) -> Windows:
    """An operand for `contract` that is NumPy's sliding_window_view of x padded with zeros, with nothing copied.

    Each of `axes` then counts the window's positions, and the window's own axes come last.

    Args:
        x: an array.
        shape: the window's extent along each of `axes`.
        axes: one axis of x, or up to three.
        stride, dilation: the steps between positions and between a window's elements, for all axes or for each.
        padding: zeros at both ends, for all axes or for each. That of an axis may be a pair: before and after.
    """
    if isinstance(x, Operand) or not hasattr(x, "shape"):
        raise TypeError(f"x must be an array, not {type(x).__name__}")
    positions, rank = list(x.shape), len(x.shape)
    axes = [_integer("an axis", axis) for axis in (axes if isinstance(axes, list | tuple) else [axes])]
    if any(not -rank <= axis < rank for axis in axes) or len({axis % rank for axis in axes}) != len(axes):
        raise ValueError(f"axes must be distinct axes of x, which has {rank} dimensions, not {axes}")
    axes, count = [axis % rank for axis in axes], len(axes)

    taps = [_at_least("a window's extent", extent, 1) for extent in _each("shape", shape, count)]
    strides = [_at_least("stride", step, 1) for step in _each("stride", stride, count)]
    dilations = [_at_least("dilation", step, 1) for step in _each("dilation", dilation, count)]
    slides, paddings = [], []
    for place, ends in enumerate(_each("padding", padding, count)):
        before, after = [_at_least("padding", end, 0) for end in _each("an axis's padding", ends, 2)]
        axis = axes[place]
        padded, reach = before + positions[axis] + after, (taps[place] - 1) * dilations[place] + 1
        if reach > padded:
            raise ValueError(f"the window spans {reach} elements of axis {axis}, which has {padded} with its padding")
        positions[axis] = (padded - reach) // strides[place] + 1
        slides.append(Slide(axis, strides[place], before, dilations[place]))
        paddings.append((before, after))
    reading = Reading((*positions, *taps), (*axes, *range(rank, rank + count)), slides=tuple(slides))
    return Windows(x, reading, ("windows", taps, axes, strides, paddings, dilations))
