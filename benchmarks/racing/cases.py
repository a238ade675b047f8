"""The problems of a spec, and random operands for them."""

import argparse
import math
from dataclasses import dataclass
from typing import Any

from . import torch, type_named
from .command import is_wanted, list_problems

MAX_BUFFER_SETS = 64


@dataclass(frozen=True)
class Operand:
    type: str
    labels: str
    extents: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0
    conjugate: bool = False

    @property
    def dtype(self) -> Any:
        return getattr(torch, type_named(self.type).dtype_name)

    @property
    def span(self) -> int:
        return 1 + sum((extent - 1) * stride for extent, stride in zip(self.extents, self.strides, strict=True))

    @property
    def distinct_bytes(self) -> int:
        moving = {label: e for label, e, s in zip(self.labels, self.extents, self.strides, strict=True) if s != 0}
        return int(min(math.prod(moving.values()), self.span) * self.dtype.itemsize)

    def random_views(self, count: int) -> list[Any]:
        """Each lies `offset` elements past a 256-byte boundary."""
        pitch = -(-(self.offset + self.span) // 256) * 256
        storage = random_elements(count * pitch + 256, self.dtype)
        first = -storage.data_ptr() % 256 // self.dtype.itemsize + self.offset
        return [storage.as_strided(self.extents, self.strides, first + i * pitch) for i in range(count)]


@dataclass(frozen=True)
class Case:
    name: str
    a: Operand
    b: Operand
    c: Operand
    d: Operand
    alpha: complex
    beta: complex
    in_place: bool
    compute: str | None
    entry: dict[str, Any]  # as `gemmsmith list --json` wrote it

    @property
    def operands(self) -> tuple[Operand, Operand, Operand, Operand]:
        return self.a, self.b, self.c, self.d

    @property
    def distinct_bytes(self) -> int:
        return sum(operand.distinct_bytes for operand in (self.a, self.b, self.d, *([self.c] if self.beta else [])))

    @property
    def gemm_size(self) -> tuple[int, int, int, int]:
        """Batch, M, N and K."""
        a, b, d = set(self.a.labels), set(self.b.labels), set(self.d.labels)
        extents = {label: e for o in self.operands for label, e in zip(o.labels, o.extents, strict=True)}
        batch, m, n, k = (math.prod(extents[x] for x in group) for group in (a & b & d, d - b, d & b - a, (a | b) - d))
        return batch, m, n, k


def read_case(entry: dict[str, Any]) -> Case:
    inputs, output = entry["contraction"].split("->")
    labels = dict(zip("abcd", (*inputs.split(","), output, output), strict=True))

    def operand(name: str) -> Operand:
        given = entry[name]
        extents = tuple(entry["sizes"][label] for label in labels[name])
        strides = tuple(max(s, 0) if e == 1 else s for e, s in zip(extents, given["strides"], strict=True))
        return Operand(entry["types"][name], labels[name], extents, strides, given["offset"], given.get("conj", False))

    def scalar(value: Any) -> complex:
        real, imaginary = value if isinstance(value, list) else (value, 0)
        return complex(real, imaginary) if imaginary else float(real)

    return Case(
        name=entry["name"],
        a=operand("a"),
        b=operand("b"),
        c=operand("c"),
        d=operand("d"),
        alpha=scalar(entry["alpha"]),
        beta=scalar(entry["beta"]),
        in_place=entry["in_place"],
        compute=entry["types"].get("compute"),
        entry=entry,
    )


def read_cases(arguments: argparse.Namespace) -> list[Case]:
    entries = list_problems(
        arguments.command, *arguments.specs, *(["--type", arguments.type] if arguments.type else [])
    )
    return [case for case in map(read_case, entries) if is_wanted(case.name, arguments.filter)]


def random_elements(count: int, dtype: Any) -> Any:
    if dtype in (torch.int8, torch.int32):
        return torch.randint(-128, 128, (count,), dtype=dtype)
    return torch.randn(count).to(dtype) if dtype.itemsize == 1 else torch.randn(count, dtype=dtype)


class Buffers:
    def __init__(self, case: Case, l2_bytes: int) -> None:
        self.count = min(MAX_BUFFER_SETS, -(-3 * l2_bytes // case.distinct_bytes))
        self.a, self.b, self.d = (operand.random_views(self.count) for operand in (case.a, case.b, case.d))
        self.c = self.d if case.in_place or not case.beta else case.c.random_views(self.count)
