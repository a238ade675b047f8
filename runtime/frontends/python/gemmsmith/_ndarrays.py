"""NumPy and CuPy as frameworks."""

import contextlib
import importlib
import math
from collections.abc import Sequence
from typing import Any

from ._frameworks import HOST, Framework, Layout, LayoutFields, Piece
from ._types import Type


def _has_whole_strides(x: Any) -> bool:
    """Of an array or a layout."""
    return not any(stride % x.dtype.itemsize and extent > 1 for extent, stride in zip(x.shape, x.strides, strict=True))


class NumPy(Framework):
    def inspect(self, name: str, array: Any) -> tuple[int, LayoutFields]:
        return array.ctypes.data, (self, HOST, array.dtype, array.shape, array.strides)

    def address(self, array: Any) -> int:
        return int(array.ctypes.data)

    def element_strides(self, name: str, layout: Layout) -> tuple[int, ...]:
        size = layout.dtype.itemsize
        if not layout.dtype.isnative:
            raise TypeError(f"{name} is not in this machine's byte order")
        if not _has_whole_strides(layout):
            raise ValueError(f"the strides of {name}, {layout.strides} bytes, are not whole elements of {size} bytes")
        return tuple(stride // size for stride in layout.strides)

    def dtype_of(self, element: Type) -> Any:
        if not hasattr(self.module, element.dtype_name):
            with contextlib.suppress(ImportError):
                return self.module.dtype(getattr(importlib.import_module("ml_dtypes"), element.dtype_name))
            raise TypeError(f"{self.module.__name__} needs the ml_dtypes package for {element.dtype_name}")
        return self.module.dtype(element.dtype_name)

    def empty(self, shape: Sequence[int], strides: Sequence[int], dtype: Any, like: Any) -> Any:
        return self.module.empty(shape, dtype)

    def zeros(self, shape: Sequence[int], dtype: Any, like: Any) -> Any:
        return self.module.zeros(shape, dtype)

    def carve(self, memory: Any, pieces: Sequence[Piece]) -> list[Any]:
        return [memory[offset : offset + math.prod(shape)].reshape(shape) for shape, _, offset in pieces]

    def scalar(self, value: complex, dtype: Any, like: Any) -> Any:
        return self.module.full((), value, dtype)

    def with_whole_strides(self, array: Any) -> Any:
        return array if _has_whole_strides(array) else array.copy()

    def is_writable(self, array: Any) -> bool:
        return bool(array.flags.writeable)

    def as_array(self, name: str, value: Any) -> Any:
        return self.module.asarray(value)

    def geometry(self, array: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
        return array.shape, array.strides

    def promote(self, first: Any, second: Any) -> Any:
        return self.module.promote_types(first, second)

    def cast(self, array: Any, dtype: Any) -> Any:
        return array.astype(dtype, copy=False)

    def view(self, array: Any, labels: str, output: str) -> Any:
        if len(labels) == len(output):
            return array.transpose([labels.index(label) for label in output])
        shape = [array.shape[labels.index(label)] for label in output]
        strides = [sum(s for own, s in zip(labels, array.strides, strict=True) if own == label) for label in output]
        return self.module.lib.stride_tricks.as_strided(array, shape, strides)  # `diagonal` would be read-only

    def as_real(self, array: Any) -> Any:
        return self.module.asarray(array)[..., None].view(array.real.dtype)

    def as_complex(self, array: Any, dtype: Any) -> Any:
        return array.view(dtype)[..., 0]

    def assign(self, out: Any, array: Any) -> None:
        self.module.copyto(out, array)

    def as_result(self, array: Any) -> Any:
        return array if array.ndim else array[()]


class CuPy(NumPy):
    """CuPy's pool would hand a workspace to others while a graph still held it, so the library's own is used."""

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        if module.cuda.runtime.is_hip:
            self.back_end = "hip"

    def inspect(self, name: str, array: Any) -> tuple[int, LayoutFields]:
        data = array.data
        device = data.device_id if data.ptr else array.device.id
        return data.ptr, (self, device, array.dtype, array.shape, array.strides)

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def empty(self, shape: Sequence[int], strides: Sequence[int], dtype: Any, like: Any) -> Any:
        with like.device:
            return self.module.empty(shape, dtype)

    def zeros(self, shape: Sequence[int], dtype: Any, like: Any) -> Any:
        with like.device:
            return self.module.zeros(shape, dtype)

    def scalar(self, value: complex, dtype: Any, like: Any) -> Any:
        with like.device:
            return self.module.full((), value, dtype)

    def is_writable(self, array: Any) -> bool:
        return True

    def is_capturing(self, array: Any) -> bool:
        stream = self.module.cuda.get_current_stream(array.device.id)
        return self.back_end == "cuda" and stream.ptr != 0 and bool(stream.is_capturing())

    def stream(self, device: int) -> int:
        return int(self.module.cuda.get_current_stream(device).ptr)

    def as_result(self, array: Any) -> Any:
        return array
