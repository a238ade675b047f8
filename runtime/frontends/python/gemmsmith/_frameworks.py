"""What a framework must offer, and which one an array is of. It is only imported once such an array has been seen."""

import abc
import functools
import importlib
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

    def with_whole_strides(self, array: Any) -> Any:
        """The array, or a copy if its strides are not whole elements."""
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


_ARRAY_CLASSES = {"torch": "Tensor", "cupy": "ndarray", "numpy": "ndarray"}
_IMPLEMENTATIONS = {"torch": ("_tensors", "Torch"), "cupy": ("_ndarrays", "CuPy"), "numpy": ("_ndarrays", "NumPy")}

frameworks_by_class: dict[type, Framework] = {}
_frameworks_by_name: dict[str, Framework] = {}


def framework_named(name: str) -> Framework:
    if name not in _frameworks_by_name:
        module = importlib.import_module(name)
        file, class_name = _IMPLEMENTATIONS[name]
        kind = getattr(importlib.import_module(f"gemmsmith.{file}"), class_name)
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
