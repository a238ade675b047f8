"""Arrays of other libraries, such as JAX. One of our frameworks views their memory, and allocates the result."""

import ctypes
import importlib.util
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ._frameworks import Framework, Layout, framework_named, framework_of, is_foreign
from ._job import synchronize
from ._operand import Operand
from ._statement import assigned_names
from ._windows import Windows

_PROMOTING = ("einsum", "tensordot", "transpose")
_CPU = 1  # of DLDeviceType
_TENSOR_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 32}  # within what each kind of capsule points to

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_int32),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
    )


class _ForwardStrides:
    """Refuses a negative stride, on which PyTorch's from_dlpack aborts the process."""

    def __init__(self, array: Any) -> None:
        self._array = array
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, **keywords: Any) -> Any:
        capsule = self._array.__dlpack__(**keywords)
        name = _capsule_name(capsule)
        tensor = _DLTensor.from_address(_capsule_pointer(capsule, name) + _TENSOR_OFFSETS[name])
        if tensor.strides and min(tensor.strides[: tensor.ndim], default=0) < 0:
            raise BufferError("it has a negative stride")
        return capsule


def _views(foreign: Sequence[Any], beside: Framework | None) -> tuple[Framework, list[Any]]:
    """In the framework of the other arguments if there are any, and else in the first that can view them."""
    if beside:
        names = [beside.module.__name__]
    elif foreign[0].__dlpack_device__()[0] == _CPU:
        names = ["numpy", "torch"]
    else:
        names = sorted(["cupy", "torch"], key=lambda name: name not in sys.modules)
    causes = []
    for name in names:
        if importlib.util.find_spec(name) is None:
            causes.append(f"{name} is not installed")
            continue
        framework = framework_named(name)
        try:
            view = framework.module.from_dlpack
            return framework, [view(_ForwardStrides(x) if name == "torch" else x) for x in foreign]
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            causes.append(f"{name}: {error}")
    raise TypeError(f"this {type(foreign[0]).__name__} cannot be viewed through DLPack ({'; '.join(causes)})")


def _promoted(namespace: Any, arrays: Sequence[Any]) -> list[Any]:
    """By their own library's rules, but that a real array stays real."""
    common = namespace.result_type(*arrays)
    real = namespace.finfo(common).dtype if namespace.isdtype(common, "complex floating") else common
    dtypes = (common if namespace.isdtype(array.dtype, "complex floating") else real for array in arrays)
    return [x if x.dtype == dtype else namespace.astype(x, dtype) for x, dtype in zip(arrays, dtypes, strict=True)]


def _number_as_array(namespace: Any, value: Any, arrays: Sequence[Any]) -> Any:
    """A Python number takes the type of the arrays beside it."""
    if type(value) not in (int, float, complex):
        return value
    return namespace.asarray(value, dtype=namespace.result_type(value, *arrays), device=arrays[0].device)


def _leaves(values: Any) -> Iterator[Any]:
    """Arrays also come in lists, as an epilogue's tensors, and under windows."""
    for value in values:
        if isinstance(value, Windows):
            yield value.array
        elif isinstance(value, list | tuple | Mapping):
            yield from value.values() if isinstance(value, Mapping) else value
        else:
            yield value


def _replaced(value: Any, by_id: dict[int, Any]) -> Any:
    if not any(id(leaf) in by_id for leaf in _leaves([value])):
        return value
    if isinstance(value, Windows):
        return value.over(by_id[id(value.array)])
    if isinstance(value, Mapping):
        return {name: by_id.get(id(x), x) for name, x in value.items()}
    return [by_id.get(id(x), x) for x in value] if isinstance(value, list | tuple) else by_id[id(value)]


def _holds_arrays(value: Any) -> bool:
    """Packed weights and the CSR matrices of CuPy and SciPy settle the framework, but not the kind of the result."""
    return isinstance(value, Operand) or hasattr(type(value), "tocsr")


def _refuse_foreign_outputs(keywords: dict[str, Any]) -> None:
    outputs = [("out", x) for x in _leaves([keywords.get("out")])]
    if keywords.get("epilogue") and keywords.get("tensors"):
        outputs += [(name, keywords["tensors"].get(name)) for name in assigned_names(keywords["epilogue"])]
    for name, x in outputs:
        if is_foreign(x):
            raise TypeError(f"{name} must be a PyTorch, CuPy or NumPy array: a {type(x).__name__} may be immutable")


def _exportable(framework: Framework, array: Any) -> Any:
    """Another library may take no view but a dense one, and none that is read-only."""
    if framework.module.__name__ == "torch":
        return array.contiguous()
    return (framework.module.asarray if framework.is_writable(array) else framework.module.array)(array, order="C")


def call(function: Callable[..., Any], arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """If all the arrays are foreign and have an array API namespace, the result is of their kind."""
    _refuse_foreign_outputs(keywords)
    values = list(_leaves([*arguments, *keywords.values()]))
    foreign = list(filter(is_foreign, values))
    for array in foreign:
        if not hasattr(array, "__dlpack_device__"):
            raise TypeError(f"a {type(array).__name__} has no memory to read; JAX's transforms cannot trace this call")
    beside = next(filter(None, (framework_of("an argument", x) for x in values if not is_foreign(x))), None)
    namespace = None
    if beside is None and all(hasattr(array, "__array_namespace__") for array in foreign):
        namespace = foreign[0].__array_namespace__()
    for held in (x.array if isinstance(x, Operand) else x.data for x in values if _holds_arrays(x)):
        beside = beside or framework_of("an argument", held)

    promotes = namespace and function.__name__ in _PROMOTING
    if promotes:
        count = len(arguments) if function.__name__ == "einsum" else 2  # tensordot's third is its axes
        arguments = [*(_number_as_array(namespace, x, foreign) for x in arguments[:count]), *arguments[count:]]
        foreign = list(filter(is_foreign, _leaves([*arguments, *keywords.values()])))
    framework, views = _views(_promoted(namespace, foreign) if promotes else foreign, beside)
    by_id = dict(zip(map(id, foreign), views, strict=True))
    result = function(
        *(_replaced(x, by_id) for x in arguments), **{k: _replaced(x, by_id) for k, x in keywords.items()}
    )
    if isinstance(result, Operand):
        namespace = None
    results = result if isinstance(result, list) else [result]
    if namespace:
        results = [_exportable(framework, x) for x in results]
    # The inputs' owner knows nothing of our stream, and may use their memory again as soon as we return.
    synchronize(framework, Layout(*framework.inspect("a", views[0])[1]).device)
    if namespace:
        results = list(map(namespace.from_dlpack, results))
    return results if isinstance(result, list) else results[0]
