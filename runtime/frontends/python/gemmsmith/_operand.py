"""Inputs that are more than an array."""

from typing import Any

from ._statement import Reading


class Operand:  # no ABC, since each call asks `isinstance` many times and that is slow for one
    """Stands for an array of `shape` that is never made. `array` is what the kernels read.

    Users hold these objects, so what only the package needs has an underscore.
    """

    array: Any
    shape: tuple[int, ...]
    _recipe: tuple[Any, ...]  # plain values from which, with its `_arrays`, a trace makes it again

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def _arrays(self) -> list[Any]:
        """All that it is made of."""
        return [self.array]

    def _read(self, side: str, summed_axis: int | None) -> tuple[Any, Reading, dict[str, Any]]:
        """The array, how it is read, and further operands by their keys in a Problem.

        `side` is "a" or "b". `summed_axis` is None unless just one axis is summed with the other input.
        """
        raise NotImplementedError


def arrays_of(value: Any) -> list[Any]:
    """Of an `Operand` or a plain array."""
    return value._arrays if isinstance(value, Operand) else [value]
