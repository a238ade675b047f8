"""The parts of race.py and operations.py, which other benchmarks borrow.

PyTorch and the built package are imported by name, since type checking has neither.
"""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
sys.path.append(str(BUILD / "python"))

gemmsmith = importlib.import_module("gemmsmith")
torch = importlib.import_module("torch")
type_named = importlib.import_module("gemmsmith._types").type_named

Run = Callable[[int], object]  # queues one call on the given buffer set
