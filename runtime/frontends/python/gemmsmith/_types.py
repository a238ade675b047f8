"""Element types, and scalars in the form that kernels take."""

import functools
import numbers
import struct
from typing import Any, NamedTuple


class Type(NamedTuple):
    name: str
    dtype_name: str  # in PyTorch, CuPy and NumPy alike
    bytes: int


# In the order of gemmsmith_type.
TYPES = (
    Type("f16", "float16", 2),
    Type("bf16", "bfloat16", 2),
    Type("f32", "float32", 4),
    Type("f64", "float64", 8),
    Type("c64", "complex64", 8),
    Type("c128", "complex128", 16),
    Type("i8", "int8", 1),
    Type("i32", "int32", 4),
    Type("e4m3", "float8_e4m3fn", 1),
    Type("e5m2", "float8_e5m2", 1),
    Type("e4m3fnuz", "float8_e4m3fnuz", 1),
    Type("e5m2fnuz", "float8_e5m2fnuz", 1),
)

_BUILT_IN_NUMBERS = (int, float, complex)
_BY_NAME = {name: known for known in TYPES for name in (known.name, known.dtype_name)}


def type_named(name: str) -> Type:
    """Takes gemmsmith's name or a framework's."""
    if name not in _BY_NAME:
        raise TypeError(f"unsupported type {name}; supported are {', '.join(known.dtype_name for known in TYPES)}")
    return _BY_NAME[name]


@functools.cache
def name_of(dtype: Any) -> str:
    """Takes a dtype of any framework, a NumPy scalar class, or a name."""
    if dtype is float or dtype is complex:
        return "float64" if dtype is float else "complex128"
    name = dtype.__name__ if isinstance(dtype, type) else getattr(dtype, "name", None) or str(dtype)
    return name.removeprefix("torch.")


@functools.cache
def type_of(dtype: Any) -> Type:
    return type_named(name_of(dtype))


def index_type(name: str, dtype: Any) -> str:
    if name_of(dtype) not in ("int32", "int64"):
        raise TypeError(f"{name} must be int32 or int64, not {name_of(dtype)}")
    return "i" + name_of(dtype)[-2:]


def usual_output(a: Type, is_scaled: bool = False) -> Type:
    if a.name == "i8" and not is_scaled:
        return _BY_NAME["i32"]
    return _BY_NAME["bf16"] if a.bytes == 1 else a


def sum_type(a: Type, output: Type) -> Type:
    """The type of alpha, beta and all that an epilogue computes."""
    if a.name == "i8" and output.name in ("i8", "i32"):
        return _BY_NAME["i32"]
    return _BY_NAME["f32"] if a.bytes <= 2 else a


def as_number(name: str, value: object) -> complex:
    if isinstance(value, _BUILT_IN_NUMBERS):
        return value
    if isinstance(value, numbers.Complex):
        return complex(value)
    raise TypeError(f"{name} must be a number or an array, not {type(value).__name__}")


def as_flag(name: str, value: object) -> bool:
    """Any text would be true, even the BLAS's "N"."""
    if isinstance(value, str | bytes):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def scalar_bytes(name: str, value: complex, scalar_type: str) -> bytes:
    try:
        if scalar_type in ("c64", "c128"):
            return struct.pack("=ff" if scalar_type == "c64" else "=dd", value.real, value.imag)
        if value.imag != 0:
            raise ValueError(f"{name} has an imaginary part, but the output is real")
        if scalar_type != "i32":
            return struct.pack("=f" if scalar_type == "f32" else "=d", value.real)
        if value.real % 1 != 0:
            raise ValueError(f"{name} must be an integer for int8 operands")
        return struct.pack("=i", int(value.real))
    except (OverflowError, struct.error):
        raise ValueError(f"{name} = {value} does not fit {scalar_type}") from None
