"""Dynamo puts a call into its graph whole. The next stage runs it on fake tensors, and so records the operator.

A call that the operator cannot state is made between two graphs.
"""

import sys
from typing import Any

import torch
from torch.autograd import forward_ad

from ._operand import Operand

_WITH_NO_OPERATOR = ("contract_many", "pack_weights", "trmm", "trsm")


def _gemmsmith(name: str, dual_level: int, *arguments: Any, **keywords: Any) -> Any:
    function = getattr(sys.modules["gemmsmith"], name)
    if dual_level <= forward_ad._current_level:
        return function(*arguments, **keywords)
    # A graph enters a level of forward mode without telling forward_ad, which is what we ask.
    outer, forward_ad._current_level = forward_ad._current_level, dual_level
    try:
        return function(*arguments, **keywords)
    finally:
        forward_ad._current_level = outer


torch.compiler.allow_in_graph(_gemmsmith)
_outside_the_graph = torch.compiler.disable(_gemmsmith)


def call(name: str, *arguments: Any, **keywords: Any) -> Any:
    listed = [item for value in arguments if isinstance(value, list | tuple) for item in value]
    values = (*arguments, *listed, *keywords.values())
    is_stated = name not in _WITH_NO_OPERATOR and keywords.get("epilogue") is None
    if (
        is_stated
        and any(isinstance(x, torch.Tensor) for x in values)
        and not any(isinstance(x, Operand) for x in values)
    ):
        return _gemmsmith(name, forward_ad._current_level, *arguments, **keywords)
    return _outside_the_graph(name, -1, *arguments, **keywords)
