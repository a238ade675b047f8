"""What a call may give besides its operands: a bias, an activation, scales, and scalars that are arrays."""

import math
from typing import Any, NamedTuple

from ._frameworks import Layout, LayoutFields, inspect, is_array, type_of
from ._plan import Tensor
from ._types import Type, as_number, is_number, scalar_bytes, sum_type, type_named


class Fusion(NamedTuple):
    """The part that planning depends on."""

    bias: LayoutFields | None = None
    activation: str | None = None
    scaled: bool = False
    device_scalars: bool = False


def check_same_place(name: str, layout: Layout, a: Layout) -> None:
    if layout.place != a.place:
        raise ValueError(f"a is on {a.place}, but {name} is on {layout.place}")


def resolved(name: str, array: Any) -> Any:
    """The array, or a copy if it has a lazy conjugate or negative bit."""
    return inspect(name, array)[1][0].resolved(array)


def bias_tensor(layout: Layout, d: Tensor) -> Tensor:
    """A bias broadcasts to the output as in NumPy: from the last dimension, and wherever its extent is 1."""
    first = len(d.extents) - len(layout.shape)
    if first < 0 or any(own not in (1, full) for own, full in zip(layout.shape, d.extents[first:], strict=True)):
        raise ValueError(f"bias has the shape {tuple(layout.shape)}, which does not broadcast to {d.extents}")
    stored = zip(layout.shape, layout.framework.element_strides("bias", layout), strict=True)
    strides = tuple(0 if extent == 1 else stride for extent, stride in stored)
    return Tensor(type_of(layout.dtype).name, d.labels[first:], d.extents[first:], strides)


class Extras:
    """Addresses are 0 for what is not given. They stay valid as long as this object."""

    def __init__(
        self, a: Any, alpha: Any, beta: Any, bias: Any, activation: str | None, scales: tuple[Any, ...]
    ) -> None:
        if activation is not None and not isinstance(activation, str):
            raise TypeError(f"activation must be a name such as 'relu', not {type(activation).__name__}")
        self._like = a
        self._layout = Layout(*inspect("a", a)[1])
        self._arrays: list[Any] = []
        self.scalar_type = sum_type(type_of(self._layout.dtype))

        device_scalars = not (is_number(alpha) and is_number(beta))
        self.scalars = (0, 0)
        if device_scalars:
            self.scalars = (self._place("alpha", alpha, self.scalar_type), self._place("beta", beta, self.scalar_type))
        self.scales = tuple(
            0 if scale is None else self._place(f"scale_{letter}", scale, type_named("f32"))
            for letter, scale in zip("abcd", scales, strict=True)
        )
        self.bias, bias_layout = (0, None) if bias is None else self._keep("bias", bias)
        self.fusion = Fusion(bias_layout, activation, any(self.scales), device_scalars)

    def _keep(self, name: str, array: Any) -> tuple[int, LayoutFields]:
        self._arrays.append(resolved(name, array))
        return inspect(name, self._arrays[-1])

    def _place(self, name: str, value: Any, element: Type) -> int:
        """The address of a scalar beside the operands. A number is put there first."""
        if is_number(value):
            number = as_number(name, value)
            scalar_bytes(name, number, element.name)  # refuses what the type cannot hold
            framework = self._layout.framework
            value = framework.scalar(
                number if element.name[0] == "c" else number.real, framework.dtype_of(element), self._like
            )
        elif not is_array(value):
            raise TypeError(f"{name} must be a number or an array, not {type(value).__name__}")
        address, fields = self._keep(name, value)
        layout = Layout(*fields)
        check_same_place(name, layout, self._layout)
        layout.framework.element_strides(name, layout)  # refuses a foreign byte order
        if math.prod(layout.shape) != 1 or type_of(layout.dtype) != element:
            raise TypeError(f"{name} must be a number, or an array of one {element.dtype_name}")
        return address
