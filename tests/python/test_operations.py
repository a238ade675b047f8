"""Groups, lists, scales, gates, epilogues, triangles, CSR matrices and windows, beside NumPy."""

import dataclasses
import itertools
from typing import Any

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import gemmsmith
from gemmsmith import Device, Plan, Problem, Tensor, contract, contract_many, grouped_mm, trmm, trsm, windows
from places import Place, integers, spread

pytestmark = pytest.mark.usefixtures("_quick_on_the_host")

ENDS = np.array([2, 2, 7], np.int32)  # of 9
SPANS = [slice(0, 2), slice(2, 2), slice(2, 7)]
GROUP_OF = np.repeat(np.arange(3), [2, 0, 5])


def test_groups_of_rows_leave_the_rest_alone(place: Place) -> None:
    a, b, out = integers(9, 5), integers(3, 4, 5).swapaxes(1, 2), place.put(np.full((9, 4), 99, np.float32))
    expected = np.einsum("mk,mkn->mn", a[:7], b[GROUP_OF])
    assert grouped_mm(place.put(a), place.put(b), place.put(ENDS), out=out) is out
    place.check(out, np.vstack([expected, np.full((2, 4), 99)]))
    place.check(grouped_mm(place.put(a), place.put(b), place.put(ENDS))[:7], expected)


def test_the_other_forms_of_groups(place: Place) -> None:
    stack, a, b, ends = integers(3, 4, 5), integers(4, 9), integers(9, 5), place.put(ENDS.astype(np.int64))
    columns = grouped_mm(place.put(stack), place.put(b.T), ends)
    place.check(columns[:, :7], np.einsum("nmk,nk->mn", stack[GROUP_OF], b[:7]))
    place.check(grouped_mm(place.put(a), place.put(b), ends), np.stack([a[:, span] @ b[span] for span in SPANS]))
    place.check(grouped_mm(place.put(stack), place.put(stack.swapaxes(1, 2))), stack @ stack.swapaxes(1, 2))


def test_groups_with_everything_fused(place: Place) -> None:
    tokens, rows = integers(4, 5, dtype=np.float16), np.array([3, 0, 0, -1, 2, 4, 1, 1, 1], np.int32)
    b, bias = integers(3, 2, 5, 4, dtype=np.float16), integers(3, 4, dtype=np.float16)
    s, t = integers(9, 1, low=1, high=3), integers(3, 1, 1, 4, low=1, high=3)
    put = place.put
    result = grouped_mm(
        put(tokens), put(b), put(ENDS), gather=put(rows), bias=put(bias), scale_a=put(s), scale_b=put(t),
        gate=True, activation="relu", out_dtype="float32",
    )  # fmt: skip
    a = np.vstack([tokens, np.zeros((1, 5))])[rows] * s
    sums = np.einsum("mk,mhkn->hmn", a[:7], (b * t)[GROUP_OF]) + bias[GROUP_OF]
    place.check(result[:7], np.maximum(sums[0], 0) * sums[1])


def test_scales_for_each_group_of_a_sum(place: Place) -> None:
    a, b, scales = integers(4, 9), integers(9, 5), integers(3, 4, 1, low=1)
    result = grouped_mm(place.put(a), place.put(b), place.put(ENDS), scale_a=place.put(scales))
    place.check(result, scales * np.stack([a[:, span] @ b[span] for span in SPANS]))


def test_a_list(place: Place) -> None:
    sizes = [(3, 2, 4, 5), (1, 1, 1, 1), (0, 2, 3, 2), (2, 3, 0, 2), (5, 1, 2, 9)]
    a = [integers(k, m, j, dtype=np.complex128).transpose(1, 2, 0) for m, j, k, _ in sizes]
    b = [integers(k, n, dtype=np.complex128) for _, _, k, n in sizes]
    sums = [np.einsum("mjk,kn->nmj", x.conj(), y) for x, y in zip(a, b, strict=True)]
    a, b = (list(map(place.put, arrays)) for arrays in (a, b))
    first = contract_many("mjk,kn->nmj", a, b, conj_a=True)
    second = contract_many("mjk,kn->nmj", a, b, conj_a=True, c=first, alpha=1j, beta=2)
    returned = contract_many("mjk,kn->nmj", a, b, conj_a=True, c=first, beta=3, out=first)
    for number, expected in enumerate(sums):
        assert returned[number] is first[number]
        place.check(first[number], 4 * expected)
        place.check(second[number], (2 + 1j) * expected)
    assert contract_many("i,i", [], []) == []


def test_a_list_of_empty_sums_needs_no_factors() -> None:
    x, c = Tensor("f32", "mk", (2, 0), (1, 1)), Tensor("f32", "mn", (2, 2), (2, 1))
    member = (x, dataclasses.replace(x, labels="nk"), c, c)
    d = np.ones((2, 2), np.float32)
    pointers = np.array([d.ctypes.data], np.uint64)
    plan = Plan(Device(), Problem(*member, members=(member,)))
    plan.execute(1, 0, 0, 3, pointers.ctypes.data, pointers.ctypes.data)
    assert (d == 3).all()


@pytest.mark.parametrize("jit", ["wait", "0"])
def test_a_problem_that_no_solution_runs_gets_the_cause(jit: str) -> None:
    long, scalar = Tensor("f32", "k", (1 << 31,), (1,)), Tensor("f32", "", (), ())
    dot = (long, long, scalar, scalar)
    with pytest.raises(ValueError, match=r"no solution can run this problem: .*above 2\^30"):
        Plan(Device(), Problem(*dot, members=(dot,)), jit=jit)
    a, b, d = Tensor("f32", "mk", (2, 2), (2, 1)), *(Tensor("f32", x, (2, 1 << 31), (1, 2)) for x in ("kn", "mn"))
    with pytest.raises(ValueError, match=r"no solution can run this problem: .*too large"):
        Plan(Device(), Problem(a, b, d, d, triangular=gemmsmith.Triangular("lower")), jit=jit)


def test_a_repeated_call_plans_nothing(monkeypatch: pytest.MonkeyPatch) -> None:
    def calls(x: Any) -> Any:
        ragged = grouped_mm(x[:, :5].copy(), integers(3, 4, 5).swapaxes(1, 2), ENDS)[:7]
        return ragged.sum() + contract_many("mk,nk->mn", [x, x[:2]], [x, x])[1].sum()

    first = calls(integers(9, 6))
    monkeypatch.setattr(Plan, "__init__", lambda *_, **__: pytest.fail("it planned again"))
    assert calls(np.zeros((9, 6), np.float32)) == 0
    assert calls(integers(9, 6)) == first != 0


def test_scales_of_rows_and_blocks_with_int8(place: Place) -> None:
    a, b = integers(5, 70, dtype=np.int8), integers(70, 6, dtype=np.int8)
    s, t = integers(3, 5, low=1).T / 2, integers(1, 2, low=1)
    result = contract(
        "mk,kn->mn",
        place.put(a),
        place.put(b),
        scale_a=place.put(s),
        scale_b=place.put(t),
        alpha=0.5,
        out_dtype="float32",
    )
    place.check(result, 0.5 * (a * spread(s, a.shape)) @ (b * spread(t, b.shape)))


def test_a_gate(place: Place) -> None:
    x, w, bias = integers(3, 5), integers(2, 4, 5), integers(2, 1, 4)
    sums = np.einsum("mk,gnk->gmn", x, w) + bias
    result = contract("mk,gnk->mn", place.put(x), place.put(w), gate="g", activation="silu", bias=place.put(bias))
    np.testing.assert_allclose(place.get(result), sums[0] / (1 + np.exp(-sums[0])) * sums[1], rtol=1e-5, atol=1e-5)


def test_an_epilogue_writes_further_outputs(place: Place) -> None:
    x, w, bias, skip = integers(3, 5), integers(4, 5), integers(4), integers(3, 4)
    wide, out = place.put(np.full((3, 8), 99, np.float16)), place.put(skip)
    tensors = {"bias": place.put(bias), "skip": out, "pre": wide[:, ::2]}
    contract(
        "mk,nk->mn", place.put(x), place.put(w), out=out, tensors=tensors,
        epilogue="pre = acc + bias\n d = where(pre == 0, 7, relu(pre)) + skip",
    )  # fmt: skip
    pre = x @ w.T + bias
    place.check(out, np.where(pre == 0, 7, np.maximum(pre, 0)) + skip)
    place.check(wide, np.stack([pre, np.full((3, 4), 99)], 2).reshape(3, 8))


def test_a_triangular_result(place: Place) -> None:
    a = integers(4, 3, dtype=np.float64)
    x, out = place.put(a), place.put(np.full((4, 4), 99.0))
    place.check(contract("mk,nk->mn", x, x, triangle="upper"), np.triu(a @ a.T))
    contract("mk,nk->mn", x, x, triangle="lower", out=out)
    place.check(out, np.where(np.tri(4), a @ a.T, 99))


def test_a_hermitian_triangle_has_a_real_diagonal(place: Place) -> None:
    a, c = integers(4, 3, dtype=np.complex128), integers(4, 4, dtype=np.complex128)
    x, out = place.put(a), place.put(c)
    contract("mk,nk->mn", x, x, conj_b=True, c=out, beta=2, out=out, triangle="lower", hermitian=True)
    full = a @ a.conj().T + 2 * c
    place.check(out, np.where(np.eye(4), full.real, np.where(np.tri(4), full, c)))


@pytest.mark.parametrize(("uplo", "half"), [("L", np.tril), ("lower", np.tril), ("U", np.triu), ("upper", np.triu)])
def test_each_spelling_of_a_triangle(uplo: str, half: Any) -> None:
    a = integers(3, 3, low=1)
    assert (contract("mk,kn->mn", a, a, triangle=uplo) == half(a @ a)).all()
    assert (trmm(a, a.copy(), uplo=uplo) == half(a) @ a).all()


@pytest.mark.parametrize(("side", "uplo", "trans"), list(itertools.product("LR", "LU", "NTC")))
def test_trmm_and_trsm_undo_each_other(place: Place, side: str, uplo: str, trans: str) -> None:
    a, b = integers(2, 1, 3, 3, dtype=np.complex128), integers(2, 2, 4, 3, dtype=np.complex128)
    b = b.swapaxes(2, 3) if side == "L" else b
    a[..., range(3), range(3)] = 2j
    unit = trans == "T"
    is_read = (np.tri(3, k=-unit) if uplo == "L" else np.tri(3, k=-unit).T) == 1
    full = np.where(is_read, a, unit * np.eye(3))
    op = full if trans == "N" else full.swapaxes(2, 3) if trans == "T" else full.swapaxes(2, 3).conj()
    x, triangle = place.put(b), place.put(np.where(is_read, a, np.nan))
    assert trmm(triangle, x, side=side, uplo=uplo, trans=trans, unit=unit, alpha=2) is x
    place.check(x, 2 * (op @ b if side == "L" else b @ op))
    assert trsm(triangle, x, side=side, uplo=uplo, trans=trans, unit=unit, alpha=0.5) is x
    np.testing.assert_allclose(place.get(x), b, atol=1e-12)


@pytest.mark.filterwarnings("ignore:Sparse CSR tensor support")
@pytest.mark.parametrize("name", ["numpy", "torch", "torch-cuda", "cupy"])
def test_a_csr_matrix_on_either_side(name: str) -> None:
    place = Place(name)
    starts, columns = np.array([0, 3, 3, 5], np.int32), np.array([3, 0, 3, 1, 2], np.int32)
    values, dense, x = integers(5, low=1), np.zeros((3, 4), np.float32), integers(4, 2)
    np.add.at(dense, (np.array([0, 0, 0, 2, 2]), columns), values)
    matrix, out = place.csr(starts, columns, values, (3, 4)), place.put(np.ones((3, 4), np.float32))
    contract("mk,kn->mn", matrix, place.put(x), out=out[:, :2], c=out[:, :2], beta=2)
    place.check(out, np.hstack([dense @ x + 2, np.ones((3, 2))]))
    place.check(contract("kn,mk", place.put(x), matrix), dense @ x)

    for wrong, message in (
        ((starts, np.array([3, 0, 3, 4, 2], np.int32)), "column index 4 in row 2 of a, at position 3, is out of range"),
        ((np.array([0, 3, 2, 5], np.int32), columns), "row 1 of a runs from 3 to 2"),
        ((np.array([0, 3, 3, 6], np.int32), columns), "row 2 of a runs from 3 to 6"),
    ):
        with pytest.raises(ValueError, match=message):
            contract("mk,kn->mn", place.csr(*wrong, values, (3, 4)), place.put(x))
    with pytest.raises(ValueError, match="its second index, and that alone, must be summed"):
        contract("km,kn->mn", matrix, place.put(dense))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gemmsmith._sparse.Csr, "_check_indices", lambda *_: pytest.fail("it checked again"))
        place.check(contract("kn,mk", place.put(x), matrix), dense @ x)


def test_padded_windows(place: Place) -> None:
    x, w = integers(2, 5, 6, 3), integers(4, 3, 2, 3)
    view = windows(place.put(x), (3, 2), (1, -2), stride=(2, 1), padding=(1, (2, 0)), dilation=(1, 2))
    padded = np.pad(x, ((0, 0), (1, 1), (2, 0), (0, 0)))
    expected = sliding_window_view(sliding_window_view(padded, 3, 1), 3, 2)[:, ::2, ..., ::2]
    assert view.shape == expected.shape
    place.check(contract("bhwcrs,orsc->bhwo", view, place.put(w)), np.einsum("bhwcrs,orsc->bhwo", expected, w))
    place.check(contract("r,ir", place.put(np.ones(3)), windows(place.put(np.ones(1)), 3, 0, padding=2)), np.ones(3))


def test_doubles_may_be_split(place: Place) -> None:
    a = integers(3, 4, dtype=np.complex128)
    place.check(contract("mk,nk->mn", place.put(a), place.put(a), compute="split"), a @ a.T)


def test_further_operands_by_their_addresses() -> None:
    a, b, d, twice = integers(9, 5), integers(3, 5, 4), np.zeros((9, 4), np.float32), np.zeros((9, 4), np.float32)
    result = Tensor("f32", "mn", (9, 4), (4, 1))
    problem = Problem(
        Tensor("f32", "mk", (9, 5), (5, 1)), Tensor("f32", "gkn", (3, 5, 4), (20, 4, 1)), result, result, ragged="m",
        operands={"group_ends": Tensor("i32", "g", (3,), (1,))}, epilogue="d = acc; e = 2 * acc", tensors={"e": result},
    )  # fmt: skip
    plan = Plan(Device(), problem, alignment_bytes=[4] * 7)
    arguments = (1, a.ctypes.data, b.ctypes.data, 0, 0, d.ctypes.data)
    with pytest.raises(ValueError, match="2 further operands, but 0 are given"):
        plan.execute(*arguments)
    plan.execute(*arguments, operands=(ENDS.ctypes.data, twice.ctypes.data))
    assert (d[:7] == np.einsum("mk,mkn->mn", a[:7], b[GROUP_OF])).all()
    assert (twice == 2 * d).all()


A: Any = np.ones((3, 3), np.float32)
NO: Any = "N"  # as the BLAS spells it
STACK, OUT = np.stack([A] * 3), A.copy()


def product(**keywords: Any) -> Any:
    return contract("mk,kn->mn", A, A, out=OUT, **keywords)


def planned(**keywords: Any) -> Plan:
    a, b, d = (Tensor("f32", labels, (3, 3), (3, 1)) for labels in ("mk", "kn", "mn"))
    return Plan(Device(), Problem(a, b, d, d, **keywords))


@pytest.mark.parametrize(
    ("call", "exception", "message"),
    [
        (lambda: grouped_mm(A, STACK), ValueError, "offs is needed"),
        (lambda: grouped_mm(A, STACK[:1], ENDS), ValueError, "b has 1 groups, but offs has 3"),
        (lambda: grouped_mm(A[:, :1], STACK, ENDS), ValueError, "a has 1 columns, but b has 3 rows"),
        (lambda: grouped_mm(A, STACK, A[0]), TypeError, "offs must be int32 or int64"),
        (lambda: grouped_mm(A, STACK, [1, 2, 3]), TypeError, "offs must be a PyTorch, CuPy or NumPy array"),
        (lambda: grouped_mm(A, STACK[:2], ENDS[:2], bias=A), ValueError, "a row for each of the 2 groups"),
        (lambda: contract_many("ij,jk", [A], [A, A]), ValueError, "a has 1 members, but b has 2"),
        (lambda: contract_many("ij,jk", [A, A], [A, A[:2]]), ValueError, "in member 1, index 'j' has two extents"),
        (lambda: contract_many("ij,jk", [A, A[0]], [A, A]), ValueError, "in member 1, a is float32 with 1 dim"),
        (lambda: contract_many("ij,jk", [A, A], [A, A], out=[OUT, OUT]), ValueError, r"out\[0\] shares .* out\[1\]"),
        (lambda: contract_many("ij,jk", [A], [OUT], out=[OUT]), ValueError, r"out\[0\] shares an element with b\[0\]"),
        (lambda: contract_many("ij,jk", A, A), TypeError, "a must be a list"),
        (lambda: product(scale_a=A[0]), ValueError, "its operand's 2 dimensions"),
        (lambda: product(scale_a=np.ones((4, 1), np.float32)), ValueError, "no block of a power of two cuts 3"),
        (lambda: product(scale_b=np.ones((3, 1))), TypeError, "scale_b must be float32"),
        (lambda: product(gate="k"), ValueError, "an index of extent 2"),
        (lambda: product(triangle="left"), ValueError, "triangle must be"),
        (lambda: product(hermitian=True), ValueError, "hermitian needs triangle"),
        (lambda: product(triangle="L", hermitian="N"), TypeError, "hermitian must be True or False, not 'N'"),
        (lambda: trsm(A, OUT, unit=NO), TypeError, "unit must be True or False"),
        (lambda: trmm(A, OUT, unit=NO), TypeError, "unit must be True or False"),
        (lambda: grouped_mm(STACK, STACK, conj_a=NO), TypeError, "conj_a must be True or False"),
        (lambda: contract_many("ij,jk", [A], [A], conj_b=NO), TypeError, "conj_b must be True or False"),
        (lambda: planned(triangle=("L", "m", "n", "N")), TypeError, "hermitian must be True or False"),
        (lambda: planned(triangular=("L", "N", False)), TypeError, "unit must be True or False"),
        (lambda: planned(triangular=("L", False, "N")), TypeError, "solve must be True or False"),
        (lambda: planned(device_pointers="N"), TypeError, "device_pointers must be True or False"),
        (lambda: product(epilogue="d = acc +"), ValueError, "column"),
        (lambda: product(epilogue="d = acc\0"), ValueError, "null character"),
        (lambda: product(epilogue="p = acc; d = p", tensors={"p": A[0]}), ValueError, "needs the result's shape"),
        (
            lambda: product(epilogue="p = acc; d = p", tensors={"p": np.broadcast_to(A, (3, 3))}),
            ValueError,
            "read-only",
        ),
        (lambda: product(tensors={"p": A}), ValueError, "there is none"),
        (lambda: trsm(A[:2], OUT), ValueError, "must be square"),
        (lambda: trsm(A[:1, :1], OUT), ValueError, "b needs 1 rows"),
        (lambda: trmm(STACK, OUT), ValueError, "does not broadcast"),
        (lambda: trsm(A, OUT, side="X"), ValueError, "side must be 'L' or 'R'"),
        (lambda: windows(A, 4, 0), ValueError, "spans 4 elements of axis 0"),
        (lambda: windows(A, 2, (0, -2)), ValueError, "distinct axes"),
        (lambda: windows(A, 3, 1, padding=(2, 0)), ValueError, r"give \[\(2, 0\)\]$"),
        (lambda: windows(A, 3, 1, padding="same"), TypeError, "padding must be an integer, not 'same'"),
        (lambda: windows(A, 2, 0, stride=0), ValueError, "stride must be at least 1"),
        (lambda: contract("ijr,rj->i", windows(A, 1, 0), A), ValueError, "'r' has two extents"),
    ],
)
def test_refusals(call: Any, exception: type[Exception], message: str) -> None:
    with pytest.raises(exception, match=message):
        call()
    assert (OUT == 1).all()
