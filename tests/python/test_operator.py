"""The operator under tracing, compiling and export, and `gemmsmith.torch.enabled`."""

import importlib
import io
import subprocess
import sys
from typing import Any
from unittest.mock import Mock

import pytest

import gemmsmith
from gemmsmith import contract, einsum, tensordot, transpose

torch = pytest.importorskip("torch")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no GPU")
assert_close = torch.testing.assert_close
pytestmark = pytest.mark.filterwarnings(
    "ignore:without the opt_einsum package", "ignore::DeprecationWarning", "ignore:Converting a tensor"
)

IMPORTED_EINSUM = torch.einsum


def operands(rows: int = 3, device: str = "cpu", requires_grad: bool = False) -> list[Any]:
    generator = torch.Generator().manual_seed(rows)
    tensors = (torch.randint(-2, 3, shape, generator=generator) for shape in ((rows, 4), (4, 4), (4,)))
    return [tensor.float().to(device).requires_grad_(requires_grad) for tensor in tensors]


def ours(x: Any, weight: Any, bias: Any) -> Any:
    hidden = contract("...k,nk->...n", x, weight, bias=bias, activation="relu", alpha=2)
    return tensordot(einsum(hidden, [0, 1], weight, [1, 1], x, [2, 1]), transpose(x), ([1], [1])) + einsum("i->", bias)


def theirs(x: Any, weight: Any, bias: Any) -> Any:
    return ((2 * x @ weight.T + bias).relu() * weight.diagonal()) @ x.T @ x + bias.sum()


def is_ours(tensor: Any) -> bool:
    return "_Product" in tensor.grad_fn.name()


def assert_same_with_gradients(function: Any, inputs: list[Any]) -> None:
    results = [each(*inputs) for each in (function, theirs)]
    assert_close(*results)
    assert_close(*(torch.autograd.grad(result.sum(), inputs) for result in results))


@pytest.mark.parametrize("requires_grad", [False, True])
def test_opcheck(requires_grad: bool) -> None:
    importlib.import_module("gemmsmith.torch")
    x, weight, bias = operands(requires_grad=requires_grad)
    z = torch.complex(x, -x).detach().requires_grad_(requires_grad)
    for arguments, keywords in (
        (("mk,kk->km", x, weight), {}),
        (("mk,nk->mn", x, weight), {"bias": bias, "activation": "gelu", "alpha": 0.5}),
        (("mk,nk->mn", x, weight), {"c": x, "beta": 2, "scale_a": torch.tensor(2.0)}),
        (("mk,nk->mn", z, z), {"alpha": 1j}),
    ):
        assert set(torch.library.opcheck(torch.ops.gemmsmith.contract, arguments, keywords).values()) == {"SUCCESS"}


@pytest.mark.parametrize("how", [{}, {"pre_dispatch": True}, {"tracing_mode": "symbolic"}, "jit"])
def test_a_trace_records_the_operator(how: Any) -> None:
    from torch.fx.experimental.proxy_tensor import make_fx

    def with_out(*inputs: Any) -> Any:
        out = inputs[0].new_zeros(3, 4)
        contract("mn,n->mn", ours(*inputs), inputs[2] ** 0, out=out)
        return out

    traced = torch.jit.trace(with_out, operands()) if how == "jit" else make_fx(with_out, **how)(*operands())
    assert "gemmsmith.contract" in traced.code
    others = [tensor.flip(0) + 1 for tensor in operands()]
    assert_close(traced(*others), theirs(*others))


def test_a_symbolic_trace_records_the_call() -> None:
    assert_same_with_gradients(torch.fx.symbolic_trace(ours), operands(requires_grad=True))


@pytest.mark.parametrize(
    ("device", "options"),
    [
        ("cpu", {"backend": "aot_eager", "dynamic": True}),
        pytest.param("cuda", {"dynamic": True}, marks=needs_gpu),
        pytest.param("cuda", {"mode": "reduce-overhead"}, marks=needs_gpu),
    ],
)
def test_compile_with_no_graph_break(device: str, options: dict[str, Any]) -> None:
    torch.compiler.reset()
    compiled = torch.compile(ours, fullgraph=True, **options)
    assert_same_with_gradients(compiled, operands(3, device, requires_grad=True))
    with torch._dynamo.config.patch(error_on_recompile=True):
        for rows in (5, 7) if "dynamic" in options else (3, 3, 3):
            assert_same_with_gradients(compiled, operands(rows, device, requires_grad=True))


@pytest.mark.parametrize("row_length", [4, 5])
def test_a_tensor_is_transposed_onto_itself(row_length: int) -> None:
    square = torch.arange(4.0 * row_length).reshape(4, -1)[:, :4]
    expected = square.T.clone()
    assert_close(einsum("ij->ji", square, out=square), expected)


@pytest.mark.parametrize("alias", [lambda x: torch.from_numpy(x.numpy()), torch.from_dlpack])
@pytest.mark.parametrize("first_row", [0, 1])
def test_out_may_overlap_an_operand_with_a_storage_of_its_own(alias: Any, first_row: int) -> None:
    memory = torch.arange(12.0).reshape(4, 3)
    operand = alias(memory[first_row : first_row + 3])
    expected = operand.T.clone()
    assert_close(einsum("ij->ji", operand, out=memory[:3]), expected)


def test_compile_takes_operands_as_one_list() -> None:
    dot = torch.compile(lambda x: gemmsmith.einsum("i,i", [x, x]), fullgraph=True, backend="aot_eager")
    assert dot(torch.ones(3)) == 3


@pytest.mark.parametrize("subscripts", ["ij,ik->jk", "ij,kj->ik", "ij->j", "ij,ij,ik->ik"])
def test_compile_takes_extents_that_depend_on_data(subscripts: str) -> None:
    def selected(x: Any, mask: Any, function: Any = einsum) -> Any:
        return function(subscripts, *(x[mask] for _ in subscripts.split(",")))

    torch.compiler.reset()
    compiled = torch.compile(selected, fullgraph=True, backend="aot_eager")
    x = operands(4, requires_grad=True)[0]
    for rows in (3, 1, 0):
        mask = torch.arange(4) < rows
        results = compiled(x, mask), selected(x, mask, torch.einsum)
        assert_close(*((y, torch.autograd.grad(y.sum(), x)) for y in results))


def test_compiling_may_be_the_first_use() -> None:
    program = """if True:
        import gemmsmith, torch
        dot = torch.compile(lambda x: gemmsmith.einsum("i,i", x, x), fullgraph=True, backend="aot_eager")
        print(dot(torch.ones(3)).item())
    """
    assert subprocess.check_output([sys.executable, "-c", program]) == b"3.0\n"


@pytest.mark.parametrize("strict", [False, True])
def test_export(strict: bool) -> None:
    class Model(torch.nn.Module):  # type: ignore[name-defined, misc]
        def forward(self, x: Any, weight: Any, bias: Any) -> Any:
            return ours(x, weight, bias)

    shapes = ({0: torch.export.Dim("rows", min=2)}, None, None)
    stored = io.BytesIO()
    torch.export.save(torch.export.export(Model(), tuple(operands()), dynamic_shapes=shapes, strict=strict), stored)
    stored.seek(0)
    loaded = torch.export.load(stored).module()
    assert "gemmsmith.contract" in loaded.code
    assert_same_with_gradients(loaded, operands(6, requires_grad=True))


@needs_gpu
def test_a_graph_captures_forward_and_backward_on_its_stream() -> None:
    inputs = operands(device="cuda", requires_grad=True)
    graphed = torch.cuda.make_graphed_callables(ours, tuple(inputs))
    assert_same_with_gradients(graphed, [(x.detach() + 1).requires_grad_() for x in inputs])


@needs_gpu
def test_tf32_is_used_only_where_pytorch_may() -> None:
    a = torch.full((1024, 1024), 1 + 2**-14, device="cuda")
    identity = torch.eye(1024, device="cuda")
    assert torch.equal(einsum("ik,jk", a, identity), a)
    torch.set_float32_matmul_precision("high")
    try:
        assert (einsum("ik,jk", a, identity, jit="wait") == 1).all()
    finally:
        torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_enabled_takes_both_functions_and_gives_them_back(device: str) -> None:
    x, weight, _ = operands(device=device, requires_grad=True)

    def results() -> list[Any]:
        return [
            torch.einsum("ik,kj", x, weight),
            torch.einsum("ik,kj", [x, weight]),
            IMPORTED_EINSUM(x, [0, 1], weight, [1, 2], weight, [2, 3]),
            torch.einsum("...k,kj->j", x, weight),
            torch.tensordot(x, weight, 1),
            torch.tensordot(x[:, :1], weight, ([1], [-1])),
        ]

    with gemmsmith.torch.enabled():
        with pytest.raises(KeyError), gemmsmith.torch.enabled():
            raise KeyError
        inside = results()
    assert all(map(is_ours, inside))
    assert not any(map(is_ours, results()))
    assert_close(inside, results())


def test_enabled_leaves_to_pytorch_what_we_cannot_take(monkeypatch: pytest.MonkeyPatch) -> None:
    x, weight, _ = operands(requires_grad=True)
    with gemmsmith.torch.enabled():
        assert torch.einsum("i,i", torch.arange(4), torch.arange(4)) == 14
        assert torch.tensordot(torch.arange(4), torch.arange(4), 1) == 14
        assert_close(torch.tensordot(x.detach(), weight.detach(), 1, out=torch.empty(0)), x @ weight)
        with pytest.raises(RuntimeError, match="does not broadcast"):
            torch.einsum("ik,kj", x, x)
        assert torch.einsum("i->", torch.full((4,), 100, dtype=torch.int8)) == 400
        with pytest.raises(RuntimeError):
            torch.einsum("ik,kj", x.float(), weight.double())
        unit = torch.jit.CompilationUnit("def f(a, b):\n return torch.tensordot(a, b, dims=1)\n")
        assert_close(unit.f(x, weight), x @ weight)
        monkeypatch.delenv("GEMMSMITH_DEVICE")
        assert not is_ours(torch.einsum("ik,kj", x, weight))


def test_enabled_finds_an_order_once_and_hands_it_to_pytorch(monkeypatch: pytest.MonkeyPatch) -> None:
    opt_einsum = pytest.importorskip("opt_einsum")
    search, native = Mock(wraps=opt_einsum.contract_path), Mock(wraps=torch._C._VariableFunctions)
    monkeypatch.setattr(opt_einsum, "contract_path", search)
    monkeypatch.setattr(gemmsmith.torch, "_NATIVE", native)
    x = torch.ones(3, 3)
    with gemmsmith.torch.enabled():
        for square in (x, x, x.long()):
            assert torch.einsum("pq,qr,r", square, square, square[0]).tolist() == [9] * 3
        assert (search.call_count, native.einsum.call_args.kwargs) == (1, {"path": [1, 2, 0, 1]})
        with torch.backends.opt_einsum.flags(strategy="greedy"):
            torch.einsum("pq,qr,r", x, x, x[0])
        assert search.call_args.kwargs["optimize"] == "greedy"
    assert torch.backends.opt_einsum.get_opt_einsum() is opt_einsum


def test_enabled_says_when_a_setting_keeps_it_from_working(monkeypatch: pytest.MonkeyPatch) -> None:
    x, weight, _ = operands()
    monkeypatch.setenv("GEMMSMITH_DEVICE", "host:sm_1")
    with gemmsmith.torch.enabled():
        with pytest.warns(UserWarning, match="leaves a call to PyTorch: .*sm_1"):
            assert_close(torch.einsum("ik,kj", x, weight), x @ weight)
        with pytest.warns(UserWarning, match="leaves a call to PyTorch: .*sm_1"):
            assert_close(torch.tensordot(x, weight, 1), x @ weight)


def test_enabled_reaches_checkpoints_and_compiled_code() -> None:
    from torch._dynamo.backends.common import aot_autograd
    from torch.utils.checkpoint import checkpoint

    x, weight, _ = operands(requires_grad=True)
    graphs = []

    def model(x: Any) -> Any:
        return torch.einsum("ik,kj,ij", x, weight, x)

    def keep(graph: Any, _: Any) -> Any:
        graphs.append(graph.code)
        return torch._functorch.aot_autograd.make_boxed_func(graph)

    expected = torch.autograd.grad(model(x), x)
    with gemmsmith.torch.enabled():
        assert_close(torch.autograd.grad(checkpoint(model, x, use_reentrant=False), x), expected)
        compiled = torch.compile(model, fullgraph=True, backend=aot_autograd(fw_compiler=keep))
        assert_close(torch.autograd.grad(compiled(x), x), expected)
    assert ["gemmsmith.contract" in code for code in graphs] == [True, True]


def tangent_through(product: Any) -> Any:
    forward_ad = torch.autograd.forward_ad

    def tangent(x: Any, weight: Any) -> Any:
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(product("ik,kj", forward_ad.make_dual(x, 2 * x), weight)).tangent

    return tangent


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
def test_compiled_forward_mode_keeps_its_tangents(backend: str, monkeypatch: pytest.MonkeyPatch) -> None:
    x, weight, _ = operands()
    torch.compiler.reset()
    assert_close(torch.compile(tangent_through(einsum), backend=backend, fullgraph=True)(x, weight), 2 * x @ weight)
    monkeypatch.setattr(gemmsmith.torch, "_compiled_forward_mode", False)
    with gemmsmith.torch.enabled(), pytest.warns(UserWarning, match="forward mode is being compiled"):
        assert_close(torch.compile(tangent_through(torch.einsum), backend=backend)(x, weight), 2 * x @ weight)
