"""libgemmsmith.so through ctypes, opened on first use. gemmsmith.h documents each call."""

import ctypes
import functools
import struct
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_void_p
from pathlib import Path
from typing import Any

_FILE = "libgemmsmith.so.1"

_EXCEPTIONS: dict[int, type[Exception]] = {1: ValueError, 2: ValueError, 6: MemoryError}  # by gemmsmith_status


class DeviceInfo(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("model", c_char_p), ("arch", c_char_p))


class PlanInfo(ctypes.Structure):
    _fields_ = (
        ("solution", c_char_p),
        ("workspace_bytes", c_int64),
        ("launches", c_int),
        ("scalar_type", c_int),
        ("predicted_us", ctypes.c_double),
    )


# gemmsmith_arguments. Packing its fields is several times quicker than having ctypes convert as many arguments.
ARGUMENTS = struct.Struct("q7Pq6P")
OPERAND_LIMIT = 32
MORE_ARGUMENTS = struct.Struct(f"{OPERAND_LIMIT}P")  # its last field, which most calls leave off


# Name after "gemmsmith_": result and arguments. Every int result is a status.
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "version": (c_char_p, []),
    "last_error": (c_char_p, []),
    "handle_create": (c_int, [c_char_p, c_void_p]),
    "handle_destroy": (None, [c_void_p]),
    "handle_get_device": (POINTER(DeviceInfo), [c_void_p]),
    "allocate": (c_int, [c_void_p, c_int64, c_void_p]),
    "free": (c_int, [c_void_p, c_void_p]),
    "copy": (c_int, [c_void_p, c_void_p, c_void_p, c_int64, c_void_p]),
    "synchronize": (c_int, [c_void_p, c_void_p]),
    "problem_create": (c_int, [c_void_p]),
    "problem_destroy": (None, [c_void_p]),
    "problem_set_tensor": (c_int, [c_void_p, c_int, c_int, c_int, c_char_p, c_char_p, c_char_p]),
    "problem_set_conjugate": (c_int, [c_void_p, c_int, c_int]),
    "problem_set_compute": (c_int, [c_void_p, c_int]),
    "problem_set_activation": (c_int, [c_void_p, c_int]),
    "problem_set_scaled": (c_int, [c_void_p, c_int]),
    "problem_set_device_scalars": (c_int, [c_void_p, c_int]),
    "problem_set_pointer_batch": (c_int, [c_void_p, c_int32]),
    "problem_set_epilogue": (c_int, [c_void_p, c_char_p, c_int, c_void_p]),
    "problem_set_gate": (c_int, [c_void_p, c_int32]),
    "problem_set_ragged": (c_int, [c_void_p, c_int32]),
    "problem_set_members": (c_int, [c_void_p, c_int, c_int64, c_char_p, c_char_p]),
    "problem_set_device_pointers": (c_int, [c_void_p, c_int]),
    "problem_set_triangle": (c_int, [c_void_p, c_int, c_int32, c_int32, c_int]),
    "problem_set_triangular": (c_int, [c_void_p, c_int, c_int, c_int]),
    "problem_set_csr": (c_int, [c_void_p, c_int, c_int64]),
    "problem_add_window": (c_int, [c_void_p, c_int, c_int32, c_int64, c_int32, *[c_int64] * 4]),
    "options_create": (c_int, [c_void_p]),
    "options_destroy": (None, [c_void_p]),
    "options_set_alignment": (c_int, [c_void_p, c_int, c_int64]),
    "options_set_workspace_limit": (c_int, [c_void_p, c_int64]),
    "options_set_solution": (c_int, [c_void_p, c_char_p]),
    "options_set_expect_beta": (c_int, [c_void_p, c_int]),
    "options_set_jit": (c_int, [c_void_p, c_int]),
    "options_set_default_jit": (c_int, [c_void_p, c_int]),
    "plan_create": (c_int, [c_void_p] * 4),
    "plan_destroy": (None, [c_void_p]),
    "plan_execute_with": (c_int, [c_void_p, c_char_p]),
}


def prefix() -> Path | None:
    """The folder with bin and lib: in a wheel the package itself, and else one that holds python or lib/python."""
    package = Path(__file__).resolve().parent
    return next((each for each in (package, *package.parents[1:3]) if (each / "lib" / _FILE).exists()), None)


@functools.cache
def library() -> ctypes.CDLL:
    """Takes the library that came with the package, or else the one that the system's loader finds."""
    folder = prefix()
    opened = ctypes.CDLL(str(folder / "lib" / _FILE) if folder else _FILE)
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(opened, "gemmsmith_" + name)
        function.restype = result
        function.argtypes = arguments
    # It is asked before each execution, and is too brief to be worth releasing the GIL for.
    opened.plan_info_address = ctypes.PYFUNCTYPE(c_void_p, c_void_p)(("gemmsmith_plan_get_info", opened))  # type: ignore[attr-defined]
    return opened


def failure(status: int) -> Exception:
    """The exception for a status that this thread has just been given."""
    return _EXCEPTIONS.get(status, RuntimeError)(library().gemmsmith_last_error().decode(errors="replace"))


def call(name: str, *arguments: object) -> None:
    if status := getattr(library(), "gemmsmith_" + name)(*arguments):
        raise failure(status)


def create(name: str, *arguments: object) -> int:
    """Calls a function whose last argument receives a pointer, and returns that."""
    result = c_void_p()
    call(name, *arguments, ctypes.byref(result))
    return result.value or 0
