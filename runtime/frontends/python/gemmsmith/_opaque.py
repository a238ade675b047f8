"""An operator with no derivative, by which a trace records packed weights, windows, an epilogue or a triangular matrix.

It writes into arrays that it is given. All that is not a tensor or a scalar is one string of JSON.
"""

import functools
import json
from collections.abc import Sequence
from typing import Any

import torch

from ._call import TORCH, Call
from ._extras import SCALES
from ._operand import Operand, arrays_of
from ._packing import PackedWeights
from ._problem import Triangular
from ._request import Further, run_untracked, summed_axes
from ._statement import assigned_names
from ._windows import windows

_library = torch.library.Library("gemmsmith", "FRAGMENT")
_library.define(
    "_contract_into(str facts, Tensor(a!)[] outputs, Tensor?[] inputs, Scalar alpha, Scalar beta) -> ()",
    tags=[torch.Tag.pt2_compliant_tag],
)
_KEYWORDS = ("compute", "jit", "activation")
_FURTHER = ("gate", "triangle", "ragged", "hermitian")
_INPUTS = ("bias", "c", "device_alpha", "device_beta", *SCALES, "ends", "gather")
_parsed = functools.lru_cache(1024)(json.loads)


def rebuilt(recipe: Sequence[Any] | None, arrays: Sequence[Any]) -> Any:
    """An input from its `_recipe` and `_arrays`. A plain one has no recipe."""
    if recipe is None:
        return arrays[0]
    if recipe[0] == "windows":
        _, taps, axes, stride, padding, dilation = recipe
        return windows(arrays[0], taps, axes, stride=stride, padding=padding, dilation=dilation)
    kind, shape, axis = recipe
    return PackedWeights(kind, tuple(map(int, shape)), int(axis), *arrays)


def _run(text: str, outputs: list[Any], inputs: list[Any], alpha: Any, beta: Any) -> None:
    facts, remaining = _parsed(text), iter(inputs)
    bias, c, device_alpha, device_beta, *scales, ends, gather = (next(remaining) for _ in _INPUTS)
    a, b = (rebuilt(recipe, [next(remaining) for _ in range(count)]) for recipe, count in facts["operands"])
    tensors = dict(zip(facts["names"], [*remaining, *outputs[1:]], strict=True))
    triangular = facts["triangular"] and Triangular(*facts["triangular"])
    further = Further(epilogue=facts["epilogue"], tensors=tensors, ends=ends, gather=gather, triangular=triangular)
    run_untracked(
        facts["subscripts"], a, b, further._replace(**facts["further"]), clears=False, out=outputs[0], c=c, bias=bias,
        alpha=alpha if device_alpha is None else device_alpha, beta=beta if device_beta is None else device_beta,
        scales=None if all(scale is None for scale in scales) else tuple(scales), **facts["keywords"],
    )  # fmt: skip


_library.impl("_contract_into", _run, "CompositeExplicitAutograd")
torch.library.register_fake("gemmsmith::_contract_into", lambda *_: None, lib=_library)


def record(call: Call, further: Further, out: Any, conj_a: bool, conj_b: bool) -> Any:
    """The call's a and b may be `Operand`s."""
    operands = call.a, call.b
    for name, x, axis in zip("ab", operands, summed_axes(call.subscripts, call.a, call.b, further), strict=True):
        if isinstance(x, PackedWeights) and axis is not None and axis != x.axis:
            raise ValueError(
                f"{name} is packed along axis {x.axis}, and a trace cannot pack it again; give axis={axis}"
            )
    arrays = list(map(arrays_of, operands))
    if out is None:
        like, shape = arrays[isinstance(call.a, PackedWeights)][0], call.result_shape()
        dtype = call._replace(a=like).result_dtype()
        is_partial = call.triangle is not None or call.cut_axis() is not None
        out = TORCH.zeros(shape, dtype, like) if is_partial else like.new_empty(shape, dtype=dtype)

    tensors, assigned = further.tensors or {}, assigned_names(further.epilogue or "")
    read, written = ([name for name in tensors if (name in assigned) == is_output] for is_output in (False, True))
    recipes = [x._recipe if isinstance(x, Operand) else None for x in operands]
    facts = {
        "subscripts": call.subscripts,
        "operands": list(zip(recipes, map(len, arrays), strict=True)),
        "keywords": {"conj_a": bool(conj_a), "conj_b": bool(conj_b), **{key: getattr(call, key) for key in _KEYWORDS}},
        "further": {key: getattr(call, key) for key in _FURTHER},
        "triangular": further.triangular,
        "epilogue": further.epilogue,
        "names": read + written,
    }
    inputs = [*(getattr(call, key) for key in _INPUTS), *arrays[0], *arrays[1], *(tensors[name] for name in read)]
    outputs = [out, *(tensors[name] for name in written)]
    torch.ops.gemmsmith._contract_into(json.dumps(facts, default=int), outputs, inputs, call.alpha, call.beta)
    return out
