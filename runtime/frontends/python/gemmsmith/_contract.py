"""`contract`: two operands, with everything that a kernel can fuse."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from ._contraction import run_contraction
from ._entry import entry_point
from ._frameworks import framework_named
from ._plan import Jit, jit_mode
from ._problem import as_uplo
from ._request import Further, is_special, run_request
from ._types import as_flag


@entry_point
def contract(
    subscripts: str,
    a: Any,
    b: Any,
    *,
    out: Any = None,
    c: Any = None,
    alpha: Any = 1,
    beta: Any = 0,
    conj_a: bool = False,
    conj_b: bool = False,
    compute: str | None = None,
    out_dtype: Any = None,
    bias: Any = None,
    activation: str | None = None,
    scale_a: Any = None,
    scale_b: Any = None,
    scale_c: Any = None,
    scale_d: Any = None,
    gate: str | None = None,
    epilogue: str | None = None,
    tensors: Mapping[str, Any] | None = None,
    triangle: str | None = None,
    hermitian: bool = False,
    jit: Jit = None,
) -> Any:
    """Computes out = alpha * einsum(subscripts, a, b) + beta * c, with every array's strides as they are.

    In full, out = scale_d * activation(alpha * scale_a * scale_b * einsum + beta * scale_c * c + bias).

    GPU arrays run in place on their framework's current stream, and a repeated call can be captured in a CUDA graph.
    Host arrays go to the default device and back. Without `out`, PyTorch's gradients are recorded.

    Args:
        subscripts: einsum's notation for two operands, such as "bqhd,bkhd->bhqk".
        a, b: arrays of PyTorch, CuPy or NumPy, or any others that speak DLPack. One may be a CSR matrix, or what
            `pack_weights` or `windows` gives.
        out: takes the result. By default that is a new row-major array of a's kind.
        c: has the result's shape, and may be `out` itself. A nonzero beta needs it.
        alpha, beta: numbers. When one is zero, the arrays that it multiplies are not read. Either may also be an array
            of one element of the sums' type, which is read on the device.
        conj_a, conj_b: use the conjugate of that operand.
        compute: "tf32" or "split" lets float32 and complex64 use narrower products, and "split" the doubles too.
        out_dtype: of a new result. By default it is a's type; int32 for int8; bfloat16 for float8 and scaled int8.
        bias: an array that broadcasts to the result's shape.
        activation: "relu", "gelu" (in its tanh form) or "silu".
        scale_a, scale_b, scale_c, scale_d: arrays of one float32, or numbers; for sums in float32. The first two may
            also have their operand's rank, with a value for each row or block.
        gate: an index of extent 2 that is not summed. The result is activation(sum at 0) * (sum at 1).
        epilogue: assignments in place of a bias and an activation, such as "pre = acc + u; d = gelu(pre)".
        tensors: the arrays that it names. Those that it assigns are outputs, and the others broadcast to the result.
        triangle: "lower" or "upper" touches only that part of the result's last two indices. A new one is else zero.
        hermitian: with `triangle`, imaginary parts on the diagonal are read and written as zero, as in HERK.
        jit: "wait", "background", "0" or "builtin". By default $GEMMSMITH_JIT, or else "wait".

    Raises:
        TypeError: for what is not an array of a supported type, or not a number.
        ValueError: for a request that is invalid or unsupported. `out` is then unchanged.
        RuntimeError: if there is no device, or it or the compiler fails.
    """
    if not isinstance(subscripts, str):
        raise TypeError(f"subscripts must be a string, not {type(subscripts).__name__}")
    jit = jit_mode(jit)
    scales = None if scale_a is scale_b is scale_c is scale_d is None else (scale_a, scale_b, scale_c, scale_d)
    is_further = gate is not None or epilogue is not None or tensors is not None or triangle is not None or hermitian
    if is_further or is_special(a) or is_special(b):
        run: Callable[..., Any] = run_request
    else:
        values = (a, b, out, c, bias, alpha, beta, scale_a, scale_b, scale_c, scale_d)
        tensor = getattr(sys.modules.get("torch"), "Tensor", ())
        if seen := [x for x in values if x is not None and isinstance(x, tensor)]:
            framework = framework_named("torch")
            if out is None and compute is None and seen[0] is a:
                a, b = framework.autocast((a, b))
        if not (seen and framework.must_see(seen)):
            return run_contraction(
                subscripts, a, b, out, c, alpha, beta, conj_a, conj_b, compute, out_dtype, bias, activation, scales,
                jit, "wait",
            )  # fmt: skip
        run = framework.contract
    triangle = None if triangle is None else as_uplo("triangle", triangle)
    further = Further(gate, triangle, epilogue, tensors, hermitian=as_flag("hermitian", hermitian))
    return run(
        subscripts, a, b, further=further, out=out, c=c, alpha=alpha, beta=beta,
        conj_a=conj_a, conj_b=conj_b, compute=compute, out_dtype=out_dtype, bias=bias, activation=activation,
        scales=scales, jit=jit, default_jit="wait",
    )  # fmt: skip
