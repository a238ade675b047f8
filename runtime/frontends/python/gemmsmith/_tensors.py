"""PyTorch as a framework.

Its operators cost more on the host than a small product takes, so a call on plain tensors goes straight to the library,
and one that only needs a gradient takes an autograd function. All else goes through the operator.
"""

import functools
import importlib
import itertools
import operator
from collections.abc import Sequence
from typing import Any

import torch

from ._frameworks import Framework, Layout, LayoutFields, Piece, Product
from ._types import Type

_C = torch._C
_forward_ad = torch.autograd.forward_ad
_PLAIN_CLASSES = frozenset((torch.Tensor, torch.nn.Parameter))
_SINGLE = frozenset((torch.float32, torch.complex64))
_AUTOCAST = frozenset((torch.float32, torch.float16, torch.bfloat16))
_SHAPE, _DTYPE = operator.attrgetter("shape"), operator.attrgetter("dtype")
_UNKNOWN_EXTENT = 64  # a guess at one that depends on data


def is_intercepted(tensors: Sequence[Any]) -> bool:
    """Whether anything may be watching but for backward-mode autograd: a trace, a transform, a tangent, a subclass."""
    if (
        _C._len_torch_dispatch_stack()
        or _C._are_functorch_transforms_active()
        or _forward_ad._current_level >= 0
        or _C._is_tracing()
        or (
            _C._is_torch_function_mode_enabled()
            and _C._dispatch_tls_is_dispatch_key_included(_C.DispatchKey.PreDispatch)
        )
    ):
        return True
    try:
        for tensor in tensors:
            if type(tensor) not in _PLAIN_CLASSES or not (tensor.data_ptr() or tensor.numel() == 0):
                return True
    except RuntimeError:  # it has no memory of its own, as in a batch of gradients
        return True
    return False


def example_values(numbers: Sequence[Any]) -> tuple[int, ...]:
    """Of symbolic extents or strides, with no guard added: a choice made by them is right for every size."""
    hints = (number if isinstance(number, int) else number.node.hint for number in numbers)
    return tuple(_UNKNOWN_EXTENT if hint is None else int(hint) for hint in hints)


def without_repeats(tensor: Any, labels: str) -> tuple[Any, str]:
    """Takes diagonals until each label appears once."""
    for label in dict.fromkeys(labels):
        while labels.count(label) > 1:
            first, last = labels.index(label), labels.rindex(label)
            tensor = tensor.diagonal(0, first, last)
            labels = labels[:first] + labels[first + 1 : last] + labels[last + 1 :] + label
    return tensor, labels


def _storages_overlap(*tensors: Any) -> bool:
    """By address, since from_numpy and from_dlpack make a new storage over the same memory."""
    x, y = (tensor.untyped_storage() for tensor in tensors)
    return bool(x.data_ptr() < y.data_ptr() + y.nbytes() and y.data_ptr() < x.data_ptr() + x.nbytes())


class Torch(Framework):
    sums_ellipsis = True

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        if torch.version.hip:
            self.back_end = "hip"
        self._ones: dict[tuple[Any, Any], Any] = {}

    # These are called for every product, so they are PyTorch's own functions, unwrapped.
    address = staticmethod(torch.Tensor.data_ptr)
    is_deterministic = staticmethod(_C._get_deterministic_algorithms)
    promote = staticmethod(torch.promote_types)
    if hasattr(_C, "_cuda_getCurrentRawStream"):  # the public way builds an object, which takes longer than a launch
        stream = staticmethod(_C._cuda_getCurrentRawStream)

    def inspect(self, name: str, array: Any) -> tuple[int, LayoutFields]:
        if array.layout is not torch.strided or not (array.is_cuda or array.is_cpu):
            raise TypeError(f"{name} must be a strided cuda or cpu tensor, not {array.layout} on {array.device}")
        layout = (self, array.get_device(), array.dtype, array.shape, array.stride(), array.is_conj(), array.is_neg())
        return array.data_ptr(), layout

    def signature(self, a: Any, b: Any) -> tuple[Any, ...]:
        return (
            a.shape, a.stride(), a.dtype, a.device, a.is_conj(), a.is_neg(),
            b.shape, b.stride(), b.dtype, b.device, b.is_conj(), b.is_neg(),
            _C._get_deterministic_algorithms(),
        )  # fmt: skip

    def survey(self, name: str, arrays: Sequence[Any]) -> tuple[Sequence[int], Any]:
        tensor = torch.Tensor
        facts = (_SHAPE, tensor.stride, _DTYPE, tensor.get_device, tensor.is_conj, tensor.is_neg)
        try:  # a pass for each fact keeps the loops out of the interpreter
            return list(map(tensor.data_ptr, arrays)), tuple([tuple(map(fact, arrays)) for fact in facts])
        except (TypeError, RuntimeError):  # one is no strided tensor
            return super().survey(name, arrays)

    def element_strides(self, name: str, layout: Layout) -> tuple[int, ...]:
        return layout.strides

    def dtype_of(self, element: Type) -> Any:
        return getattr(torch, element.dtype_name)

    def empty(self, shape: Sequence[int], strides: Sequence[int], dtype: Any, like: Any) -> Any:
        return torch.empty_strided(shape, strides, dtype=dtype, device=like.device)

    def zeros(self, shape: Sequence[int], dtype: Any, like: Any) -> Any:
        return torch.zeros(shape, dtype=dtype, device=like.device)

    def carve(self, memory: Any, pieces: Sequence[Piece]) -> list[Any]:
        return list(itertools.starmap(memory.as_strided, pieces))

    def scalar(self, value: complex, dtype: Any, like: Any) -> Any:
        return torch.full((), value, dtype=dtype, device=like.device)

    def one(self, like: Any) -> Any:
        if is_intercepted([like]):
            return super().one(like)
        key = (like.dtype, like.device)
        if key not in self._ones:
            if self.is_capturing(like):
                return super().one(like)
            with torch.inference_mode(False):  # a copy from the host is waited for, so any stream may read it
                self._ones.setdefault(key, torch.tensor(1, dtype=like.dtype, device=like.device))
        return self._ones[key]

    def resolved(self, array: Any) -> Any:
        return array.resolve_conj().resolve_neg()

    def conjugated(self, array: Any) -> Any:
        return (array if array.is_conj() else array.conj()).resolve_conj()

    def mark_written(self, *arrays: Any) -> None:
        torch.autograd.graph.increment_version(arrays)

    def is_capturing(self, array: Any) -> bool:
        return bool(array.is_cuda and torch.cuda.is_current_stream_capturing())

    def workspace(self, size_bytes: int, like: Any) -> tuple[int, Any]:
        # PyTorch's allocator follows the current stream and keeps memory for a graph that captured it.
        owner = torch.empty_strided((size_bytes,), (1,), dtype=torch.uint8, device=like.device)
        return owner.data_ptr(), owner

    def compute(self, array: Any) -> str | None:
        if array.dtype not in _SINGLE or not array.is_cuda:
            return None
        if hasattr(_C, "_get_fp32_precision_getter"):  # from 2.9, where `allow_tf32` raises once its successor is set
            return "tf32" if _C._get_fp32_precision_getter("cuda", "matmul") == "tf32" else None
        return "tf32" if torch.backends.cuda.matmul.allow_tf32 else None

    def autocast(self, arrays: Sequence[Any]) -> Sequence[Any]:
        if not _C._is_any_autocast_enabled():
            return arrays
        place = "cuda" if arrays[0].is_cuda else "cpu"
        if not torch.is_autocast_enabled(place):
            return arrays
        dtype = torch.get_autocast_dtype(place)
        return [self.cast(x, dtype) if isinstance(x, torch.Tensor) and x.dtype in _AUTOCAST else x for x in arrays]

    def must_see(self, arrays: Sequence[Any]) -> bool:
        for array in arrays:
            if array.requires_grad and torch.is_grad_enabled():
                return True
        return is_intercepted(arrays)

    @functools.cached_property
    def _autograd(self) -> Any:
        return importlib.import_module("gemmsmith._autograd")

    @functools.cached_property
    def _tracked(self) -> Any:
        return importlib.import_module("gemmsmith._tracked")

    def contract(self, subscripts: str, a: Any, b: Any, **keywords: Any) -> Any:
        return self._tracked.contract(subscripts, a, b, **keywords)

    def multiply(self, product: Product, a: Any, b: Any) -> Any:
        return self._autograd.multiply(product, a, b)

    def as_array(self, name: str, value: Any) -> Any:
        raise TypeError(f"{name} must be a tensor like the other operands, not {type(value).__name__}")

    def geometry(self, array: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
        if array.layout is not torch.strided:
            raise TypeError(f"the operands must be strided tensors, not {array.layout}")
        if type(array) in _PLAIN_CLASSES and not (_C._are_functorch_transforms_active() or _C._is_tracing()):
            return array.shape, array.stride()
        shape = [int(extent) for extent in array.shape] if _C._is_tracing() else array.shape
        return example_values(shape), example_values(array.stride())

    def cast(self, array: Any, dtype: Any) -> Any:
        return array if array.dtype is dtype else array.to(dtype=dtype)

    def view(self, array: Any, labels: str, output: str) -> Any:
        array, labels = without_repeats(array, labels)
        return array.permute([labels.index(label) for label in output])

    def as_real(self, array: Any) -> Any:
        return torch.view_as_real(array.resolve_conj())

    def as_complex(self, array: Any, dtype: Any) -> Any:
        return torch.view_as_complex(array)

    def assign(self, out: Any, array: Any) -> None:
        if torch.is_grad_enabled() and (out.requires_grad or array.requires_grad):
            raise ValueError("an argument requires grad, but none is recorded with out; leave out that keyword")
        if out.device != array.device:
            raise ValueError(f"the operands are on {array.device}, but out is on {out.device}")
        # copy_ refuses some overlaps, and gets the others wrong.
        may_overlap = is_intercepted((out, array)) or _storages_overlap(out, array)
        out.copy_(array.clone() if may_overlap else array)
