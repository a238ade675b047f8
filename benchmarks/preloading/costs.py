"""What an epilogue costs the GPU, and a call the host."""

import ctypes
import functools
import random
import statistics
from collections.abc import Callable
from typing import Any

from racing import gemmsmith
from racing.timing import host_lap_us

from .probes import device_ms, graph_of, set_policy, torch


def fusion_us() -> dict[str, float]:
    """The clock moves with the power limit, so each product is compared with the plain one of its own round."""
    x, weight = torch.randn(2, 4096, 4096, dtype=torch.bfloat16, device="cuda")
    bias = x[0].clone()
    products: dict[str, Callable[[], Any]] = {
        "plain": lambda: x @ weight.T,
        "bias": lambda: torch.addmm(bias, x, weight.T),
        "bias, relu": lambda: torch._addmm_activation(bias, x, weight.T),
        "bias, gelu": lambda: torch._addmm_activation(bias, x, weight.T, use_gelu=True),
    }

    def ten_times(product: Callable[[], Any]) -> None:
        for _ in range(10):
            product()

    set_policy("all")
    for product in products.values():  # PyTorch cannot make its cuBLAS handles during a capture
        product()
    graphs = {name: graph_of(functools.partial(ten_times, product))[0] for name, product in products.items()}
    order = random.Random(1)
    rounds = [
        {name: 100 * device_ms(graphs[name].replay) for name in order.sample(list(graphs), len(graphs))}
        for _ in range(400)
    ]
    plain_us = statistics.median(each["plain"] for each in rounds)
    return {name: plain_us * statistics.median(each[name] / each["plain"] for each in rounds) for name in graphs}


def host_us(policy: str) -> dict[str, float]:
    """The cost of Python is in every figure."""
    set_policy(policy)
    contract = gemmsmith.contract
    a, b, c = torch.randn(3, 256, 256, dtype=torch.bfloat16, device="cuda")
    bias = a[0].clone()
    major = torch.version.cuda.split(".")[0]
    gemm = ctypes.CDLL(f"libcublas.so.{major}" if policy == "plain" else None).cublasGemmEx
    one, zero = ctypes.byref(ctypes.c_float(1)), ctypes.byref(ctypes.c_float(0))
    a_ld, b_ld, c_ld = ((ctypes.c_void_p(each.data_ptr()), 14, 256) for each in (a, b, c))  # CUDA_R_16BF
    handle = ctypes.c_void_p(torch.cuda.current_blas_handle())
    arguments = (handle, 1, 0, 256, 256, 256, one, *a_ld, *b_ld, zero, *c_ld, 68, -1)  # CUBLAS_COMPUTE_32F
    if status := gemm(*arguments):
        raise RuntimeError(f"cublasGemmEx gave status {status}")
    calls = {
        "cublasGemmEx": lambda: gemm(*arguments),
        "torch.mm": lambda: torch.mm(a, b),
        "linear with bias": lambda: torch.nn.functional.linear(a, b, bias),
        "torch.einsum": lambda: torch.einsum("mk,kn->mn", a, b),
        "gemmsmith.contract": lambda: contract("mk,kn->mn", a, b),
    }
    return {name: statistics.median(host_lap_us(call) for _ in range(11)) for name, call in calls.items()}
