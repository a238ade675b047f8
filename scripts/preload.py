#!/usr/bin/env python3
"""Checks and times the cuBLAS preload on a GPU, under PyTorch and CuPy.

Times come from two processes that take turns: a plain one, and one under LD_PRELOAD that switches between policies.

  products  every kind of product that the frameworks hand to cuBLAS, against float64; also captured in graphs
  gpt2      a forward and backward pass of GPT-2 (124M, random weights, bf16, 16 x 1024 tokens), for both vocabularies
  fusion    a bias and an activation against the plain GEMM, at 4096 cubed
  host      what a warm call costs the host
  kernels   the GEMM kernels of the GPT-2 pass, by their time

Every check runs, whichever fail. Exit status 1 is a wrong result or an error; a time only has its target printed.
"""

import argparse
import ctypes
import functools
import importlib
import itertools
import multiprocessing
import os
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parent.parent / "build"
VOCABULARIES = {50257: 1.35, 50304: 0.98}  # with the speed that each should reach
LAYERS, HEADS, WIDTH, SEQUENCES, TOKENS = 12, 12, 768, 16, 1024

torch: Any = None  # imported by the workers alone
Verdict = tuple[bool, str]

# ---- In the workers ----


def set_policy(word: str) -> None:
    if word != "plain":
        ctypes.CDLL(None).gemmsmith_cublas_set_policy(word.encode())


def counted(action: Callable[[], Any]) -> tuple[Any, list[int]]:
    """The result, and how many calls were taken, declined and unsupported meanwhile."""
    count = ctypes.CDLL(None).gemmsmith_cublas_get_counter
    count.restype = ctypes.c_int64
    before = [count(counter) for counter in range(3)]
    result = action()
    return result, [count(counter) - before[counter] for counter in range(3)]


def error_of(result: Any, reference: Any) -> float:
    return float((result.to(reference.dtype) - reference).norm() / reference.norm())


def graph_of(action: Callable[[], Any]) -> tuple[Any, Any]:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):  # torch.cuda.graph would also empty the allocator's cache
        graph.capture_begin()
        try:
            result = action()
        finally:
            graph.capture_end()
    return graph, result


def device_ms(action: Callable[[], Any]) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    action()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end))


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


@functools.lru_cache(maxsize=1)
def gpt2(vocabulary: int) -> tuple[dict[str, Any], Any]:
    """Weights and tokens, the same in both workers."""
    torch.manual_seed(0)
    shapes: dict[str, tuple[int, ...]] = {"tokens": (vocabulary, WIDTH), "positions": (TOKENS, WIDTH)}
    parts = {"qkv": (3 * WIDTH, WIDTH), "merge": (WIDTH, WIDTH), "up": (4 * WIDTH, WIDTH), "down": (WIDTH, 4 * WIDTH)}
    for layer, (part, shape) in itertools.product(range(LAYERS), parts.items()):
        shapes |= {f"{layer}.{part}": shape, f"{layer}.{part}.bias": shape[:1]}
    weights = {name: 0.02 * torch.randn(shape, device="cuda") for name, shape in shapes.items()}
    for norm in [f"{layer}.norm{i}" for layer in range(LAYERS) for i in (1, 2)] + ["norm"]:
        weights |= {norm: torch.ones(WIDTH, device="cuda"), f"{norm}.bias": torch.zeros(WIDTH, device="cuda")}
    text = torch.randint(vocabulary, (SEQUENCES, TOKENS + 1), device="cuda")
    return {name: weight.bfloat16().requires_grad_() for name, weight in weights.items()}, text


def gpt2_pass(weights: dict[str, Any], text: Any) -> tuple[Any, Any]:
    """Each token's loss, and the gradients of their mean."""
    functional = torch.nn.functional

    def linear(x: Any, name: str) -> Any:
        return functional.linear(x, weights[name], weights[f"{name}.bias"])

    def norm(x: Any, name: str) -> Any:
        return functional.layer_norm(x, (WIDTH,), weights[name], weights[f"{name}.bias"])

    x = functional.embedding(text[:, :-1], weights["tokens"]) + weights["positions"]
    for layer in range(LAYERS):
        heads = linear(norm(x, f"{layer}.norm1"), f"{layer}.qkv").split(WIDTH, dim=2)
        q, k, v = (each.unflatten(2, (HEADS, -1)).transpose(1, 2) for each in heads)
        attended = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + linear(attended.transpose(1, 2).flatten(2), f"{layer}.merge")
        hidden = functional.gelu(linear(norm(x, f"{layer}.norm2"), f"{layer}.up"), approximate="tanh")
        x = x + linear(hidden, f"{layer}.down")
    logits = functional.linear(norm(x, "norm"), weights["tokens"])
    losses = functional.cross_entropy(logits.flatten(0, 1), text[:, 1:].flatten(), reduction="none")
    return losses.detach(), torch.autograd.grad(losses.mean(), list(weights.values()))


def check_gpt2(vocabulary: int) -> list[Verdict]:
    """Within rounding means: no further from a pass in f32 than cuBLAS's own bf16 pass is, but for a margin."""
    weights, text = gpt2(vocabulary)
    set_policy("none")
    wide = {name: weight.detach().float().requires_grad_() for name, weight in weights.items()}
    parts = [gpt2_pass(wide, part) for part in text.chunk(4)]  # in parts, to save memory
    exact = [torch.cat([losses for losses, _ in parts])]
    exact += [sum(each) / len(parts) for each in zip(*(gradients for _, gradients in parts), strict=True)]
    names = ["losses", *weights]

    verdicts = []
    theirs: list[float] = []
    for policy in ("none", "auto", "all"):
        set_policy(policy)
        (losses, gradients), counts = counted(lambda: gpt2_pass(weights, text))
        errors = [error_of(*pair) for pair in zip([losses, *gradients], exact, strict=True)]
        theirs = theirs or errors
        passed = all(error <= 1.5 * their + 1e-3 for error, their in zip(errors, theirs, strict=True))
        passed &= policy != "all" or (counts[0] > 0 and counts[2] == 0)
        worst = max(range(len(errors)), key=lambda i: errors[i] / theirs[i])
        line = f"{policy:5} loss {losses.double().mean():.5f} (f32: {exact[0].double().mean():.5f}), calls {counts}; "
        line += f"error against f32: median {statistics.median(errors):.2e}, "
        verdicts.append((passed, line + f"{names[worst]} {errors[worst]:.2e} (cuBLAS: {theirs[worst]:.2e})"))
    return verdicts


def gpt2_ms(vocabulary: int, policy: str) -> float:
    set_policy(policy)
    model = gpt2(vocabulary)
    gpt2_pass(*model)  # so that the GPU is busy, and the host ahead of it
    return device_ms(lambda: [gpt2_pass(*model) for _ in range(2)]) / 2


def gpt2_kernels(vocabulary: int, policy: str) -> str:
    """The GEMM kernels of one pass, by their time."""
    set_policy(policy)
    model = gpt2(vocabulary)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        gpt2_pass(*model)
        torch.cuda.synchronize()
    events = [each for each in profile.key_averages() if any(x in each.key for x in ("gemm", "nvjet", "splitK"))]
    events.sort(key=lambda each: -each.device_time_total)
    return "\n".join(f"  {each.device_time_total:8.0f} us {each.count:3}x {each.key[:60]}" for each in events[:12])


def fusion_us() -> dict[str, float]:
    x, weight = torch.randn(2, 4096, 4096, dtype=torch.bfloat16, device="cuda")
    bias = x[0].clone()
    products = {
        "plain": lambda: x @ weight.T,
        "bias": lambda: torch.addmm(bias, x, weight.T),
        "bias, relu": lambda: torch._addmm_activation(bias, x, weight.T),
        "bias, gelu": lambda: torch._addmm_activation(bias, x, weight.T, use_gelu=True),
    }

    def ten_times(product: Callable[[], Any]) -> None:
        for _ in range(10):
            product()

    set_policy("all")
    graphs = {name: graph_of(functools.partial(ten_times, product))[0] for name, product in products.items()}
    rounds = [{name: 100 * device_ms(graph.replay) for name, graph in graphs.items()} for _ in range(41)]
    return {name: statistics.median(each[name] for each in rounds) for name in graphs}


def host_us(policy: str) -> dict[str, float]:
    """Bursts that are too short to fill the queue. The cost of Python is in every figure."""
    set_policy(policy)
    sys.path.append(str(BUILD / "python"))
    contract = importlib.import_module("gemmsmith").contract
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

    def burst_us(call: Callable[[], Any]) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(200):
            call()
        return (time.perf_counter() - start) * 1e6 / 200

    return {name: statistics.median(burst_us(call) for _ in range(11)) for name, call in calls.items()}


def serve(connection: Connection, log: Path) -> None:
    global torch
    with log.open("w") as file:
        os.dup2(file.fileno(), sys.stderr.fileno())
    torch = importlib.import_module("torch")
    while request := connection.recv():
        try:
            connection.send((True, request()))
        except Exception:
            connection.send((False, traceback.format_exc(limit=-4)))


# ---- In the parent ----


class Worker:
    def __init__(self, log: Path, preloaded: bool) -> None:
        self.log = log
        self.pending = 0
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, log), daemon=True)
        before = dict(os.environ)
        os.environ.update(PYTHONFAULTHANDLER="1")
        if preloaded:
            os.environ.update(LD_PRELOAD=str(BUILD / "lib" / "libgemmsmith_cublas.so"), GEMMSMITH_LOG="1")
        self.process.start()
        os.environ.clear()
        os.environ.update(before)
        theirs.close()

    def start(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.connection.send(functools.partial(function, *arguments))
        self.pending += 1

    def result(self) -> Any:
        """That of the latest request."""
        replies = [self.connection.recv() for _ in range(self.pending)]
        self.pending = 0
        succeeded, result = replies[-1]
        if not succeeded:
            raise RuntimeError(result)
        return result

    def __call__(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self.start(function, *arguments)
        return self.result()

    def stop(self) -> bool:
        if self.process.is_alive():
            self.connection.send(None)
        self.process.join()
        prefix = "gemmsmith: cuBLAS: "
        lines = [x for x in self.log.read_text().splitlines() if x.startswith(prefix) or not x.startswith("gemmsmith:")]
        print(f"-- {self.log.name}, exit status {self.process.exitcode}")
        print(*(line.removeprefix(prefix)[:200] + "\n" for line in lines[-30:]), sep="", end="")
        return self.process.exitcode == 0


def report(verdicts: list[Verdict]) -> bool:
    for passed, line in verdicts:
        print("ok    " if passed else "FAILED", line)
    return all(passed for passed, _ in verdicts)


def run_products(_: Worker, preloaded: Worker) -> bool:
    worker = Worker(preloaded.log.with_name("products.log"), preloaded=True)  # a fault would spoil its context
    print("calls are [taken, declined, unsupported]")
    try:
        passed = report(worker(check_products))
    finally:
        stopped = worker.stop()
    return passed and stopped


def run_gpt2(plain: Worker, preloaded: Worker) -> bool:
    passed = True
    for vocabulary, target in VOCABULARIES.items():
        print(f"vocabulary {vocabulary}")
        passed &= report(preloaded(check_gpt2, vocabulary))
        workers = {"plain": plain, "auto": preloaded, "all": preloaded}
        rounds = [{name: worker(gpt2_ms, vocabulary, name) for name, worker in workers.items()} for _ in range(5)]
        ms = {name: statistics.median(each[name] for each in rounds) for name in workers}
        print(
            ", ".join(f"{name} {ms[name]:.1f} ms ({ms['plain'] / ms[name]:.3f}x)" for name in ms), f"; target {target}x"
        )
    return passed


def run_fusion(_: Worker, preloaded: Worker) -> bool:
    us = preloaded(fusion_us)
    print("; ".join(f"{name} {us[name]:.1f} us ({us[name] / us['plain'] - 1:+.1%})" for name in us), "; target +5%")
    return True


def run_host(plain: Worker, preloaded: Worker) -> bool:
    columns = {name: (plain if name == "plain" else preloaded)(host_us, name) for name in ("plain", "all", "none")}
    for call in columns["plain"]:
        print(f"{call:20}", *(f"{name} {column[call]:5.1f} us " for name, column in columns.items()))
    return True


def run_kernels(_: Worker, preloaded: Worker) -> bool:
    for policy in ("none", "all"):
        print(policy, preloaded(gpt2_kernels, min(VOCABULARIES), policy), sep="\n")
    return True


def main() -> int:
    parts = {"products": run_products, "gpt2": run_gpt2, "fusion": run_fusion, "host": run_host, "kernels": run_kernels}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default all but kernels")
    parser.add_argument("--logs", type=Path, default=BUILD, help="the folder for the workers' standard error")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown part {unknown.pop()}")

    names = options.parts or list(parts)[:-1]
    plain = Worker(options.logs / "plain.log", preloaded=False)
    preloaded = Worker(options.logs / "preloaded.log", preloaded=True)
    if "gpt2" in names:  # loads and compiles meanwhile
        plain.start(gpt2_ms, min(VOCABULARIES), "plain")
        preloaded.start(gpt2_ms, min(VOCABULARIES), "all")

    passed = True
    start = time.monotonic()
    for name in names:
        print(f"== {name}, at {time.monotonic() - start:.0f} s", flush=True)
        try:
            passed &= parts[name](plain, preloaded)
        except (RuntimeError, EOFError, OSError) as error:
            passed = report([(False, str(error) or "a worker died")])
    print(f"== logs, at {time.monotonic() - start:.0f} s")
    passed &= plain.stop() & preloaded.stop()
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
