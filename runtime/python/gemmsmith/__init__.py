"""Tensor contractions with any strides at GEMM speed, for PyTorch, CuPy and NumPy arrays."""

from ._contract import contract
from ._plan import Device, Plan, Problem, Tensor

__all__ = ["Device", "Plan", "Problem", "Tensor", "contract"]
