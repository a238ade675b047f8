"""Runs a contraction of two arrays on the library, with nothing recorded for a framework.

All that depends only on the layouts is worked out once and cached, so a repeated call is a lookup.
"""

import functools
from typing import Any

from ._extras import NO_PARTS, Extras, Parts, resolved
from ._frameworks import Framework, Layout, LayoutFields, Product, dtype_named, inspect, is_array
from ._job import USEFUL_ALIGNMENT_BYTES, JitModes, Job, jit_modes, make_room, staging_device
from ._problem import Problem, Tensor
from ._staging import View, staged, view_of
from ._statement import (
    Fusion,
    Structure,
    assigned_names,
    check_same_place,
    fused_parts,
    input_tensor,
    row_major,
    tensor_of,
)
from ._subscripts import add_output, extents_of, output_shape, parse
from ._types import Type, as_number, sum_type, type_of, usual_output

_PLAIN_NUMBERS = frozenset((int, float, complex))
_MAX_CACHED_LAYOUTS = 4096
_NO_FUSION = Fusion()
_D = 3  # its place among the operands


def _types(a: Any, b: Any, result: Any, structure: Structure, is_scaled: bool) -> tuple[Type, Type]:
    """Those of the result and of the scalars, from dtypes. Packed weights are multiplied in their partner's type."""
    reading = structure.readings[0]
    if reading and reading.packed and structure.readings[1] and structure.readings[1].packed:
        raise ValueError("a and b cannot both be packed weights")
    element = type_of(b if reading and reading.packed else a)
    output = usual_output(element, is_scaled) if result is None else type_of(result)
    return output, sum_type(element, output)


class _Contraction(Job):
    def __init__(
        self,
        subscripts: str,
        a: Layout,
        b: Layout,
        compute: str | None,
        out_dtype: Any,
        modes: JitModes,
        c: Layout | None = None,
        out: Layout | None = None,
        conj_a: bool = False,
        conj_b: bool = False,
        fusion: Fusion = _NO_FUSION,
    ) -> None:
        structure = fusion.structure
        a_reading, b_reading = structure.readings
        shapes = (a_reading or a).shape, (b_reading or b).shape
        inputs, d_labels = parse(subscripts, len(shapes[0]), len(shapes[1]))
        extents = extents_of(subscripts, inputs, shapes)
        further = dict(fusion.operands)
        if structure.ragged:
            extents[structure.ragged[1]] = Layout(*further["group_ends"]).shape[0]
        check_same_place("b", b, a)
        for name, layout in (("c", c), ("out", out)):
            if layout is not None:
                check_same_place(name, layout, a)
                add_output(subscripts, d_labels, name, layout.shape, extents)

        self.shape = output_shape(d_labels, extents)
        self.strides = row_major(self.shape)
        is_scaled = fusion.scaled or "scales_a" in further or "scales_b" in further
        element, self._scalar = _types(a.dtype, b.dtype, out.dtype if out else out_dtype, structure, is_scaled)
        if out is None:
            self.dtype = dtype_named(a.framework, element.name)
            d = Tensor(element.name, d_labels, self.shape, self.strides)
        else:
            if (out.conjugate or out.negative) and (any(fusion[:4]) or structure.gate or structure.epilogue):
                raise ValueError("with a bias, activation, scale or array as a scalar, out cannot be a lazy view")
            d = tensor_of("out", out, d_labels, extents)
            if out_dtype is not None and type_of(out_dtype).name != d.type:
                raise ValueError(f"out_dtype is {out_dtype}, but out is {out.dtype}")
        self.is_partial = bool(structure.triangle or (structure.ragged and structure.ragged[0] in d_labels))

        # Lazy bits cost nothing: they fold into the flags and scalars. Those of out apply to the whole right side.
        self.conjugate_all = out is not None and out.conjugate
        negate_all = out is not None and out.negative
        self.negate_alpha = a.negative ^ b.negative ^ negate_all
        self.negate_beta = c is not None and c.negative ^ negate_all
        self.must_copy_c = c is not None and c.conjugate != self.conjugate_all
        problem = Problem(
            input_tensor("a", a, a_reading, inputs[0], extents, conj_a ^ a.conjugate ^ self.conjugate_all),
            input_tensor("b", b, b_reading, inputs[1], extents, conj_b ^ b.conjugate ^ self.conjugate_all),
            d if c is None else tensor_of("c", c, d_labels, extents),
            d,
            compute=compute,
            **({} if fusion == _NO_FUSION else fused_parts(fusion, a, inputs, shapes, d_labels, extents)),
        )
        super().__init__(problem, a, modes)
        self._layouts = a, b, c, fusion
        self._usual_plan: Any = None  # one of the plans, to save a lookup

    def run(self, like: Any, alpha: complex, a: int, b: int, beta: complex, c: int, d: int, extras: Any = None) -> None:
        """Takes addresses, and an array on their device."""
        if self.gpu is None:
            self._run_on_host_arrays(alpha, a, b, beta, c, d, extras)
            return
        if extras:
            plan = self.plan(self.gpu, beta != 0, a, b, c, d, extras.bias, *extras.operands)
        elif beta or (a | b | c | d) % USEFUL_ALIGNMENT_BYTES:
            plan = self.plan(self.gpu, beta != 0, a, b, c, d)
        elif (plan := self._usual_plan) is None:
            plan = self._usual_plan = self.plan(self.gpu, False, a, b, c, d)
        size = plan.workspace_bytes  # it changes when the plan improves
        workspace, _owner = self.framework.workspace(size, like) if size else (0, None)
        stream = self.framework.stream(self.ordinal)
        if extras is None:
            plan.execute(alpha, a, b, beta, c, d, workspace, stream, size)
            return
        if self.problem.device_scalars:
            alpha, beta = extras.scalars
        plan.execute(
            alpha, a, b, beta, c, d, workspace, stream, size,
            bias=extras.bias, scales=extras.scales, operands=extras.operands,
        )  # fmt: skip

    @functools.cached_property
    def _staging(self) -> tuple[list[View], list[int]]:
        """Views of A, B, C, D, the bias, the further operands, alpha, beta and the scales; and which are outputs."""
        a, b, c, fusion = self._layouts
        d = View(type_of(self.problem.d.type).bytes, self.problem.d.extents, self.problem.d.strides)
        views = [view_of("a", a), view_of("b", b), view_of("c", c) if c else d, d]
        views.append(view_of("bias", Layout(*fusion.bias)) if fusion.bias else d)
        views += [view_of(name, Layout(*fields)) for name, fields in fusion.operands]
        outputs = [_D]
        for name, fields in fusion.tensors:
            if name in assigned_names(fusion.structure.epilogue or ""):
                outputs.append(len(views))
            views.append(view_of(name, Layout(*fields)))
        return [*views, *[View(self._scalar.bytes)] * 2, *[View(4)] * 4], outputs

    def _run_on_host_arrays(
        self, alpha: complex, a: int, b: int, beta: complex, c: int, d: int, extras: Extras | None
    ) -> None:
        device = staging_device()
        used = [a if alpha else 0, b if alpha else 0, c if beta or self.problem.device_scalars else 0, d]
        used += [extras.bias, *extras.operands, *extras.scalars, *extras.scales] if extras else [0] * 7
        views, outputs = self._staging
        with staged(device, views, used, outputs, not self.is_partial) as addresses:
            plan = self.plan(device, beta != 0, *addresses[:-6])
            a, b, c, d, bias, *operands = addresses[:-6]
            device_alpha, device_beta, *scales = addresses[-6:]
            alpha, beta = device_alpha or alpha, device_beta or beta
            plan.execute(alpha, a, b, beta, c, d, bias=bias, scales=scales, operands=operands)


_products: dict[tuple[Any, ...], _Contraction] = {}


def run_product(framework: Framework, product: Product, a: Any, b: Any) -> Any:
    """What `run_contraction` does, with less to look at. Most calls of einsum and of its derivatives come here."""
    key = (product, framework.signature(a, b))
    job = _products.get(key)
    if job is None:
        x, y = framework.with_whole_strides(a), framework.with_whole_strides(b)
        if x is not a or y is not b:
            return run_product(framework, product, x, y)
        make_room(_products, _MAX_CACHED_LAYOUTS)
        layouts = Layout(*framework.inspect("a", a)[1]), Layout(*framework.inspect("b", b)[1])
        modes = jit_modes(product.jit, "background", framework.is_deterministic())
        job = _products[key] = _Contraction(product.subscripts, *layouts, product.compute, product.out_dtype, modes)
    out = framework.empty(job.shape, job.strides, job.dtype, a)
    address = framework.address
    job.run(a, -product.alpha if job.negate_alpha else product.alpha, address(a), address(b), 0, 0, address(out))
    return out


@functools.lru_cache(_MAX_CACHED_LAYOUTS)
def _for_contraction(
    a: LayoutFields, b: LayoutFields, c: LayoutFields | None, out: LayoutFields | None, *rest: Any
) -> _Contraction:
    subscripts, conj_a, conj_b, compute, out_dtype, fusion, *jit = rest
    return _Contraction(
        subscripts, Layout(*a), Layout(*b), compute, out_dtype, jit_modes(*jit),
        Layout(*c) if c else None, Layout(*out) if out else None, bool(conj_a), bool(conj_b), Fusion(*fusion),
    )  # fmt: skip


def run_contraction(
    subscripts: str,
    a: Any,
    b: Any,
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
    scales: tuple[Any, Any, Any, Any] | None = None,
    jit: str | None = None,
    default_jit: str = "background",
    parts: Parts = NO_PARTS,
) -> Any:
    """The arguments are `contract`'s, but that a and b are arrays, and `parts` says how they are read."""
    extras = None
    fusion: tuple[Any, ...] = ()
    device_scalars = False
    if type(alpha) not in _PLAIN_NUMBERS or type(beta) not in _PLAIN_NUMBERS:
        device_scalars = is_array(alpha) or is_array(beta)
        if not device_scalars:
            alpha, beta = as_number("alpha", alpha), as_number("beta", beta)
    if device_scalars or bias is not None or activation is not None or scales is not None or parts is not NO_PARTS:
        scalars = None
        if device_scalars:
            result = out_dtype if out is None else inspect("out", out)[1][2]
            dtypes = inspect("a", a)[1][2], inspect("b", b)[1][2], result
            scalars = alpha, beta, _types(*dtypes, parts.structure, scales is not None)[1]
        extras = Extras(a, scalars, bias, activation, scales, parts)
        fusion = extras.fusion
    if device_scalars:
        # The host cannot fold lazy bits into scalars that it does not know. From here on, 1 stands for any value.
        a, b, c = resolved("a", a), resolved("b", b), None if c is None else resolved("c", c)
        alpha, beta = 1, 1 if is_array(beta) or beta != 0 else 0
    if c is None and beta != 0:
        raise ValueError("a nonzero beta needs c")

    a_address, a_layout = inspect("a", a)
    b_address, b_layout = inspect("b", b)
    c_address, c_layout = (0, None) if c is None else inspect("c", c)
    d_address, d_layout = (0, None) if out is None else inspect("out", out)
    framework = a_layout[0]
    rest = (subscripts, conj_a, conj_b, compute, out_dtype, fusion, jit, default_jit, framework.is_deterministic())
    job = _for_contraction(a_layout, b_layout, c_layout, d_layout, *rest)

    if job.must_copy_c and c_layout is not None and beta != 0:
        c = c_layout[0].conjugated(c)
        c_address, c_layout = inspect("c", c)
        job = _for_contraction(a_layout, b_layout, c_layout, d_layout, *rest)
    if d_layout is None:
        if job.is_partial and parts.clears:
            out = framework.zeros(job.shape, job.dtype, a)
        else:
            out = framework.empty(job.shape, job.strides, job.dtype, a)
        d_address = framework.address(out)
    elif not d_layout[0].is_writable(out):
        raise ValueError("out is read-only")

    if job.conjugate_all:
        alpha, beta = alpha.conjugate(), beta.conjugate()
    if job.negate_alpha:
        alpha = -alpha
    if job.negate_beta:
        beta = -beta
    if device_scalars and c is None:
        c_address = d_address  # the library needs a C, whose values a zero beta keeps out

    job.run(a, alpha, a_address, b_address, beta, c_address, d_address, extras)
    if d_layout is not None:
        d_layout[0].mark_written(out)
    if extras:
        for owner, output in extras.outputs:
            owner.mark_written(output)
    return out
