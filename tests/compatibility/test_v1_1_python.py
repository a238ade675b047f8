"""Every name and keyword that version 1.1 added to the Python package, but for PyTorch's, and its stored weights."""

import io
import json
import pickle
from typing import Any

import numpy as np
import pytest
from release import V1_1

import gemmsmith
from gemmsmith import Device, PackedWeights, Plan, Problem, Tensor, Triangle, Triangular, Window

A: Any = np.array([[1, 2], [3, 4]], np.float32)
B: Any = np.array([[5, 6], [7, 8]], np.float32)
C: Any = np.ones((2, 2), np.float32)
PAIR: Any = np.stack([B, -A])  # for two groups, or the halves of a gate
LINE: Any = np.arange(1, 8, dtype=np.float32)
STORED = json.loads((V1_1 / "weights.json").read_text())


def test_einsum() -> None:
    out = np.empty_like(C)
    assert gemmsmith.einsum("mk,kn->mn", A, B, out=out, optimize="auto", jit="background") is out
    assert (out == A @ B).all()
    assert (gemmsmith.einsum(A, [0, 1], B, [1, 2], [0, 2]) == A @ B).all()
    for optimize in (False, ["einsum_path", (1, 2), (0, 1)]):
        assert (gemmsmith.einsum("...k,kl,ln", A, B, A, optimize=optimize) == A @ B @ A).all()
    assert gemmsmith.einsum("ii", A) == 5
    assert gemmsmith.tensordot(A, B) == (A * B).sum()
    assert (gemmsmith.tensordot(a=A, b=B, axes=([1], [0]), jit="wait") == A @ B).all()
    assert (gemmsmith.transpose(A) == A.T).all()
    assert (gemmsmith.transpose(a=PAIR, axes=(1, 0, 2)) == PAIR.swapaxes(0, 1)).all()


def test_the_backend_of_opt_einsum() -> None:
    opt_einsum = pytest.importorskip("opt_einsum")
    assert (opt_einsum.contract("mk,kn->mn", A, B, backend="gemmsmith") == A @ B).all()


@pytest.mark.parametrize("jit", ["wait", 1, "background", "0", 0, "builtin"])
def test_modes_of_compiling(jit: Any) -> None:
    assert (gemmsmith.contract("mk,kn->mn", A, B, jit=jit) == A @ B).all()


def test_contract() -> None:
    gated = gemmsmith.contract("mk,gkn->mn", A, PAIR, gate="g", activation="relu")
    assert (gated == (A @ B) * (A @ -A)).all()
    assert (gemmsmith.contract("mk,kn->mn", A, B, triangle="lower") == np.tril(A @ B)).all()
    assert (gemmsmith.contract("mk,kn->mn", A, B, triangle="upper") == np.triu(A @ B)).all()
    assert (gemmsmith.contract("mk,kn->mn", A, B, triangle="U", hermitian=True) == np.triu(A @ B)).all()
    rows, terms = A[:, :1], B[:, :1]
    assert (gemmsmith.contract("mk,kn->mn", A, B, scale_a=rows, scale_b=terms) == (A * rows) @ (B * terms)).all()

    pre = np.empty_like(C)
    d = gemmsmith.contract("mk,kn->mn", A, B, epilogue="pre = acc + u; d = -pre", tensors={"u": B[0], "pre": pre})
    assert (pre == A @ B + B[0]).all()
    assert (d == -pre).all()


def test_grouped_mm() -> None:
    out, ends, order = np.empty_like(C), np.array([1, 2], np.int32), np.array([1, 0], np.int64)
    returned = gemmsmith.grouped_mm(
        a=A, b=PAIR, offs=ends, out=out, gather=order, c=C, alpha=1, beta=2, conj_a=False, conj_b=False, compute=None,
        out_dtype="float32", bias=A, activation="relu", scale_a=2, scale_b=3, scale_c=5, scale_d=7, gate=False,
        jit="wait",
    )  # fmt: skip
    assert returned is out
    assert (out == 7 * np.maximum(6 * np.stack([A[1] @ B, A[0] @ -A]) + 10 + A, 0)).all()

    gated = gemmsmith.grouped_mm(
        A, PAIR[None], ends[1:], gate=True, epilogue="d = acc[0] - u * acc[1]", tensors={"u": B}
    )
    assert (gated == A @ B + B * (A @ A)).all()
    assert (gemmsmith.grouped_mm(PAIR, PAIR) == PAIR @ PAIR).all()


def test_contract_many() -> None:
    out = [np.empty_like(C), np.empty_like(C[:1])]
    results = gemmsmith.contract_many(
        subscripts="mk,kn->mn", a=[A, B[:1]], b=[B, -A], out=out, c=[C, C[:1]], alpha=2, beta=3, conj_a=False,
        conj_b=False, compute=None, out_dtype="float32", activation="relu", jit="wait",
    )  # fmt: skip
    assert [each.tolist() for each in results] == [each.tolist() for each in out] == [[[41, 47], [89, 103]], [[0, 0]]]


def test_triangular_matrices() -> None:
    b = B.copy()
    assert gemmsmith.trmm(A, b) is b
    assert (b == np.tril(A) @ B).all()
    assert (gemmsmith.trsm(A, b) == B).all()
    keywords: Any = {"side": "R", "uplo": "U", "trans": "T", "unit": True, "alpha": 2, "jit": "wait"}
    assert (gemmsmith.trmm(a=A, b=b, **keywords) == 2 * B @ [[1, 0], [2, 1]]).all()
    assert (gemmsmith.trsm(a=A, b=b, **keywords) == 4 * B).all()


def test_a_csr_matrix() -> None:
    sparse = pytest.importorskip("scipy.sparse")
    assert (gemmsmith.contract("mk,kn->mn", sparse.csr_matrix(np.tril(A)), B) == np.tril(A) @ B).all()


def test_windows() -> None:
    view = gemmsmith.windows(x=LINE, shape=(2,), axes=(0,), stride=2, padding=[(1, 2)], dilation=3)
    assert gemmsmith.contract("pt,t->p", view, A[0]).tolist() == [6, 12, 18, 6]
    assert gemmsmith.contract("pt,t->p", gemmsmith.windows(LINE[:3], 2, 0), A[0]).tolist() == [5, 8]


def state_of(stored: dict[str, Any]) -> dict[str, Any]:
    data = np.array([list(bytes.fromhex(row)) for row in stored["data"]], np.uint8)
    return stored | {"data": data} | {key: np.float32(stored[key]) for key in ("scales", "zeros") if key in stored}


@pytest.mark.parametrize("stored", STORED, ids=lambda stored: stored["state"]["type"])
def test_stored_weights_mean_the_same(stored: dict[str, Any]) -> None:
    weights = PackedWeights.from_state(state_of(stored["state"]))
    identity = np.eye(weights.shape[stored["state"]["axis"]], dtype=np.float16)
    rows = weights if stored["state"]["axis"] == 1 else weights.mT
    assert gemmsmith.contract("nk,mk->nm", rows, identity).tolist() == stored["rows"]


@pytest.mark.parametrize("stored", [each for each in STORED if "given" in each], ids=lambda each: each["state"]["type"])
def test_weights_are_packed_the_same(stored: dict[str, Any]) -> None:
    given = stored["given"]
    q, scales, zeros = np.array(given["q"], given["dtype"]), np.array(given["scales"]), given["zeros"]
    state = gemmsmith.pack_weights(q=q, scales=scales, zeros=zeros, **given["keywords"]).state()
    for key, value in state_of(stored["state"]).items():
        assert np.array_equal(state[key], value), key


def test_a_pickle_of_weights_has_only_public_names() -> None:
    names = set()

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            names.add((module, name))
            return super().find_class(module, name)

    weights = gemmsmith.pack_weights(A.astype(np.int8), 2)
    loaded = Unpickler(io.BytesIO(pickle.dumps(weights))).load()
    assert {each for each in names if each[0].startswith("gemmsmith")} == {("gemmsmith", "PackedWeights")}
    assert (gemmsmith.contract("mk,nk->mn", B.astype(np.float16), loaded) == 2 * B @ A.T).all()


def tensor(labels: str, kind: str = "f32") -> Tensor:
    """Row-major, and every extent is 2."""
    return Tensor(kind, labels, (2,) * len(labels), (4, 2, 1)[3 - len(labels) :])


MK, KN, MN = map(tensor, ("mk", "kn", "mn"))


def result(problem: Problem, a: Any, b: Any, *operands: Any, solution: str = "plain") -> Any:
    d = np.zeros(problem.d.extents, np.float32)
    plan = Plan(Device(), problem, solution=solution, jit="wait", default_jit="0")
    further = [each.ctypes.data for each in operands]
    plan.execute(1, a.ctypes.data, b.ctypes.data, 0, 0, d.ctypes.data, workspace_bytes=0, operands=further)
    return d


def test_plans_with_further_operands() -> None:
    ends, order = np.array([1, 2], np.int32), np.array([1, 0], np.int64)
    operands = {"group_ends": tensor("g", "i32"), "indices_a": tensor("m", "i64"), "scales_b": tensor("n")}
    problem = Problem(MK, tensor("gkn"), MN, MN, operands=operands, ragged="m")
    assert (result(problem, A, PAIR, ends, order, B) == np.stack([A[1] @ B, A[0] @ -A]) * B[0]).all()

    operands = {"indices_b": tensor("n", "i64"), "scales_a": tensor("k")}
    problem = Problem(MK, KN, MN, MN, operands=operands, epilogue="d = acc + u", tensors={"u": MN})
    assert (result(problem, A, B, order, B, A) == (A * B[0]) @ B[:, order] + A).all()

    operands = {"row_offsets": Tensor("i64", "m", (3,), (1,)), "column_indices": tensor("k", "i64")}
    problem = Problem(MK, KN, MN, MN, operands=operands)
    assert (result(problem, A, B, np.arange(3, dtype=np.int64), order) == [[0, 1], [2, 0]] @ B).all()


@pytest.mark.parametrize("stored", STORED, ids=lambda stored: stored["state"]["type"])
def test_plans_with_packed_weights(stored: dict[str, Any]) -> None:
    """The first two terms of two rows, less a zero, against the identity."""
    data, identity = state_of(stored["state"])["data"], np.eye(2, dtype=np.float16)
    packed = Tensor(stored["state"]["type"], "mk", (2, 2), (data.shape[1], 1))
    as_a = Problem(packed, tensor("kn", "f16"), MN, MN, operands={"zeros_a": tensor("m")})
    as_b = Problem(tensor("kn", "f16"), packed, MN, MN, operands={"zeros_b": tensor("m")})
    assert (result(as_a, data, identity, A) + A[:1].T).tolist() == stored["corner"]
    assert (result(as_b, identity, data, A) + A[:1].T).tolist() == stored["corner"]


def test_plans_with_a_structure() -> None:
    assert (result(Problem(MK, tensor("gkn"), MN, MN, gate="g"), A, PAIR) == (A @ B) * (A @ -A)).all()

    triangle = Triangle(uplo="upper", row="m", column="n", hermitian=False)
    assert triangle == Triangle("upper", "m", "n", False) == Triangle("upper", "m", "n")
    assert (result(Problem(MK, KN, MN, MN, triangle=triangle), A, B) == np.triu(A @ B)).all()

    triangular = Triangular(uplo="lower", unit=True, solve=False)
    assert triangular == Triangular("lower", True, False)
    assert Triangular("lower") == Triangular("lower", False, False)
    assert (result(Problem(MK, KN, MN, MN, triangular=triangular), A, B, solution="") == [[1, 0], [3, 1]] @ B).all()

    window = Window(operand="b", position="p", positions=4, tap="t", taps=2, stride=2, padding=1, dilation=3)
    assert window == Window("b", "p", 4, "t", 2, 2, 1, 3)
    assert Window("a", "p", 4, "t", 2) == Window("a", "p", 4, "t", 2, 1, 0, 1)
    line, d = (Tensor("f32", "p", (extent,), (1,)) for extent in (7, 4))
    assert result(Problem(tensor("t"), line, d, d, windows=(window,)), A, LINE).tolist() == [6, 12, 18, 6]


def test_a_plan_for_a_list_and_its_pickle() -> None:
    problem = Problem(MK, KN, MN, MN, members=((MK, KN, MN, MN),), device_pointers=True)
    plan = pickle.loads(pickle.dumps(Plan(Device(), problem, solution="builtin")))
    d = np.empty_like(C)
    pointers = np.array([each.ctypes.data for each in (A, B, d)], np.uint64)
    plan.execute(1, pointers.ctypes.data, pointers[1:].ctypes.data, 0, 0, pointers[2:].ctypes.data)
    assert (d == A @ B).all()
