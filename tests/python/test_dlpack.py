"""Arrays that only speak DLPack, and JAX's."""

import functools
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gemmsmith import contract, contract_many, einsum, grouped_mm, pack_weights, tensordot, transpose, trsm, windows

A = np.arange(12.0).reshape(3, 4)


class Foreign:
    def __init__(self, array: Any) -> None:
        self._array = array
        self.shape = array.shape

    def __dlpack__(self, **keywords: Any) -> Any:
        return self._array.__dlpack__(**keywords)

    def __dlpack_device__(self) -> Any:
        return self._array.__dlpack_device__()


def test_any_input_may_be_foreign() -> None:
    a, reversed_a = Foreign(A), Foreign(A[::-1, ::2])
    assert_array_equal(einsum("ij,ik", a, reversed_a), A.T @ A[::-1, ::2])
    assert_array_equal(einsum(a, [0, 1], A, [2, 1]), A @ A.T)
    assert_array_equal(tensordot(a, a), (A * A).sum())
    assert_array_equal(transpose(a), A.T)
    fused = contract("ij,ij->ij", A, a, c=a, beta=1, bias=Foreign(A[0]), alpha=Foreign(A[0, 2:3]))
    assert_array_equal(fused, 2 * A * A + A + A[0])


@pytest.mark.usefixtures("_quick_on_the_host")
def test_so_may_those_of_the_further_operations() -> None:
    a, halves = Foreign(A), np.eye(4, dtype=np.float16)
    assert_array_equal(grouped_mm(a, Foreign(A.T[None]), Foreign(np.array([3]))), A @ A.T)
    assert_array_equal(contract_many("ij,kj", [A, a], (a, a))[1], A @ A.T)
    assert_array_equal(contract("ijr,r", windows(Foreign(A), 2, 1), np.ones(2)), A[:, 1:] + A[:, :-1])
    assert_array_equal(contract("ij,ij->ij", A, A, epilogue="d = acc - x", tensors={"x": a}), A * A - A)
    assert_array_equal(contract("ij,kj", pack_weights(Foreign(A.astype(np.uint8)), 2), Foreign(halves)), 2 * A)
    assert_array_equal(trsm(Foreign(2 * np.eye(3)), A.copy()), A / 2)
    with pytest.raises(TypeError, match="b is overwritten"):
        trsm(np.eye(3), a)
    with pytest.raises(TypeError, match="x must be .* may be immutable"):
        contract("ij,ij->ij", A, A, epilogue="x = acc; d = x", tensors={"x": a})


def test_a_foreign_out_is_refused() -> None:
    with pytest.raises(TypeError, match="may be immutable"):
        einsum("ij,ij->ij", A, A, out=Foreign(np.zeros((3, 4))))


def test_beside_a_tensor() -> None:
    torch = pytest.importorskip("torch")
    x = torch.ones(3, 4, dtype=torch.float64, requires_grad=True)
    einsum("ij,ij", x, Foreign(A)).backward()
    assert_array_equal(x.grad, A)
    with pytest.raises(TypeError, match="negative stride"):
        einsum("ij,ij", x, Foreign(A[::-1]))


@pytest.mark.parametrize("name", ["float32", "complex64", "float16", "bfloat16"])
def test_jax_arrays_give_a_jax_array(monkeypatch: pytest.MonkeyPatch, name: str) -> None:
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    if name == "bfloat16":
        pytest.importorskip("torch")  # which views it, as NumPy cannot
    a = jax.numpy.asarray(A % 3, name)
    for subscripts, operands in (
        ("ij,kj", (a, a)),
        ("ij,ij", (a, a.real.astype("int32"))),
        ("ij,kj,kl->li", (a, a, a)),
        (",ij", (2, a)),
        ("ij,,kj", (a, 0.5j, a)),
        ("ii->i", (a[:, :3],)),
        ("ij->ji", (a[:1],)),
    ):
        result = einsum(subscripts, *operands)
        # JAX gives only the type: on a GPU, XLA fails on a real matrix times a complex one.
        expected = jax.eval_shape(functools.partial(jax.numpy.einsum, subscripts), *operands)
        assert isinstance(result, jax.Array)
        assert (result.dtype, result.shape, result.devices()) == (expected.dtype, expected.shape, a.devices())
        values = np.einsum(subscripts, *(np.asarray(x).astype(complex) for x in operands))
        assert_array_equal(np.asarray(result).astype(complex), values)
    assert tensordot(2.0, a, 0).dtype == a.dtype
    with pytest.raises(TypeError, match="Tracer"):
        jax.jit(lambda x: einsum("ij,ij", x, x))(a)
