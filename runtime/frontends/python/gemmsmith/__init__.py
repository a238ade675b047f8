"""Tensor contractions with any strides at GEMM speed, for PyTorch, CuPy, NumPy and any other DLPack arrays."""

import importlib
from typing import TYPE_CHECKING, Any

from ._contract import contract
from ._einsum import einsum
from ._grouped import grouped_mm
from ._library import library as _open_library
from ._many import contract_many
from ._packing import PackedWeights, pack_weights
from ._plan import Device, Plan
from ._problem import Problem, Tensor, Triangle, Triangular, Window
from ._tensordot import tensordot, transpose
from ._triangular import trmm, trsm
from ._windows import windows

if TYPE_CHECKING:
    from . import torch as torch

__all__ = [
    "Device",
    "PackedWeights",
    "Plan",
    "Problem",
    "Tensor",
    "Triangle",
    "Triangular",
    "Window",
    "contract",
    "contract_many",
    "einsum",
    "grouped_mm",
    "pack_weights",
    "tensordot",
    "transpose",
    "trmm",
    "trsm",
    "windows",
]


def __getattr__(name: str) -> Any:
    """Importing neither opens the library, whose `__version__` this is, nor imports a framework."""
    if name == "__version__":
        return _open_library().gemmsmith_version().decode()
    if name == "torch":
        return importlib.import_module("gemmsmith.torch")
    raise AttributeError(f"module 'gemmsmith' has no attribute {name!r}")
