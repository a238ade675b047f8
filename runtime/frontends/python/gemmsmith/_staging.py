"""Host arrays go to a device and back.

The span of each operand is mirrored as it is, and spans that overlap share one mirror. So the device sees the caller's
strides and aliasing, and refuses just what it would refuse of GPU arrays. Only the outputs' own elements come back.
"""

import ctypes
import importlib
import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from ._frameworks import Layout
from ._library import call, create
from ._plan import Device


class View(NamedTuple):
    element_bytes: int
    extents: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()  # in elements


def view_of(name: str, layout: Layout) -> View:
    return View(layout.dtype.itemsize, tuple(layout.shape), layout.framework.element_strides(name, layout))


@dataclass
class _Mirror:
    begin: int  # host addresses
    end: int
    operands: list[int]


def _span(view: View, address: int) -> tuple[int, int]:
    size = view.element_bytes
    reaches = [(extent - 1) * stride * size for extent, stride in zip(view.extents, view.strides, strict=True)]
    return address + sum(min(reach, 0) for reach in reaches), address + sum(max(reach, 0) for reach in reaches) + size


def _mirrors(views: Sequence[View], addresses: Sequence[int]) -> list[_Mirror]:
    spans = [
        (*_span(view, addresses[operand]), operand)
        for operand, view in enumerate(views)
        if addresses[operand] and 0 not in view.extents
    ]
    mirrors: list[_Mirror] = []
    for begin, end, operand in sorted(spans):
        if mirrors and begin < mirrors[-1].end:
            mirrors[-1].end = max(mirrors[-1].end, end)
            mirrors[-1].operands.append(operand)
        else:
            mirrors.append(_Mirror(begin, end, [operand]))
    return mirrors


def _download(device: Device, view: View, address: int, device_address: int) -> None:
    size = view.element_bytes
    begin, end = _span(view, address)
    source = device_address - (address - begin)
    if end - begin == math.prod(view.extents) * size:
        call("copy", device._handle, begin, source, end - begin, None)
        return

    span = ctypes.c_char * (end - begin)
    fetched = span()
    call("copy", device._handle, fetched, source, end - begin, None)
    strides = [stride * size for stride in view.strides]
    ndarray = importlib.import_module("numpy").ndarray
    target, elements = (
        ndarray(view.extents, f"V{size}", memory, address - begin, strides)
        for memory in (span.from_address(begin), fetched)
    )
    target[...] = elements


@contextmanager
def staged(
    device: Device, views: Sequence[View], addresses: Sequence[int], outputs: Collection[int], whole: bool
) -> Iterator[list[int]]:
    """Gives the device's addresses for the host's, where 0 is one that is not used.

    `outputs` are places in those lists. Unless they are written `whole`, their present values go to the device too.
    """
    device_addresses = [0] * len(addresses)
    with ExitStack() as cleanup:
        for mirror in _mirrors(views, addresses):
            memory = create("allocate", device._handle, mirror.end - mirror.begin)
            cleanup.callback(call, "free", device._handle, memory)
            if not (whole and all(operand in outputs for operand in mirror.operands)):
                call("copy", device._handle, memory, mirror.begin, mirror.end - mirror.begin, None)
            for operand in mirror.operands:
                device_addresses[operand] = memory + addresses[operand] - mirror.begin
        yield device_addresses
        for operand in outputs:
            if device_addresses[operand]:
                _download(device, views[operand], addresses[operand], device_addresses[operand])
