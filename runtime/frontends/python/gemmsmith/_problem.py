"""The C API's problems as values. gemmsmith.h says what each part means."""

import ctypes
import functools
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple

from ._library import call, failure, library
from ._types import TYPES, as_flag, type_named

_COMPUTES = (None, "tf32", "split")  # in the order of gemmsmith_compute
_ACTIVATIONS = (None, "relu", "gelu", "silu")  # and of gemmsmith_activation
_UPLOS = ("lower", "upper")  # and of gemmsmith_uplo
_UPLO_SPELLINGS = {spelling: uplo for uplo in _UPLOS for spelling in (uplo, uplo[0], uplo[0].upper())}
_FURTHER_TYPES = ("i64", "packed_i4", "packed_i8", "packed_e4m3", "packed_e5m2")  # those of gemmsmith_type after TYPES
_USUAL = ("A", "B", "C", "D", "the bias")  # gemmsmith_operand begins with these, and goes on with the next
_CSR = ("row_offsets", "column_indices")
_FURTHER = ("scales_a", "scales_b", "zeros_a", "zeros_b", "indices_a", "indices_b", "group_ends", *_CSR)
_FIRST_NAMED = len(_USUAL) + len(_FURTHER)
_MAX_NAMED = 8


@dataclass(frozen=True)
class Tensor:
    type: str
    labels: str  # one character for each index
    extents: tuple[int, ...]
    strides: tuple[int, ...]  # in elements
    conjugate: bool = False


class Triangle(NamedTuple):
    """The part of C and D that is touched."""

    uplo: str  # "lower" or "L", or "upper" or "U"
    row: str
    column: str
    hermitian: bool = False


class Triangular(NamedTuple):
    """A is triangular. Its rows are the one index that B lacks, and its columns the one that is summed."""

    uplo: str
    unit: bool = False
    solve: bool = False


class Window(NamedTuple):
    """The operand, "a" or "b", is read at position * stride + tap * dilation - padding, and is zero outside itself."""

    operand: str
    position: str
    positions: int
    tap: str
    taps: int
    stride: int = 1
    padding: int = 0
    dilation: int = 1


@dataclass(frozen=True)
class Problem:
    """D = scale_d * activation(alpha * scale_a * scale_b * sum(A * B) + beta * scale_c * C + bias)."""

    a: Tensor
    b: Tensor
    c: Tensor
    d: Tensor
    _: KW_ONLY
    compute: str | None = None
    bias: Tensor | None = None
    activation: str | None = None
    scaled: bool = False  # each execution may give scales
    device_scalars: bool = False  # each execution gives alpha and beta as addresses
    pointer_batch: str | None = None  # the label along which A, B, C and D are arrays of pointers

    # Such as "scales_a" or "group_ends". With "row_offsets" and "column_indices", A is a CSR matrix.
    operands: Mapping[str, Tensor] = field(default_factory=dict, hash=False)
    epilogue: str | None = None
    tensors: Mapping[str, Tensor] = field(default_factory=dict, hash=False)  # those that the epilogue names
    gate: str | None = None
    ragged: str | None = None  # the label that the group ends cut
    triangle: Triangle | None = None
    triangular: Triangular | None = None
    windows: tuple[Window, ...] = ()
    members: tuple[tuple[Tensor, Tensor, Tensor, Tensor], ...] | None = None  # A, B, C and D of each
    device_pointers: bool = False  # the members' arrays of pointers are in device memory


def further_roles(problem: Problem) -> tuple[int, ...]:
    """The gemmsmith_operand of each of `operands`, and then of each of `tensors`."""
    if not (problem.operands or problem.tensors):
        return ()
    if len(problem.tensors) > _MAX_NAMED:
        raise ValueError(f"an epilogue has at most {_MAX_NAMED} tensors, not {len(problem.tensors)}")
    roles = [len(_USUAL) + _number("a key of operands", name, _FURTHER) for name in problem.operands]
    return (*roles, *range(_FIRST_NAMED, _FIRST_NAMED + len(problem.tensors)))


def _number(name: str, value: object, values: Sequence[object]) -> int:
    if value not in values:
        raise ValueError(f"{name} must be {', '.join(map(repr, values[:-1]))} or {values[-1]!r}, not {value!r}")
    return values.index(value)


def as_uplo(name: str, value: object) -> str:
    """Gives "lower" or "upper"."""
    if not (isinstance(value, str) and value in _UPLO_SPELLINGS):
        raise ValueError(f"{name} must be 'lower', 'upper', 'L' or 'U', not {value!r}")
    return _UPLO_SPELLINGS[value]


@functools.cache
def type_number(name: str) -> int:
    return len(TYPES) + _FURTHER_TYPES.index(name) if name in _FURTHER_TYPES else TYPES.index(type_named(name))


@functools.lru_cache(256)
def _packers(rank: int) -> tuple[Callable[..., bytes], Callable[..., bytes]]:
    return struct.Struct(f"{rank}i").pack, struct.Struct(f"{rank}q").pack


def _geometry(name: str, tensor: Tensor, rank: int) -> tuple[bytes, bytes]:
    if len(tensor.extents) != rank or len(tensor.strides) != rank:
        raise ValueError(f"{name} needs one extent and one stride for each of its labels")
    int64s = _packers(rank)[1]
    try:
        return int64s(*tensor.extents), int64s(*tensor.strides)
    except struct.error:
        raise ValueError(f"an extent or a stride of {name} is not an integer of 63 bits") from None


def _set_tensor(stated: int, operand: int, name: str, tensor: Tensor) -> None:
    rank = len(tensor.labels)
    arrays = _packers(rank)[0](*map(ord, tensor.labels)), *_geometry(name, tensor, rank)
    if status := library().gemmsmith_problem_set_tensor(stated, operand, type_number(tensor.type), rank, *arrays):
        raise failure(status)
    if tensor.conjugate:
        call("problem_set_conjugate", stated, operand, True)


def _text(name: str, text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"{name} has a null character")
    return text.encode()


def _state_operands(stated: int, problem: Problem) -> None:
    tensors = [*problem.operands.items(), *problem.tensors.items()]
    for role, (name, tensor) in zip(further_roles(problem), tensors, strict=True):
        if role >= _FIRST_NAMED or name not in _CSR:
            _set_tensor(stated, role, name, tensor)
    starts, columns = map(problem.operands.get, _CSR)
    if starts or columns:
        if not (starts and columns and starts.type == columns.type and starts.strides == columns.strides == (1,)):
            raise ValueError(
                "a CSR matrix needs row_offsets and column_indices of one type, each with the strides (1,)"
            )
        call("problem_set_csr", stated, type_number(columns.type), columns.extents[0])
    if problem.epilogue is not None:
        names = (ctypes.c_char_p * len(problem.tensors))(*(_text("a tensor's name", name) for name in problem.tensors))
        call("problem_set_epilogue", stated, _text("the epilogue", problem.epilogue), len(names), names)
    elif problem.tensors:
        raise ValueError("tensors are for an epilogue, but there is none")


def _state_members(stated: int, problem: Problem, members: Sequence[Sequence[Tensor]]) -> None:
    for operand, shared in enumerate((problem.a, problem.b, problem.c, problem.d)):
        if operand == 2 and problem.c is problem.d:
            if all(member[2] == member[3] for member in members):
                continue
            _set_tensor(stated, operand, "C", shared)
        name = f"a member's {_USUAL[operand]}"
        if any(member[operand].type != shared.type or member[operand].labels != shared.labels for member in members):
            raise ValueError(f"{name} must have the type and labels of the problem's")
        each = [_geometry(name, member[operand], len(shared.labels)) for member in members]
        extents, strides = (b"".join(geometry[part] for geometry in each) for part in (0, 1))
        call("problem_set_members", stated, operand, len(members), extents, strides)


def _state_structure(stated: int, problem: Problem) -> None:
    if problem.gate is not None:
        call("problem_set_gate", stated, ord(problem.gate))
    if problem.ragged is not None:
        call("problem_set_ragged", stated, ord(problem.ragged))
    if problem.triangle is not None:
        uplo, row, column, hermitian = problem.triangle
        half = _UPLOS.index(as_uplo("uplo", uplo))
        call("problem_set_triangle", stated, half, ord(row), ord(column), as_flag("hermitian", hermitian))
    if problem.triangular is not None:
        uplo, unit, solve = problem.triangular
        half = _UPLOS.index(as_uplo("uplo", uplo))
        call("problem_set_triangular", stated, half, as_flag("unit", unit), as_flag("solve", solve))
    for operand, position, positions, tap, *numbers in problem.windows:
        side = _number("a window's operand", operand, ("a", "b"))
        if max(map(abs, (positions, *numbers))) >> 63:
            raise ValueError(f"a number of the window along '{position}' is not an integer of 63 bits")
        call("problem_add_window", stated, side, ord(position), positions, ord(tap), *numbers)
    if problem.members is not None:
        _state_members(stated, problem, problem.members)
    if as_flag("device_pointers", problem.device_pointers):
        call("problem_set_device_pointers", stated, True)


def state(stated: int, problem: Problem) -> None:
    """Fills a gemmsmith_problem. It leaves out what the library assumes, since each call may bring a new shape."""
    c = None if problem.c is problem.d else problem.c
    for operand, tensor in enumerate((problem.a, problem.b, c, problem.d, problem.bias)):
        if tensor is not None:
            _set_tensor(stated, operand, _USUAL[operand], tensor)
    if problem.compute is not None:
        call("problem_set_compute", stated, _number("compute", problem.compute, _COMPUTES))
    if problem.activation is not None:
        call("problem_set_activation", stated, _number("activation", problem.activation, _ACTIVATIONS))
    if problem.scaled:
        call("problem_set_scaled", stated, True)
    if problem.device_scalars:
        call("problem_set_device_scalars", stated, True)
    if problem.pointer_batch is not None:
        call("problem_set_pointer_batch", stated, ord(problem.pointer_batch))
    if problem.operands or problem.tensors or problem.epilogue is not None:
        _state_operands(stated, problem)
    _state_structure(stated, problem)
