"""The further operations under PyTorch's gradients, tracing and graphs."""

import importlib
from typing import Any

import pytest

from gemmsmith import contract, contract_many, grouped_mm, pack_weights, trmm, trsm, windows
from places import integers

torch = pytest.importorskip("torch")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no GPU")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
pytestmark = [
    pytest.mark.usefixtures("_quick_on_the_host"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Sparse CSR tensor support"),
]
assert_close = torch.testing.assert_close


def leaves(device: str, *shapes: tuple[int, ...]) -> list[Any]:
    return [torch.from_numpy(integers(*shape)).to(device).requires_grad_() for shape in shapes]


def ends_and_members(device: str) -> tuple[Any, Any]:
    """Three groups within 9 places, and for each place whether it is in each."""
    members = torch.tensor([[1, 0, 0]] * 2 + [[0, 0, 1]] * 5 + [[0, 0, 0]] * 2, dtype=torch.float32, device=device)
    return torch.tensor([2, 2, 7], dtype=torch.int32, device=device), members


def assert_same_with_gradients(ours: Any, theirs: Any, inputs: list[Any]) -> None:
    assert_close(ours, theirs)
    weights = torch.from_numpy(integers(*ours.shape)).to(ours.device)
    assert_close(*(torch.autograd.grad(result, inputs, weights, retain_graph=True) for result in (ours, theirs)))


@on_each_device
@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("mk,gkn,mg->mn", ((9, 5), (3, 5, 4))),
        ("gmk,kn,ng->mn", ((3, 4, 5), (5, 9))),
        ("mk,kn,kg->gmn", ((4, 9), (9, 5))),
    ],
)
def test_gradients_of_groups(device: str, subscripts: str, shapes: Any) -> None:
    (a, b), (ends, members) = leaves(device, *shapes), ends_and_members(device)
    assert_same_with_gradients(grouped_mm(a, b, ends), torch.einsum(subscripts, a, b, members), [a, b])


def test_what_lies_past_the_last_end_reaches_no_gradient() -> None:
    (a, b, bias, c), (ends, _) = leaves("cpu", (9, 5), (3, 5, 4), (3, 4), (9, 4)), ends_and_members("cpu")
    a.data[7:] = c.data[7:] = torch.nan
    result = grouped_mm(a, b, ends, bias=bias, c=c, beta=1, activation="silu")
    gradients = torch.autograd.grad(result, (a, b, bias, c), torch.where(c.isnan(), c, 1))
    assert all(gradient.isfinite().all() for gradient in gradients)
    assert not gradients[0][7:].any()


def test_tangents_and_second_derivatives_of_groups() -> None:
    (a, b), (ends, members) = leaves("cpu", (9, 5), (3, 5, 4)), ends_and_members("cpu")
    functions: Any = (lambda a, b: grouped_mm(a, b, ends), lambda a, b: torch.einsum("mk,gkn,mg->mn", a, b, members))
    assert_close(*(torch.func.jvp(function, (a, b), (a + 1, b - 1)) for function in functions))
    firsts = [torch.autograd.grad(function(a, b).square().sum(), a, create_graph=True)[0] for function in functions]
    assert_same_with_gradients(firsts[0], firsts[1], [a, b])
    assert_close(*(torch.vmap(function, (0, None))(torch.stack([a, -a]), b) for function in functions))


@on_each_device
def test_gradients_of_fused_groups(device: str) -> None:
    inputs = x, w, bias, scales = leaves(device, (4, 5), (3, 2, 5, 4), (3, 4), (9, 2))
    (ends, members), rows = ends_and_members(device), torch.tensor([3, 0, 0, -1, 2, 4, 1, 1, 1], device=device)
    ours = grouped_mm(x, w, ends, gather=rows, bias=bias, scale_a=scales, gate=True, activation="relu")
    a = torch.cat([x, x.new_zeros(1, 5)])[rows] * scales[:, [0, 0, 0, 0, 1]]
    sums = torch.einsum("mk,ghkn,mg->hmn", a, w, members) + members @ bias
    assert_same_with_gradients(ours, sums[0].relu() * sums[1], inputs)


def test_gradients_of_gates_triangles_windows_and_lists() -> None:
    x, w, c = leaves("cpu", (4, 5), (2, 4, 5), (4, 4))
    gated = contract("mk,gnk->mn", x, w, gate="g", activation="silu")
    assert_same_with_gradients(gated, torch.nn.functional.silu(x @ w[0].T) * (x @ w[1].T), [x, w])
    assert_same_with_gradients(
        contract("mk,nk->mn", x, x, c=c, beta=2, triangle="upper"), (x @ x.T + 2 * c).triu(), [x, c]
    )
    slid = contract("cir,ocr->oi", windows(x, 5, 1, stride=2, padding=4, dilation=2), w)
    assert_same_with_gradients(slid, torch.nn.functional.conv1d(x, w, stride=2, padding=4, dilation=2), [x, w])
    with pytest.warns(UserWarning, match="one by one"):
        members = contract_many("mk,nk->mn", [x, x[:2]], [x, x])
    assert_same_with_gradients(torch.cat(members), torch.cat([x, x[:2]]) @ x.T, [x])


@on_each_device
def test_gradients_beside_a_csr_matrix(device: str) -> None:
    x, bias = leaves(device, (4, 2), (3,))
    parts = (torch.tensor(each, device=device) for each in ([0, 3, 3, 5], [3, 0, 3, 1, 2], [1.0, 2, 3, 4, 5]))
    matrix = torch.sparse_csr_tensor(*parts, (3, 4), check_invariants=False)
    dense = torch.tensor([[2.0, 0, 0, 4], [0, 0, 0, 0], [0, 4, 5, 0]], device=device)
    assert_same_with_gradients(contract("mk,kn->mn", matrix, x, alpha=2), 2 * dense @ x, [x])
    assert_same_with_gradients(contract("kn,mk->nm", x, matrix, bias=bias), (dense @ x).T + bias, [x, bias])


@pytest.mark.parametrize("requires_grad", [False, True])
@pytest.mark.parametrize("is_first", [False, True])
def test_a_csr_product_runs_between_two_graphs(is_first: bool, requires_grad: bool) -> None:
    def model(matrix: Any, x: Any) -> Any:
        return (contract("mk,kn->mn", matrix, x * 2) if is_first else contract("kn,mk->mn", x * 2, matrix)) + 1

    dense, x = (x.detach() for x in leaves("cpu", (3, 3), (3, 2)))
    torch.compiler.reset()
    result = torch.compile(model, backend="aot_eager")(dense.to_sparse_csr(), x.requires_grad_(requires_grad))
    assert_close(result, 2 * dense @ x + 1)
    if requires_grad:
        assert_same_with_gradients(result, 2 * dense @ x + 1, [x])


def test_a_refused_csr_product_gets_its_one_cause() -> None:
    (x,), matrix = leaves("cpu", (3, 3)), torch.eye(3).to_sparse_csr()
    with pytest.raises(ValueError, match="cannot be traced, nor run under torch.func or forward mode$"):
        torch.vmap(lambda row: contract("mk,k->m", matrix, row))(x.detach())
    with pytest.raises(ValueError, match="no derivative for a CSR matrix with a gate, a triangle"):
        contract("mk,kn->mn", matrix, x, triangle="lower")
    for dense in (x, x.detach()):
        with pytest.raises(ValueError, match="A is f32, B is f64.*CSR matrix counts as the first"):
            contract("kn,mk->mn", dense.double(), matrix)


def test_a_hermitian_triangle_is_the_same_where_pytorch_tracks_it() -> None:
    def herk(a: Any, c: Any, **keywords: Any) -> Any:
        return contract(
            "mk,nk->mn", a, a, conj_b=True, alpha=1 + 1j, c=c, beta=2j, triangle="L", hermitian=True, **keywords
        )

    a, c = (torch.from_numpy(integers(3, columns, dtype="complex128")) for columns in (2, 3))
    expected = herk(a, c)
    assert not expected.diagonal().imag.any()
    assert_close(torch.vmap(herk)(a[None], c[None])[0], expected)
    torch.compiler.reset()
    compiled = torch.compile(herk, backend="aot_eager", fullgraph=True)
    assert_close([compiled(a, c), compiled(a, c, epilogue="d = acc")], [expected] * 2)
    assert_close(herk(a.requires_grad_(), c.requires_grad_()), expected)
    assert torch.autograd.gradcheck(herk, (a, c), fast_mode=True)


def test_no_gradient_is_dropped_in_silence() -> None:
    (x,), plain = leaves("cpu", (3, 3)), torch.eye(3)
    calls: Any = (
        lambda: contract("ij,jk", plain, plain, epilogue="d = acc * x", tensors={"x": x}),
        lambda: contract("ij,kj", x.half(), pack_weights(plain.char(), 1)),
        lambda: contract("ij,kj", plain.half(), pack_weights(plain.char(), x)),
        lambda: contract("ij,jk", plain.to_sparse_csr().requires_grad_(), plain),
        lambda: trsm(x, plain),
        lambda: trmm(plain, x + 1),
    )
    for call in calls:
        with pytest.raises(ValueError, match="there is no derivative"):
            call()


def test_writing_raises_every_output_s_version() -> None:
    x, outputs = torch.eye(3), [torch.ones(3, 3) for _ in range(3)]
    contract("ij,jk", x, x, epilogue="e = acc; d = e", tensors={"e": outputs[0]})
    contract_many("ij,jk", [x], [x], out=[outputs[1]])
    trmm(x, outputs[2])
    assert [output._version for output in outputs] == [1, 1, 1]


def test_lazy_bits_and_default_types() -> None:
    z = torch.from_numpy(integers(3, 3, dtype="complex128"))
    assert_close(contract_many("ij,jk", [z, z.conj()], [z.mH, z]), [z @ z.mH, z.conj() @ z])
    assert_close(trmm(z.mH, z.clone().conj()), z.mH.tril() @ z.conj())
    assert_close(trmm(z.conj().imag, z.real.clone(), unit=True), (torch.eye(3) - z.imag.tril(-1)) @ z.real)
    q, scales = z.real.char(), torch.full((3, 1), 0.5)
    for scale in (scales, 0.5):
        assert_close(contract("ij,jk", q, q, scale_a=scale), (z.real @ z.real / 2).bfloat16())


@pytest.mark.parametrize("requires_grad", [False, True])
def test_opcheck(requires_grad: bool) -> None:
    importlib.import_module("gemmsmith.torch")
    a, b, bias = (x.requires_grad_(requires_grad) for x in leaves("cpu", (9, 5), (3, 5, 4), (3, 4)))
    arguments = a, b, ends_and_members("cpu")[0], bias
    assert set(torch.library.opcheck(torch.ops.gemmsmith.grouped_mm, arguments).values()) == {"SUCCESS"}


@pytest.mark.parametrize(
    ("device", "backend"), [("cpu", "aot_eager"), pytest.param("cuda", "inductor", marks=needs_gpu)]
)
def test_groups_compile_with_no_graph_break(device: str, backend: str) -> None:
    torch.compiler.reset()
    (a, b), (ends, members) = leaves(device, (9, 5), (3, 5, 4)), ends_and_members(device)
    compiled = torch.compile(lambda a, b, ends: grouped_mm(a, b, ends), fullgraph=True, dynamic=True, backend=backend)
    assert_same_with_gradients(compiled(a, b, ends), torch.einsum("mk,gkn,mg->mn", a, b, members), [a, b])


def test_a_traced_out_keeps_what_is_not_written() -> None:
    from torch.fx.experimental.proxy_tensor import make_fx

    a, b = (x.detach() for x in leaves("cpu", (9, 5), (3, 5, 4)))
    (ends, members), out = ends_and_members("cpu"), torch.full((9, 4), 99.0)
    make_fx(lambda a, b, ends, out: grouped_mm(a, b, ends, out=out), tracing_mode="fake")(a, b, ends, out)(
        a, b, ends, out
    )
    assert_close(out[:7], torch.einsum("mk,gkn,mg->mn", a, b, members)[:7])
    assert (out[7:] == 99).all()


@pytest.mark.parametrize(
    ("device", "backend"), [("cpu", "aot_eager"), pytest.param("cuda", "inductor", marks=needs_gpu)]
)
def test_what_has_no_derivative_compiles_too(device: str, backend: str) -> None:
    x = torch.eye(3, device=device)
    weights = pack_weights(2 * x.char(), 1, axis=0)

    def model(x: Any) -> Any:
        x, kept = contract("ij,kj", (x + 1).half(), weights.mT).float(), torch.empty_like(x)
        x = contract("ij,jk", x, x, epilogue="e = acc; d = e + f", tensors={"e": kept, "f": x})
        x = contract("ijr,r", windows(x, 3, 0, padding=1), kept[0])
        return trmm(kept, x, trans="T")

    torch.compiler.reset()
    assert_close(torch.compile(model, backend=backend, fullgraph=True, dynamic=True)(x), model(x))
    listed = torch.compile(lambda x: contract_many("ij,jk", [x + 1], [x])[0] + 1, backend="aot_eager")
    assert_close(listed(x), x + 2)


@needs_gpu
def test_a_cuda_graph_follows_new_ends_and_values() -> None:
    a, b = (x.detach() for x in leaves("cuda", (9, 5), (3, 5, 4)))
    (ends, members), out = ends_and_members("cuda"), torch.zeros(9, 4, device="cuda")
    later, ends[:] = ends.clone(), 1
    warm, fresh = a.to_sparse_csr(), a.to_sparse_csr()

    def calls(matrix: Any) -> Any:
        grouped_mm(a, b, ends, out=out)
        return contract("mk,kn->mn", matrix, b[0]), contract_many("mk,kn->mn", [a, a[:2]], [b[0], b[1]])

    calls(warm)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        sparse, listed = calls(fresh)
    ends.copy_(later)
    b.neg_()
    out.zero_()
    graph.replay()
    assert_close(out, torch.einsum("mk,gkn,mg->mn", a, b, members))
    assert_close([sparse, *listed], [a @ b[0], a @ b[0], a[:2] @ b[1]])
