"""The frameworks and devices that the tests of the further operations run on. References are always NumPy's."""

import importlib
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

PLACES = ("numpy", "torch-cuda", "cupy")


class Place:
    def __init__(self, name: str) -> None:
        self.name = name
        self.module = pytest.importorskip(name.partition("-")[0])
        if name in ("torch-cuda", "cupy") and not self.module.cuda.is_available():
            pytest.skip(f"{self.module.__name__} finds no GPU")

    def put(self, array: Any) -> Any:
        """A copy whose axes lie in the same order."""
        array = array.copy(order="K")
        if self.name == "numpy":
            return array
        order = np.argsort([-stride for stride in array.strides], kind="stable")
        stored, back = array.transpose(order), np.argsort(order).tolist()
        if self.name == "cupy":
            return self.module.asarray(stored).transpose(back)
        return self.module.from_numpy(stored).to("cuda" if self.name == "torch-cuda" else "cpu").permute(back)

    def get(self, array: Any) -> Any:
        return array if self.name == "numpy" else array.get() if self.name == "cupy" else array.cpu().numpy()

    def check(self, actual: Any, expected: Any) -> None:
        assert tuple(actual.shape) == expected.shape
        assert_array_equal(self.get(actual), expected)

    def csr(self, starts: Any, columns: Any, values: Any, shape: tuple[int, int]) -> Any:
        """With no check of the framework's own."""
        parts = [self.put(array) for array in (starts, columns, values)]
        if self.name.startswith("torch"):
            return self.module.sparse_csr_tensor(*parts, shape, check_invariants=False)
        if self.name == "cupy":
            sparse = importlib.import_module("cupyx.scipy.sparse")
        else:
            sparse = pytest.importorskip("scipy.sparse")
        matrix = sparse.csr_matrix(shape, dtype=values.dtype)
        matrix.indptr, matrix.indices, matrix.data = parts
        return matrix


def integers(*shape: int, dtype: Any = np.float32, low: int = -3, high: int = 4) -> Any:
    """Small ones, so that sums are exact. They depend on the arguments alone."""
    generator = np.random.default_rng([*shape, high - low])
    values = generator.integers(low, high, shape)
    return (values + 1j * generator.integers(low, high, shape) if np.dtype(dtype).kind == "c" else values).astype(dtype)


def spread(blocks: Any, shape: tuple[int, ...]) -> Any:
    """Scales or zeros, with a value for each element."""
    for axis, extent in enumerate(shape):
        block = next(1 << bits for bits in range(32) if -(-extent >> bits) == blocks.shape[axis])
        blocks = blocks.take(np.arange(extent) // block, axis)
    return blocks
