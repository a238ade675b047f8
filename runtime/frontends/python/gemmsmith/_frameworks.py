"""What differs between PyTorch, CuPy and NumPy. A framework is only imported once one of its arrays has been seen."""

import abc
import contextlib
import functools
import importlib
import math
import numbers
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from ._types import Type, type_named

HOST = -1


class Layout(NamedTuple):
    """All that planning needs to know of an array, in the form that is quickest to read off it."""

    framework: "Framework"
    device: int  # a GPU's ordinal, or HOST
    dtype: Any
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in the framework's own unit
    conjugate: bool = False  # lazily: the memory holds the conjugate
    negative: bool = False

    @property
    def place(self) -> str:
        return "the host" if self.device == HOST else f"cuda:{self.device} ({self.framework.module.__name__})"


# A plain tuple of Layout's fields, which is several times quicker to make.
LayoutFields = tuple[Any, ...]


Piece = tuple[tuple[int, ...], tuple[int, ...], int]  # a shape, and its strides and offset in elements


def is_lazy(layout: LayoutFields) -> bool:
    """Whether `conjugate` or `negative` is set."""
    return True in layout[5:]


class Product(NamedTuple):
    """alpha * einsum(subscripts, a, b), into a new row-major array. Expressions and derivatives are made of it."""

    subscripts: str
    compute: str | None = None
    jit: str | None = None  # None is $GEMMSMITH_JIT, or else "background"
    alpha: complex = 1
    out_dtype: Any = None


class ForeignArrayError(TypeError):
    """An array speaks DLPack but is of none of these frameworks, so the call has to begin again with a view of it."""


class Framework(abc.ABC):
    back_end = "cuda"  # of its GPU arrays: a framework that is built for ROCm still calls them cuda
    sums_ellipsis = False  # whether its einsum lets the output leave out "..."

    def __init__(self, module: Any) -> None:
        self.module = module

    # ---- Memory ----

    @abc.abstractmethod
    def inspect(self, name: str, array: Any) -> tuple[int, LayoutFields]:
        """The address of element (0, ..., 0), and the layout."""

    def signature(self, a: Any, b: Any) -> tuple[Any, ...]:
        """Equal for two pairs of arrays only if one plan serves both."""
        return self.inspect("a", a)[1], self.inspect("b", b)[1]

    def survey(self, name: str, arrays: Sequence[Any]) -> tuple[Sequence[int], Any]:
        """The addresses of a list's arrays, and a key that is equal for two lists only if their layouts are."""
        addresses, layouts = zip(*[inspect(name, array) for array in arrays], strict=True)
        return addresses, layouts

    @abc.abstractmethod
    def address(self, array: Any) -> int: ...

    @abc.abstractmethod
    def element_strides(self, name: str, layout: Layout) -> tuple[int, ...]: ...

    @abc.abstractmethod
    def dtype_of(self, element: Type) -> Any: ...

    @abc.abstractmethod
    def empty(self, shape: Sequence[int], strides: Sequence[int], dtype: Any, like: Any) -> Any:
        """A new row-major array on the device of `like`. PyTorch is quicker when it is told the strides."""

    @abc.abstractmethod
    def zeros(self, shape: Sequence[int], dtype: Any, like: Any) -> Any: ...

    @abc.abstractmethod
    def carve(self, memory: Any, pieces: Sequence[Piece]) -> list[Any]:
        """Row-major views of a new array of one axis."""

    @abc.abstractmethod
    def scalar(self, value: complex, dtype: Any, like: Any) -> Any:
        """A new array of one element on the device of `like`."""

    def one(self, like: Any) -> Any:
        """A factor that turns a sum over `like` into a product. It may be shared, so it must not be written to."""
        return self.scalar(1, like.dtype, like)

    def resolved(self, array: Any) -> Any:
        """The array, or a copy, whose memory holds its values as they are."""
        return array

    def conjugated(self, array: Any) -> Any:
        """A copy whose memory holds the conjugate of what the array's memory holds."""
        return array.conj()

    def is_writable(self, array: Any) -> bool:
        return True

    def mark_written(self, *arrays: Any) -> None:  # noqa: B027
        pass

    def is_capturing(self, array: Any) -> bool:
        """Whether work on the array would go into a graph, so that the host cannot wait for it."""
        return False

    def stream(self, device: int) -> int:
        return 0

    def workspace(self, size_bytes: int, like: Any) -> tuple[int, Any]:
        """An address and what keeps it alive. The address 0 leaves it to the library's pool."""
        return 0, None

    # ---- The framework's own settings and transforms ----

    def is_deterministic(self) -> bool:
        return False

    def compute(self, array: Any) -> str | None:
        """The narrower products that the framework's own einsum is allowed."""
        return None

    def autocast(self, arrays: Sequence[Any]) -> Sequence[Any]:
        return arrays

    def must_see(self, arrays: Sequence[Any]) -> bool:
        """Whether a call on these arrays must not go behind the framework's back, for a derivative or a trace."""
        return False

    def contract(self, subscripts: str, a: Any, b: Any, **keywords: Any) -> Any:
        """`run_request`, where `must_see` holds."""
        raise NotImplementedError

    def multiply(self, product: Product, a: Any, b: Any) -> Any:
        """`product`, where `must_see` holds."""
        raise NotImplementedError

    # ---- What einsum needs besides products ----

    @abc.abstractmethod
    def as_array(self, name: str, value: Any) -> Any: ...

    @abc.abstractmethod
    def geometry(self, array: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The shape and strides, to choose an order by."""

    @abc.abstractmethod
    def promote(self, first: Any, second: Any) -> Any:
        """Of dtypes."""

    @abc.abstractmethod
    def cast(self, array: Any, dtype: Any) -> Any:
        """The array itself, if it has that type."""

    @abc.abstractmethod
    def view(self, array: Any, labels: str, output: str) -> Any:
        """Takes diagonals and permutes."""

    @abc.abstractmethod
    def as_real(self, array: Any) -> Any:
        """A view whose new last axis holds the two parts of each number."""

    @abc.abstractmethod
    def as_complex(self, array: Any, dtype: Any) -> Any: ...

    @abc.abstractmethod
    def assign(self, out: Any, array: Any) -> None: ...

    def as_result(self, array: Any) -> Any:
        return array


class NumPy(Framework):
    def inspect(self, name: str, array: Any) -> tuple[int, LayoutFields]:
        return array.ctypes.data, (self, HOST, array.dtype, array.shape, array.strides)

    def address(self, array: Any) -> int:
        return int(array.ctypes.data)

    def element_strides(self, name: str, layout: Layout) -> tuple[int, ...]:
        size = layout.dtype.itemsize
        if not layout.dtype.isnative:
            raise TypeError(f"{name} is not in this machine's byte order")
        if any(stride % size and extent > 1 for extent, stride in zip(layout.shape, layout.strides, strict=True)):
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


_ARRAY_CLASSES = {"torch": "Tensor", "cupy": "ndarray", "numpy": "ndarray"}

frameworks_by_class: dict[type, Framework] = {}
_frameworks_by_name: dict[str, Framework] = {}


def framework_named(name: str) -> Framework:
    if name not in _frameworks_by_name:
        module = importlib.import_module(name)
        if name == "torch":
            kind = importlib.import_module("gemmsmith._tensors").Torch
        else:
            kind = CuPy if name == "cupy" else NumPy
        _frameworks_by_name.setdefault(name, kind(module))
    return _frameworks_by_name[name]


def framework_of(name: str, value: object) -> Framework | None:
    """None for what is no array."""
    kind: Any = type(value)
    if kind in (int, float, complex):
        return None
    if kind in frameworks_by_class:
        return frameworks_by_class[kind]
    for module_name, class_name in _ARRAY_CLASSES.items():
        plain: Any = getattr(sys.modules.get(module_name), class_name, ())
        if isinstance(value, plain):
            if module_name == "numpy" and (kind.__array_ufunc__ is not plain.__array_ufunc__ or hasattr(kind, "mask")):
                raise TypeError(f"{name} is a {kind.__name__}, whose mask or own arithmetic would be ignored")
            return frameworks_by_class.setdefault(kind, framework_named(module_name))
    if is_foreign(value):
        raise ForeignArrayError(f"{name} must be a PyTorch, CuPy or NumPy array, not {kind.__name__}")
    return None


def is_foreign(value: object) -> bool:
    own = (getattr(sys.modules.get(module), name, ()) for module, name in _ARRAY_CLASSES.items())
    return hasattr(value, "__dlpack__") and not isinstance(value, (numbers.Number, *own))


def is_array(value: object) -> bool:
    return framework_of("a scalar", value) is not None


def required_framework(name: str, array: object) -> Framework:
    framework = framework_of(name, array)
    if framework is None:
        raise TypeError(f"{name} must be a PyTorch, CuPy or NumPy array, not {type(array).__name__}")
    return framework


def inspect(name: str, array: object) -> tuple[int, LayoutFields]:
    return (frameworks_by_class.get(type(array)) or required_framework(name, array)).inspect(name, array)


@functools.cache
def dtype_named(framework: Framework, name: str) -> Any:
    return framework.dtype_of(type_named(name))
