"""Every kind of product that PyTorch and CuPy hand to cuBLAS, against float64."""

import functools
import importlib
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from . import Verdict
from .probes import counted, error_of, graph_of, set_policy, torch


def in_graph(product: Callable[..., Any]) -> Callable[..., Any]:
    """Captures the first call, planning included, and replays it on inputs that were zero during the capture."""

    def run(*operands: Any) -> Any:
        inputs = [torch.zeros_like(operand) for operand in operands]
        torch.cuda.synchronize()
        graph, result = graph_of(lambda: product(*inputs))
        for target, operand in zip(inputs, operands, strict=True):
            target.copy_(operand)
        graph.replay()
        torch.cuda.synchronize()
        return result

    return run


def on_side_stream(a: Any, b: Any) -> Any:
    """The product is wrong unless it waits for the copy that is queued ahead of it on its stream."""
    late = torch.zeros_like(a)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(20_000_000)
        result = late.copy_(a) @ b
    torch.cuda.synchronize()
    return result


def with_tf32(a: Any, b: Any) -> Any:
    torch.set_float32_matmul_precision("high")
    try:
        return a @ b
    finally:
        torch.set_float32_matmul_precision("highest")


def by_cupy(a: Any, b: Any) -> Any:
    cupy = importlib.import_module("cupy")
    return torch.from_dlpack(cupy.from_dlpack(a) @ cupy.from_dlpack(b))


def scaled_fp8(x: Any, weight: Any, bias: Any) -> Any:
    half, triple = (torch.tensor(scale, device="cuda") for scale in (0.5, 3.0))
    narrow = torch.float8_e4m3fn
    return torch._scaled_mm(x.to(narrow), weight.to(narrow).T, half, triple, bias=bias, out_dtype=torch.bfloat16)


def solve_lower(a: Any, b: Any) -> Any:
    """The triangle is scaled so that it is well conditioned."""
    return torch.linalg.solve_triangular(a / a.shape[-1], b, upper=False, unitriangular=True)


def product_cases() -> Iterator[tuple[str, Any, list[tuple[int, ...]], float, Callable[..., Any], Callable[..., Any]]]:
    """Name, type, shapes, bound on the error, the product, and its equal in float64."""
    functional = torch.nn.functional
    bf16, f32, f64 = torch.bfloat16, torch.float32, torch.float64
    pair: list[tuple[int, ...]] = [(200, 136), (136, 264)]
    layer: list[tuple[int, ...]] = [(200, 144), (272, 144), (272,)]
    mm, linear = torch.matmul, functional.linear

    def fused(gelu: bool) -> Callable[..., Any]:
        return lambda x, weight, bias: torch._addmm_activation(bias, x, weight.T, use_gelu=gelu)

    def addmm(a: Any, b: Any, c: Any) -> Any:
        return torch.addmm(c, a, b, alpha=2, beta=-3)

    yield "mm bf16", bf16, pair, 4e-3, mm, mm
    yield "mm f16, odd", torch.float16, [(201, 133), (133, 263)], 5e-4, mm, mm
    yield "mm f32", f32, pair, 1e-6, mm, mm
    yield "mm tf32", f32, pair, 2e-3, with_tf32, mm
    yield "mm c128, adjoint", torch.complex128, [(136, 200), (136, 264)], 1e-14, *[lambda a, b: a.mH @ b] * 2
    yield "addmm f64", f64, [*pair, (200, 264)], 1e-14, addmm, addmm
    yield "bmm bf16", bf16, [(6, 200, 136), (6, 136, 264)], 4e-3, mm, mm
    yield "side stream", bf16, pair, 4e-3, on_side_stream, mm
    yield "linear bf16", bf16, layer, 4e-3, linear, linear
    yield "linear, relu", bf16, layer, 4e-3, fused(False), lambda *all: linear(*all).relu()
    yield "linear, gelu", bf16, layer, 4e-3, fused(True), lambda *all: functional.gelu(linear(*all), approximate="tanh")
    yield "scaled fp8", bf16, layer, 6e-2, scaled_fp8, lambda x, weight, bias: linear(1.5 * x, weight, bias)
    yield "graph, cold linear", torch.float16, layer, 5e-4, in_graph(linear), linear
    yield "graph, cold long sum", bf16, [(64, 30001), (30001, 72)], 4e-3, in_graph(mm), mm
    yield "trsm f32", f32, [(200, 200), (200, 264)], 1e-6, solve_lower, solve_lower
    yield "trsm c64, batch", torch.complex64, [(40, 24, 24), (40, 24, 10)], 1e-6, solve_lower, solve_lower
    yield "graph, cold trsm", f64, [(300, 300), (300, 72)], 1e-14, in_graph(solve_lower), solve_lower
    yield "cupy f32", f32, pair, 1e-6, by_cupy, mm
    yield "cupy f64, stack", f64, [(6, 200, 136), (6, 136, 264)], 1e-14, by_cupy, mm
    yield "cupy c64, broadcast", torch.complex64, [(3, 1, 50, 36), (1, 2, 36, 64)], 1e-6, by_cupy, mm


def check_products() -> list[Verdict]:
    verdicts = []
    for name, dtype, shapes, bound, product, exact in product_cases():
        try:
            operands = [torch.randn(shape, dtype=dtype, device="cuda") for shape in shapes]
            set_policy("none")
            reference = exact(*(each.to(torch.promote_types(dtype, torch.float64)) for each in operands))
            set_policy("all")
            result, counts = counted(functools.partial(product, *operands))
            error = error_of(result, reference)
            passed = error <= bound and counts[0] > 0 and counts[2] == 0
            verdicts.append((passed, f"{name:24} error {error:.1e} (bound {bound:.0e}), calls {counts}"))
        except Exception:
            verdicts.append((False, f"{name}: {traceback.format_exc(limit=-2)}"))
    return verdicts
