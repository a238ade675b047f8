#!/usr/bin/env python3
"""Compares the error of `compute="split"` with that of cuBLAS in the same type, on a GPU.

A sample of the outputs is computed again in long double. An element's error is divided by the sum of the magnitudes of
its terms, so that scaled rows and columns all count alike. The exit status is 1 if the split product is ever the worse
by more than the sample's noise.
"""

import argparse
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from racing import gemmsmith, torch

TYPES = {"f32": torch.float32, "f64": torch.float64, "c128": torch.complex128}
LARGEST_EXPONENT = 30
SAMPLE = 48  # rows, and columns
NOISE = 1.1


def operands(size: int, dtype: Any) -> Iterator[tuple[str, Any, Any]]:
    def normal() -> Any:
        return torch.randn(size, size, device="cuda", dtype=dtype)

    def scales(*shape: int, exponent: float = LARGEST_EXPONENT) -> Any:
        return torch.exp2(exponent * (2 * torch.rand(shape, device="cuda") - 1))

    yield "normal", normal(), normal()
    yield "positive", normal().abs().to(dtype), normal().abs().to(dtype)
    yield "scaled rows and columns", normal() * scales(size, 1), normal() * scales(1, size)
    along_the_sum = scales(size)
    yield "scaled along the sum", normal() * along_the_sum, normal() / along_the_sum[:, None]
    a, b = normal()[:, : size // 2], normal()[: size // 2]
    yield "cancelling", torch.cat([a, -a * (1 + 2.0**-20)], 1), torch.cat([b, b])
    # These bring a row's norm ever further above its terms, until the guard refuses.
    for exponent in (2, 4, 8):
        yield f"exponents within {exponent}", *(normal() * scales(size, size, exponent=exponent) for _ in "ab")
    for height in (1, 2, 1000):
        a, b = normal(), normal()
        a[:, 0], b[0] = height * size**0.5, 0
        yield f"unused spike of {height}", a, b


def sample(tensor: Any) -> Any:
    return tensor.cpu().numpy().astype(np.clongdouble if tensor.is_complex() else np.longdouble)


def errors(result: Any, exact: Any, magnitudes: Any) -> tuple[float, float]:
    """The root mean square, and the largest."""
    relative = np.abs(sample(result[:SAMPLE, :SAMPLE]) - exact) / magnitudes
    return float(np.sqrt(np.mean(relative**2))), float(relative.max())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", metavar="SIZE", type=int, nargs="*", default=[4096, 8192], help="even")
    parser.add_argument("--type", action="append", choices=TYPES, help="repeatable; by default all")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("highest")
    status = 0
    print(f"{'type':6}{'size':>6}  {'data':26}{'split rms':>11}{'cuBLAS rms':>11}{'split max':>11}{'cuBLAS max':>11}")
    for type_name in arguments.type or TYPES:
        for size in arguments.sizes:
            for name, a, b in operands(size, TYPES[type_name]):
                rows, columns = sample(a[:SAMPLE]), sample(b[:, :SAMPLE].T.contiguous()).T
                reference = rows @ columns, np.abs(rows) @ np.abs(columns)
                ours = errors(gemmsmith.contract("mk,kn->mn", a, b, compute="split"), *reference)
                theirs = errors(a @ b, *reference)
                figures = "".join(f"{x:11.1e}" for x in (ours[0], theirs[0], ours[1], theirs[1]))
                print(f"{type_name:6}{size:6}  {name:26}{figures}")
                if not ours[0] <= NOISE * theirs[0]:
                    status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
