"""`einsum`: promotes its operands, and multiplies them two at a time."""

import contextlib
import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from ._contraction import run_contraction, run_product
from ._entry import entry_point
from ._frameworks import (
    Framework,
    Product,
    dtype_named,
    framework_named,
    framework_of,
    frameworks_by_class,
    required_framework,
)
from ._plan import Jit, jit_mode
from ._schedule import Step, schedule
from ._subscripts import Labels, extents_of, from_sublists, operand_name, output_shape, parse, spare_letters
from ._types import name_of

_FLOATING = ("float16", "bfloat16", "float32", "float64", "complex64", "complex128")
_REAL_PARTS = {"complex64": "float32", "complex128": "float64"}


def _labels(framework: Framework, subscripts: str, *ranks: int) -> Labels:
    labels = parse(subscripts, *ranks)
    if not framework.sums_ellipsis and any(x not in subscripts + labels.output for x in "".join(labels.inputs)):
        raise ValueError(f"the output of {subscripts!r} needs '...' for the dimensions that the operands leave unnamed")
    return labels


@functools.lru_cache(4096)
def _as_one_product(
    framework: Framework, subscripts: str, a_rank: int, b_rank: int, dtype: Any, compute: str | None, jit: str | None
) -> Product | None:
    """What most calls are, whatever their extents: they need no promotion, order or sum of one operand."""
    (a, b), output = _labels(framework, subscripts, a_rank, b_rank)
    if name_of(dtype) in _FLOATING and set(a) ^ set(b) <= set(output) and getattr(dtype, "isnative", True):
        return Product(subscripts, compute, jit)
    return None


class _Expression(NamedTuple):
    labels: Labels
    shape: tuple[int, ...]
    steps: tuple[Step, ...]  # none for a view


@functools.lru_cache(4096)
def _expression(framework: Framework, subscripts: str, optimize: Any, *geometries: Any) -> _Expression:
    shapes = [shape for shape, _ in geometries]
    labels = _labels(framework, subscripts, *map(len, shapes))
    extents = extents_of(subscripts, labels.inputs, shapes)
    shape = output_shape(labels.output, extents)
    is_view = len(shapes) == 1 and len(labels.output) == len(extents)
    return _Expression(labels, shape, () if is_view else schedule(labels, extents, geometries, optimize))


@functools.lru_cache(1024)
def _promoted(framework: Framework, *dtypes: Any) -> tuple[Any, tuple[Any, ...] | None]:
    """The result's real type, and each operand's as it is multiplied, unless none changes. A real one stays real."""
    try:
        result = functools.reduce(framework.promote, dtypes, dtypes[0])
    except RuntimeError as error:
        raise TypeError(str(error)) from None
    if (name := name_of(result)) not in (*_FLOATING, "int8"):
        raise TypeError(f"einsum computes in {', '.join(_FLOATING)} or int8, but these operands promote to {name}")
    real = dtype_named(framework, _REAL_PARTS.get(name, name))
    used = tuple(result if name_of(dtype).startswith("complex") else real for dtype in dtypes)
    return real, None if used == dtypes else used


@functools.lru_cache(1024)
def _with_parts(product: Product, a_is_complex: bool) -> Product:
    """The two parts of a complex number are one more index of a real product."""
    part = next(spare_letters(product.subscripts))
    end = "," if a_is_complex else "-"
    return product._replace(subscripts=product.subscripts.replace(end, part + end) + part)


_product = functools.lru_cache(4096)(Product)  # quicker to find than to make


def _multiply(framework: Framework, product: Product, a: Any, b: Any, real: Any, is_seen: bool) -> Any:
    if (dtype := a.dtype) == b.dtype:
        result = framework.multiply(product, a, b) if is_seen else run_product(framework, product, a, b)
        return framework.cast(result, dtype)  # int8 is summed in int32, and wraps here as it would have all along
    if a_is_complex := dtype != real:
        a = framework.as_real(a)
    else:
        dtype, b = b.dtype, framework.as_real(b)
    parts = _multiply(framework, _with_parts(product, a_is_complex), a, b, real, is_seen)
    return framework.as_complex(parts, dtype)


def as_arrays(values: Sequence[Any]) -> tuple[Framework, Sequence[Any]]:
    """Numbers and lists become arrays like the others, or else NumPy's."""
    frameworks = [frameworks_by_class.get(type(value)) for value in values]
    if frameworks[0] is not None and frameworks.count(frameworks[0]) == len(values):
        return frameworks[0], values
    names = [operand_name(position, len(values)) for position in range(len(values))]
    frameworks = list(map(framework_of, names, values))
    found = dict.fromkeys(filter(None, frameworks))
    if len(found) > 1:
        raise TypeError(f"the operands are arrays of {' and '.join(each.module.__name__ for each in found)}")
    framework = next(iter(found), None) or framework_named("numpy")
    given = zip(names, values, frameworks, strict=True)
    return framework, [value if own else framework.as_array(name, value) for name, value, own in given]


def _hashable(optimize: Any) -> Any:
    if type(optimize) in (str, bool) or optimize is None or callable(optimize):
        return optimize
    if isinstance(optimize, tuple) and len(optimize) == 2 and isinstance(optimize[1], int | float):
        raise ValueError("optimize takes no limit on memory, since every step here is a product of two operands")
    try:
        return tuple(tuple(map(operator.index, group)) for group in optimize if group != "einsum_path")
    except TypeError:
        raise TypeError(f"optimize must be a bool, a method of opt_einsum or a path, not {optimize!r}") from None


def _check_out(framework: Framework, out: Any, shape: tuple[int, ...], dtypes: Sequence[Any]) -> None:
    if required_framework("out", out) is not framework:
        raise TypeError(f"out must be an array of {framework.module.__name__}, like the operands")
    if (own := tuple(framework.geometry(out)[0])) != shape:
        raise ValueError(f"out has the shape {own}, but the result has {shape}")
    if not framework.is_writable(out):
        raise ValueError("out is read-only")
    for dtype in dtypes:
        if name_of(framework.promote(dtype, out.dtype)) != name_of(out.dtype):
            raise TypeError(f"out is {name_of(out.dtype)}, which cannot safely hold {name_of(dtype)}")


def _evaluate(
    framework: Framework, subscripts: str, arrays: Sequence[Any], out: Any, optimize: Any, jit: str | None
) -> Any:
    labels, shape, steps = _expression(framework, subscripts, optimize, *map(framework.geometry, arrays))
    if out is None and steps:
        arrays = framework.autocast(arrays)
    dtypes = [array.dtype for array in arrays]
    if out is not None:
        _check_out(framework, out, shape, dtypes)
        dtypes.append(out.dtype)

    if steps:
        real, casts = _promoted(framework, *dtypes)
        values = list(map(framework.cast, arrays, casts) if casts else arrays)
        compute, is_seen = framework.compute(values[0]), framework.must_see(values)
    else:
        values = [framework.view(arrays[0], labels.inputs[0], labels.output)]
    for pair, i, j in steps:
        a, values[i] = values[i], None  # so that each intermediate is freed once it is read
        if j is None:
            b = framework.one(a)
        else:
            b, values[j] = values[j], None
        writes_out = out is not None and i == steps[-1].a and a.dtype == b.dtype == out.dtype
        if writes_out and not framework.must_see((a, b, out)):
            with contextlib.suppress(ValueError):  # it overlaps an operand, or the kernels cannot write its type
                return run_contraction(pair, a, b, out, compute=compute, jit=jit)
        values.append(_multiply(framework, _product(pair, compute, jit), a, b, real, is_seen))

    if out is None:
        return framework.as_result(values[-1])
    framework.assign(out, values[-1])
    return out


@entry_point
def einsum(subscripts: Any, *operands: Any, out: Any = None, optimize: Any = "auto", jit: Jit = None) -> Any:
    """NumPy's einsum, for arrays of PyTorch, CuPy or NumPy or any others that speak DLPack, with any strides.

    The result is a new row-major array, or a view if there is one operand and no sum. PyTorch's gradients, autocast,
    vmap and compile work as with its own.

    Args:
        subscripts: such as "bqhd,bkhd->bhqk". Or give each operand followed by a list of integer labels.
        operands: one or many, whose types are promoted by their framework's rules.
        out: takes the result, and may overlap an operand.
        optimize: the order of the products: a method of opt_einsum, a path, or False for left to right.
        jit: "wait", "background", "0" or "builtin". By default $GEMMSMITH_JIT, or else "background".

    Raises:
        TypeError: for what is not an array of a supported type, or an `out` of too narrow a type.
        ValueError: for subscripts or shapes that do not fit. `out` is then unchanged.
        RuntimeError: if there is no device, or it or the compiler fails.
    """
    if jit is not None:
        jit = jit_mode(jit)
    if not isinstance(subscripts, str):
        if isinstance(subscripts, bytes):
            return einsum(subscripts.decode(), *operands, out=out, optimize=optimize, jit=jit)
        subscripts, operands = from_sublists((subscripts, *operands))
        try:
            return einsum(subscripts, *operands, out=out, optimize=optimize, jit=jit)
        except ValueError as error:
            error.args = (f"{error} (integer labels are shown as letters: A is 0, B is 1, and a is 26)",)
            raise

    if len(operands) == 2 and out is None and (optimize == "auto" or optimize is True):
        a, b = operands
        framework = frameworks_by_class.get(type(a)) or framework_of("a", a)
        if framework is not None and (frameworks_by_class.get(type(b)) or framework_of("b", b)) is framework:
            a, b = operands = framework.autocast(operands)  # type: ignore[assignment]
            if (dtype := a.dtype) == b.dtype and (
                product := _as_one_product(framework, subscripts, a.ndim, b.ndim, dtype, framework.compute(a), jit)
            ):
                if framework.must_see(operands):
                    return framework.multiply(product, a, b)
                return framework.as_result(run_product(framework, product, a, b))

    if not operands:
        raise ValueError("einsum needs at least one operand")
    if len(operands) == 1 and isinstance(operands[0], list | tuple) and operands[0]:
        first = framework_of("operand 0", operands[0][0])
        if first is not None and first.module.__name__ == "torch":  # which also takes its operands as one list
            operands = tuple(operands[0])
    framework, arrays = as_arrays(operands)
    return _evaluate(framework, subscripts, arrays, out, _hashable(optimize), jit)
