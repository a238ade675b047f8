"""CSR matrices of PyTorch, CuPy and SciPy."""

import weakref
from typing import Any

from ._frameworks import Layout, inspect, required_framework
from ._operand import Operand
from ._staging import view_of
from ._statement import Reading
from ._types import index_type

# By a matrix's id, while it lives: what was checked, and its count of nonzeros.
_checked: dict[int, tuple[Any, int]] = {}


def is_sparse(value: Any) -> bool:
    return getattr(value, "is_sparse_csr", False) is True or hasattr(type(value), "tocsr")


def _first(condition: Any) -> int:
    return int((condition * 1).argmax())


class Csr(Operand):
    def __init__(self, name: str, matrix: Any) -> None:
        self._name, self.matrix = name, matrix
        if not hasattr(type(matrix), "tocsr"):
            self.array, self._starts, self._columns = matrix.values(), matrix.crow_indices(), matrix.col_indices()
        elif matrix.format == "csr":
            self.array, self._starts, self._columns = matrix.data, matrix.indptr, matrix.indices
        else:
            raise TypeError(f"{name} is a sparse matrix in the format {matrix.format}; give {name}.tocsr()")
        self.shape = tuple(matrix.shape)
        if len(self.shape) != 2 or self.array.ndim != 1:
            raise ValueError(f"{name} must be one CSR matrix of numbers, but has the shape {self.shape}")

    def _read(self, side: str, summed_axis: int | None) -> tuple[Any, Reading, dict[str, Any]]:
        if summed_axis != 1:
            raise ValueError(f"{self._name} is a CSR matrix, so its second index, and that alone, must be summed")
        reading = Reading(self.shape, (0, 1), nonzeros=self._nonzeros())
        return self.array, reading, {"row_offsets": self._starts, "column_indices": self._columns}

    def _nonzeros(self) -> int:
        """Checks the matrix the first time that the host can wait for that."""
        framework = required_framework(self._name, self._columns)
        arrays = self._starts, self._columns, self.array
        seen = (self.shape, *map(framework.address, arrays[:2]), *map(framework.geometry, arrays))
        key = id(self.matrix)
        known = _checked.get(key)
        if known is not None and known[0] == seen:
            return known[1]
        self._check_layouts()
        nonzeros = min(self._columns.shape[0], self.array.shape[0])
        if not framework.is_capturing(self._columns):
            nonzeros = self._check_indices(nonzeros)
            if known is None:
                weakref.finalize(self.matrix, _checked.pop, key, None).atexit = False
            _checked[key] = seen, nonzeros
        return int(nonzeros)

    def _check_layouts(self) -> None:
        name = self._name
        for what, array in (("values", self.array), ("row offsets", self._starts), ("column_indices", self._columns)):
            _, extents, strides = view_of(name, Layout(*inspect(name, array)[1]))
            if len(extents) != 1 or (extents[0] > 1 and strides[0] != 1):
                raise ValueError(f"the {what} of {name} must be contiguous, with one axis")
        if len({index_type(f"the indices of {name}", array.dtype) for array in (self._starts, self._columns)}) > 1:
            raise TypeError(f"the row offsets and the column indices of {name} must have one type")
        if self._starts.shape[0] != self.shape[0] + 1:
            raise ValueError(f"{name} has {self.shape[0]} rows, but {self._starts.shape[0]} row offsets")

    def _check_indices(self, room: int) -> int:
        name, starts = self._name, self._starts
        if (first := int(starts[0])) != 0:
            raise ValueError(f"row 0 of {name} starts at {first}, not at 0")
        if (wrong := (starts[1:] < starts[:-1]) | (starts[1:] > room)).any():
            row = _first(wrong)
            span = f"from {int(starts[row])} to {int(starts[row + 1])}"
            raise ValueError(f"row {row} of {name} runs {span}, which is out of range for its {room} values")
        nonzeros = int(starts[-1])
        columns = self._columns[:nonzeros]
        last = min(self.shape[1], 1 << (8 * columns.dtype.itemsize - 1)) - 1  # it has to fit their type
        if (wrong := (columns < 0) | (columns > last)).any():
            place = _first(wrong)
            raise ValueError(
                f"column index {int(columns[place])} in row {_first(starts > place) - 1} of {name},"
                f" at position {place}, is out of range for its {self.shape[1]} columns"
            )
        return nonzeros
