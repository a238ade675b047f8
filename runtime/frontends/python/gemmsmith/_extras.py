"""What a call may give besides a, b, c and out: a bias, scales, scalars that are arrays, and further operands."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ._frameworks import Framework, Layout, LayoutFields, inspect, is_array, is_lazy
from ._statement import NO_STRUCTURE, OPERAND_NAMES, Structure, assigned_names, check_same_place
from ._types import Type, as_number, scalar_bytes, type_named, type_of

_F32 = type_named("f32")
SCALES = ("scale_a", "scale_b", "scale_c", "scale_d")


class Parts(NamedTuple):
    """What makes a call more than a dense product."""

    structure: Structure
    operands: Mapping[str, Any]  # arrays, by their keys in a Problem
    tensors: Mapping[str, Any]
    clears: bool  # a new result has zeros where it is not written


NO_PARTS = Parts(NO_STRUCTURE, {}, {}, False)


def resolved(name: str, array: Any) -> Any:
    """The array, or a copy if it has a lazy conjugate or negative bit."""
    layout = inspect(name, array)[1]
    return layout[0].resolved(array) if is_lazy(layout) else array


def has_blocks(scale: Any) -> bool:
    """Whether a scale is more than one number."""
    return scale is not None and is_array(scale) and bool(math.prod(scale.shape) != 1)


class Extras:
    """Addresses are 0 for what is not given. They stay valid as long as this object."""

    scalars = (0, 0)
    scales: Sequence[int] = (0, 0, 0, 0)
    operands: Sequence[int] = ()  # as a Plan takes them
    outputs: Sequence[tuple[Framework, Any]] = ()  # the tensors that the epilogue assigns

    def __init__(
        self,
        like: Any,
        scalars: tuple[Any, Any, Type] | None,
        bias: Any,
        activation: str | None,
        scales: tuple[Any, Any, Any, Any] | None,
        parts: Parts,
    ) -> None:
        """`like` is the array of a. `scalars` are alpha, beta and their type, if either is an array."""
        if activation is not None and not isinstance(activation, str):
            raise TypeError(f"activation must be a name such as 'relu', not {type(activation).__name__}")
        self._arrays: list[Any] = []
        if scalars:
            alpha, beta, element = scalars
            self.scalars = (self._place("alpha", alpha, like, element), self._place("beta", beta, like, element))
        operands, scaled = parts.operands, False
        if scales:
            self.scales = addresses = [0, 0, 0, 0]
            for operand, scale in enumerate(scales):
                if scale is None:
                    continue
                if operand < 2 and has_blocks(scale):
                    if (role := "scales_" + "ab"[operand]) in operands:
                        raise ValueError(f"packed weights have their own scales, so {SCALES[operand]} is one number")
                    operands = {**operands, role: scale}
                else:
                    addresses[operand], scaled = self._place(SCALES[operand], scale, like, _F32), True
        self.bias, bias_layout = (0, None) if bias is None else self._keep("bias", bias)
        self.fusion: tuple[Any, ...] = (bias_layout, activation, scaled, scalars is not None)  # a Fusion's fields
        if operands or parts is not NO_PARTS:
            self.fusion = (*self.fusion, parts.structure, *self._take(operands, parts))

    def _take(self, operands: Mapping[str, Any], parts: Parts) -> tuple[tuple[tuple[str, LayoutFields], ...], ...]:
        """Notes the addresses of the further operands and the epilogue's tensors, and returns their layouts."""
        self.operands, self.outputs = addresses, outputs = [], []
        layouts, named = [], []
        for role, array in operands.items():
            address, layout = self._keep(OPERAND_NAMES.get(role, role), array)
            addresses.append(address)
            layouts.append((role, layout))
        for name, array in parts.tensors.items():
            if name in assigned_names(parts.structure.epilogue or ""):
                address, layout = inspect(name, array)
                if is_lazy(layout) or not layout[0].is_writable(array):
                    raise ValueError(f"{name} is assigned, so it cannot be read-only or a lazy view")
                outputs.append((layout[0], array))
            else:
                address, layout = self._keep(name, array)
            addresses.append(address)
            named.append((name, layout))
        return tuple(layouts), tuple(named)

    def _keep(self, name: str, array: Any) -> tuple[int, LayoutFields]:
        address, layout = inspect(name, array)
        if not is_lazy(layout):
            return address, layout
        self._arrays.append(layout[0].resolved(array))
        return inspect(name, self._arrays[-1])

    def _place(self, name: str, value: Any, like: Any, element: Type) -> int:
        """The address of a scalar beside `like`. A number is put there first."""
        framework, device, *_ = inspect("a", like)[1]
        if not is_array(value):
            number = as_number(name, value)
            scalar_bytes(name, number, element.name)  # refuses what the type cannot hold
            value = framework.scalar(
                number if element.name[0] == "c" else number.real, framework.dtype_of(element), like
            )
            self._arrays.append(value)
        address, layout = self._keep(name, value)
        _check_scalar(name, layout, element, framework, device)
        return address


@functools.lru_cache(256)
def _check_scalar(name: str, fields: LayoutFields, element: Type, framework: Framework, device: int) -> None:
    layout = Layout(*fields)
    check_same_place(name, layout, layout._replace(framework=framework, device=device))
    layout.framework.element_strides(name, layout)  # refuses a foreign byte order
    if math.prod(layout.shape) != 1 or type_of(layout.dtype) != element:
        raise TypeError(f"{name} must be a number, or an array of one {element.dtype_name}")
