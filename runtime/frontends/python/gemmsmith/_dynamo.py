"""Dynamo puts a call into its graph whole. The next stage runs it on fake tensors, and so records the operator.

A call that the operator cannot state is made between two graphs.
"""

import sys
from types import FunctionType
from typing import Any

import torch
from torch._dynamo.eval_frame import set_code_exec_strategy
from torch._dynamo.types import FrameAction, FrameExecStrategy
from torch.autograd import forward_ad

from ._opaque import rebuilt
from ._operand import Operand

_WITH_NO_OPERATOR = ("contract_many", "pack_weights")
_OPERAND = "an operand's parts"


def _taken_apart(value: Any) -> Any:
    """A graph's arguments can only be tensors and plain values."""
    return (_OPERAND, value._recipe, value._arrays) if isinstance(value, Operand) else value


def _put_together(value: Any) -> Any:
    is_parts = isinstance(value, tuple) and len(value) == 3 and isinstance(value[0], str) and value[0] == _OPERAND
    return rebuilt(*value[1:]) if is_parts else value


def _gemmsmith(name: str, dual_level: int, *arguments: Any, **keywords: Any) -> Any:
    function = getattr(sys.modules["gemmsmith"], name)
    arguments, keywords = tuple(map(_put_together, arguments)), {key: _put_together(x) for key, x in keywords.items()}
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

# Dynamo gives up an entry point's frame for an argument such as a sparse tensor, and would then trace the frames below
# it. This does what torch.compiler.disable does, with no wrapper for an eager call to pay for.
for _entry in vars(sys.modules["gemmsmith"]).values():
    if isinstance(_entry, FunctionType) and hasattr(_entry, "__wrapped__"):
        set_code_exec_strategy(_entry.__wrapped__.__code__, FrameExecStrategy(FrameAction.SKIP, FrameAction.SKIP))


def call(name: str, *arguments: Any, **keywords: Any) -> Any:
    listed = [item for value in arguments if isinstance(value, list | tuple) for item in value]
    values = (*arguments, *listed, *keywords.values())
    if name in _WITH_NO_OPERATOR or not any(isinstance(x, torch.Tensor) for x in values):
        return _outside_the_graph(name, -1, *arguments, **keywords)
    parts = {key: _taken_apart(x) for key, x in keywords.items()}
    return _gemmsmith(name, forward_ad._current_level, *[_taken_apart(x) for x in arguments], **parts)
