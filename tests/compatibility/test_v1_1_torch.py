"""What version 1.1 gives to PyTorch, and the operators that an exported program names."""

import importlib

import pytest
from release import V1_1

import gemmsmith

torch = pytest.importorskip("torch")
importlib.import_module("gemmsmith.torch")

A = torch.tensor([[1.0, 2], [3, 4]])
B = torch.tensor([[5.0, 6], [7, 8]])


def test_enabled() -> None:
    a = A.clone().requires_grad_()
    with gemmsmith.torch.enabled():
        product = torch.einsum("mk,kn->mn", a, B)
    assert type(product.grad_fn) is type(gemmsmith.einsum("mk,kn->mn", a, B).grad_fn)
    assert torch.equal(product, A @ B)
    product.backward(A)
    assert torch.equal(a.grad, A @ B.T)


@pytest.mark.parametrize("line", (V1_1 / "operators.txt").read_text().splitlines(), ids=lambda line: line.split("(")[0])
def test_an_operator_only_gains_arguments_with_defaults(line: str) -> None:
    stored = torch._C.parse_schema(line)
    today = getattr(torch.ops.gemmsmith, stored.name.removeprefix("gemmsmith::")).default._schema
    assert today.is_backward_compatible_with(stored)


def test_the_operators_compute_the_same() -> None:
    assert torch.equal(torch.ops.gemmsmith.contract("mk,kn->mn", A, B), A @ B)
    ends = torch.tensor([1, 2], dtype=torch.int32)
    grouped = torch.ops.gemmsmith.grouped_mm(a=A, b=torch.stack([B, A]), offs=ends, bias=None, out_dtype=torch.float32)
    assert torch.equal(grouped, torch.stack([A[0] @ B, A[1] @ A]))
