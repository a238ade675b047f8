"""torch.ops.gemmsmith, through which tracing, compiling, torch.func and tensor subclasses see a call."""

from typing import Any

import torch
from torch._functorch.utils import enable_single_level_autograd_function

from ._autograd import needs_derivative
from ._call import Call
from ._composed import differentiable
from ._extras import has_blocks
from ._grouped import grouped_form
from ._request import Further, run_untracked
from ._subscripts import parse, spare_letters

_library = torch.library.Library("gemmsmith", "DEF")
_library.define(
    "contract(str subscripts, Tensor a, Tensor b, str? compute=None, str? jit=None, Scalar alpha=1,"
    " ScalarType? out_dtype=None, Tensor? bias=None, str? activation=None, Tensor? c=None, Scalar beta=0,"
    " Tensor? device_alpha=None, Tensor? device_beta=None,"
    " Tensor? scale_a=None, Tensor? scale_b=None, Tensor? scale_c=None, Tensor? scale_d=None,"
    " str? gate=None, str? triangle=None, Tensor? ends=None, str? ragged=None, Tensor? gather=None,"
    " bool hermitian=False) -> Tensor",
    tags=[torch.Tag.pt2_compliant_tag],
)
_library.define(
    "grouped_mm(Tensor a, Tensor b, Tensor? offs=None, Tensor? bias=None, ScalarType? out_dtype=None) -> Tensor",
    tags=[torch.Tag.pt2_compliant_tag],
)
contract = torch.ops.gemmsmith.contract.default


def _run(*arguments: Any) -> Any:
    call = Call(*arguments)
    if not call.is_dense:
        call.result_shape()
    return run_untracked(
        call.subscripts,
        call.a,
        call.b,
        Further(
            call.gate, call.triangle, ends=call.ends, ragged=call.ragged, gather=call.gather, hermitian=call.hermitian
        ),
        clears=True,
        c=call.c,
        alpha=call.alpha if call.device_alpha is None else call.device_alpha,
        beta=call.beta if call.device_beta is None else call.device_beta,
        compute=call.compute,
        out_dtype=call.out_dtype,
        bias=call.bias,
        activation=call.activation,
        scales=None if all(scale is None for scale in call.scales) else call.scales,
        jit=call.jit,
    )


def _fake(*arguments: Any) -> Any:
    call = Call(*arguments)
    if call.a.device != call.b.device:
        raise ValueError(f"a is on {call.a.device}, but b is on {call.b.device}")
    return call.a.new_empty(call.result_shape(), dtype=call.result_dtype())


def _record(*arguments: Any) -> Any:
    call = Call(*arguments)
    if needs_derivative(call.tensors):
        with enable_single_level_autograd_function():
            return differentiable(call, (torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()))
    with torch._C._AutoDispatchBelowAutograd():
        return contract(*arguments)


def _batched(info: Any, in_dims: tuple[int | None, ...], *arguments: Any) -> tuple[Any, int]:
    """The batch is one more index, and the result's first."""
    call = Call(*arguments)
    moved = {
        name: value.movedim(dim, 0)
        for name, value, dim in zip(Call._fields, call, in_dims, strict=False)
        if dim is not None
    }
    if shared := sorted(moved.keys() - {"a", "b", "c", "bias"}):
        raise ValueError(f"vmap cannot map over {shared[0]}, which is the same for a whole call")
    if "a" not in moved and "b" not in moved:
        moved["a"] = call.a.expand(info.batch_size, *call.a.shape)
    if call.c is not None and "c" not in moved:
        moved["c"] = call.c.expand(info.batch_size, *call.c.shape)
    call = call._replace(**moved)

    labels = parse(call.subscripts, call.a.ndim - ("a" in moved), call.b.ndim - ("b" in moved))
    batch = next(spare_letters(str(labels)))
    a, b = (batch * (name in moved) + own for name, own in zip("ab", labels.inputs, strict=True))
    if call.bias is not None:  # its axes for the groups and the gate stay ahead of the result's
        bias = call.bias if "bias" in moved else call.bias[None]
        leading = bias.ndim - 1 - len(labels.output)
        call = call._replace(bias=bias.movedim(0, leading) if leading > 0 else bias[(slice(None), *[None] * -leading)])
    if "a" in moved and has_blocks(call.scale_a):
        call = call._replace(scale_a=call.scale_a[None])
    if "b" in moved and has_blocks(call.scale_b):
        call = call._replace(scale_b=call.scale_b[None])
    return contract(*call._replace(subscripts=f"{a},{b}->{batch}{labels.output}")), 0


def _grouped_mm(a: Any, b: Any, offs: Any = None, bias: Any = None, out_dtype: Any = None) -> Any:
    subscripts, ragged, bias = grouped_form(a, b, offs, bias, gate=False)
    return contract(*Call(subscripts, a, b, out_dtype=out_dtype, bias=bias, ends=offs, ragged=ragged))


_library.impl("grouped_mm", _grouped_mm, "CompositeImplicitAutograd")
_library.impl("contract", _run, "CompositeExplicitAutograd")
_library.impl("contract", _record, "Autograd")
torch.library.register_fake(contract, _fake, lib=_library)
torch.library.register_vmap(contract, _batched, lib=_library)
