"""`contract` on NumPy arrays, against numpy.einsum."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_allclose, assert_array_equal

import gemmsmith
from gemmsmith import contract


def small_integers(rng: np.random.Generator, shape: Any, dtype: Any) -> Any:
    """Sums of these are exact in every type, so results compare bit for bit."""
    values = rng.integers(-2, 3, shape) + 1j * rng.integers(-2, 3, shape)
    return np.asarray(values if np.issubdtype(dtype, np.complexfloating) else values.real).astype(dtype)


def random_input(rng: np.random.Generator, shape: list[int], dtype: Any) -> Any:
    """Strides of any sign, zero and overlapping ones among them."""
    strides = rng.integers(-9, 10, len(shape))
    reach = int(np.abs(strides) @ np.array(shape, int))
    memory = small_integers(rng, 2 * reach + 1, dtype)
    return as_strided(memory[reach:], shape, [int(stride) * memory.itemsize for stride in strides])


def random_output(rng: np.random.Generator, shape: list[int], dtype: Any) -> tuple[Any, Any]:
    """A permuted, padded and partly reversed view, and the array around it."""
    order = rng.permutation(len(shape))
    steps = [int(step) for step in rng.choice([1, 1, 2, -1], len(shape))]
    around = np.full([shape[axis] * abs(steps[axis]) + 1 for axis in order], 99, dtype)
    view: Any = around.transpose(np.argsort(order))
    view = view[(..., *(slice(None, None, step) for step in steps))]
    return view[(..., *(slice(extent) for extent in shape))], around


@pytest.mark.parametrize("seed", range(60))
def test_random_strided_views(seed: int) -> None:
    rng = np.random.default_rng(seed)
    dtype: Any = (np.float32, np.float64, np.complex64, np.complex128, np.float16, np.int8)[seed % 6]
    out_dtype = np.int32 if dtype == np.int8 else dtype
    extents = {label: int(rng.choice([0, 1, 2, 3, 4], p=[0.02, 0.18, 0.3, 0.3, 0.2])) for label in "abcde"}
    a_labels, b_labels = ("".join(rng.choice(list(extents), rng.integers(0, 4))) for _ in "ab")
    d_labels = "".join(label for label in rng.permutation(sorted(set(a_labels + b_labels))) if rng.random() < 0.6)
    a, b = (random_input(rng, [extents[label] for label in labels], dtype) for labels in (a_labels, b_labels))
    shape = [extents[label] for label in d_labels]
    c = random_input(rng, shape, out_dtype)
    out, around = random_output(rng, shape, out_dtype)
    alpha, beta = small_integers(rng, 2, dtype).tolist()
    conj_a, conj_b = rng.integers(0, 2, 2).astype(bool).tolist()
    subscripts = f"{a_labels},{b_labels}->{d_labels}"

    result = contract(subscripts, a, b, out=out, c=c, alpha=alpha, beta=beta, conj_a=conj_a, conj_b=conj_b)

    assert result is out
    product = np.einsum(subscripts, a.conj() if conj_a else a, b.conj() if conj_b else b, dtype=np.complex128)
    assert_array_equal(out, alpha * product + beta * c)
    out[...] = 99
    assert (around == 99).all()


@pytest.mark.parametrize(
    ("subscripts", "a_shape", "b_shape"),
    [
        ("ik,kj", (3, 4), (4, 5)),
        ("jk,kI", (3, 4), (4, 5)),
        (" m k , k n -> n m ", (3, 4), (4, 5)),
        ("...ik,...kj->...ij", (2, 1, 3, 4), (6, 4, 5)),
        ("bmk,bkn->bmn", (6, 3, 4), (1, 4, 5)),
        ("mk,kn->mn", (3, 1), (4, 5)),
        ("bi,bi->bi", (1, 3), (0, 1)),
        ("i...,i...", (3, 2), (3, 2)),
        ("k,k->", (7,), (7,)),
        (",->", (), ()),
    ],
)
def test_notation(subscripts: str, a_shape: tuple[int, ...], b_shape: tuple[int, ...]) -> None:
    rng = np.random.default_rng(1)
    a, b = small_integers(rng, a_shape, np.float32), small_integers(rng, b_shape, np.float32)
    result = contract(subscripts, a, b)
    assert result.flags.c_contiguous
    assert_array_equal(result, np.einsum(subscripts, a, b), strict=True)


def test_any_letter_and_an_index_in_the_output_alone() -> None:
    a = np.arange(3.0)
    out = contract("é,é->λé", a, a, out=np.empty((2, 3)))
    assert_array_equal(out, [a * a, a * a])


def test_result_types() -> None:
    bytes_, halves = np.full(300, 127, np.int8), np.full(3, 300, np.float16)
    assert_array_equal(contract("k,k->", bytes_, bytes_), np.int32(300 * 127**2), strict=True)
    for f32 in (np.float32, np.dtype("float32"), "f32", "float32"):
        assert_array_equal(contract("k,k->", halves, halves, out_dtype=f32), np.float32(270000), strict=True)


def test_what_a_zero_scalar_multiplies_is_not_read() -> None:
    ones, nans = np.ones(4), np.full(4, np.nan)
    assert_array_equal(contract("i,i->i", ones, ones, c=nans), ones)
    assert_array_equal(contract("i,i->i", nans, nans, c=ones, alpha=0, beta=2), 2 * ones)


def test_trailing_update_within_one_matrix() -> None:
    matrix = small_integers(np.random.default_rng(2), (9, 9), np.float64)
    expected = matrix.copy()
    expected[3:, 3:] -= matrix[3:, :3] @ matrix[:3, 3:]
    contract("mk,kn->mn", matrix[3:, :3], matrix[:3, 3:], out=matrix[3:, 3:], c=matrix[3:, 3:], alpha=-1, beta=1)
    assert_array_equal(matrix, expected)


def test_one_layout_at_several_alignments() -> None:
    memory = small_integers(np.random.default_rng(3), 80, np.float32)
    for shift in (0, 1, 2, 4, 0):  # the two views share a mirror, so b keeps its shift on the device
        a, b = memory[:64].reshape(8, 8), memory[shift : shift + 64].reshape(8, 8)
        assert_array_equal(contract("mk,nk->mn", a, b), a @ b.T)


@pytest.mark.parametrize("bias_shape", [(), (5,), (4, 1), (2, 1, 5)])
def test_a_bias_broadcasts(bias_shape: tuple[int, ...]) -> None:
    rng = np.random.default_rng(4)
    a, b, bias = (small_integers(rng, shape, np.float32) for shape in ((2, 4, 3), (3, 5), bias_shape))
    assert_array_equal(contract("bmk,kn->bmn", a, b, bias=bias, activation="relu"), np.maximum(a @ b + bias, 0))


def test_smooth_activations() -> None:
    x, ones = np.linspace(-9, 9, 50), np.ones(50)
    gelu = x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    assert_allclose(contract("i,i->i", x, ones, activation="gelu"), gelu, rtol=0, atol=1e-14)
    assert_allclose(contract("i,i->i", x, ones, activation="silu"), x / (1 + np.exp(-x)), rtol=1e-14)


def test_scales_and_scalars_that_are_arrays() -> None:
    x, nans = np.arange(4, dtype=np.float16), np.full(4, np.nan, np.float16)
    zero, two = np.zeros((), np.float32), np.full(1, 2, np.float32)
    assert_array_equal(contract("i,i->i", x, x, c=x, beta=1, scale_a=two, scale_c=3, scale_d=0.5), x * x + 1.5 * x)
    assert_array_equal(contract("i,i->i", x, x, alpha=two), 2 * x * x)
    assert_array_equal(contract("i,i->i", x, x, c=nans, alpha=3, beta=zero), 3 * x * x)
    assert_array_equal(contract("i,i->i", nans, x, c=x, alpha=zero, beta=two), 2 * x)


def test_numpys_scalars_are_numbers() -> None:
    x = np.ones(2, np.float32)
    assert_array_equal(contract("i,i->i", x, x, c=x, alpha=np.float16(2), beta=np.int64(3)), 5 * x)


def test_a_plan_follows_arrays_of_pointers() -> None:
    x, y, d = np.array([1.0, 2]), np.array([3.0, 4]), np.zeros(2)
    tables = np.array([[each.ctypes.data for each in row] for row in ((x, y), (y, y), (d[1:], d))], np.uintp)
    vectors, dots = gemmsmith.Tensor("f64", "bk", (2, 2), (0, 1)), gemmsmith.Tensor("f64", "b", (2,), (0,))
    problem = gemmsmith.Problem(vectors, vectors, dots, dots, pointer_batch="b")
    a_table, b_table, d_table = (row.ctypes.data for row in tables)
    gemmsmith.Plan(gemmsmith.Device("host"), problem, alignment_bytes=[8] * 4).execute(
        1, a_table, b_table, 0, 0, d_table
    )
    assert_array_equal(d, [25, 11])


def test_a_repeated_call_plans_once(monkeypatch: pytest.MonkeyPatch) -> None:
    a = np.ones((5, 11))
    contract("mk,nk->mn", a, a)
    monkeypatch.delattr(gemmsmith.Plan, "__init__")
    assert_array_equal(contract("mk,nk->mn", a, a, alpha=2), np.full((5, 5), 22))


def test_threads_share_plans() -> None:
    def square(value: int) -> Any:
        a = np.full((4, 6), float(value))
        return contract("mk,nk->mn", a, a)[0, 0]

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(square, range(32))) == [6 * value**2 for value in range(32)]


A = np.ones((3, 3), np.float32)


class WithUnits(np.ndarray[Any, Any]):
    def __array_ufunc__(self, *arguments: Any, **keywords: Any) -> Any:
        return NotImplemented


@pytest.mark.parametrize(
    ("change", "exception", "message"),
    [
        ({"subscripts": "ij->ji"}, ValueError, "2 operands are given"),
        ({"subscripts": "i1,1j->ij"}, ValueError, "'1' .* is not a letter"),
        ({"subscripts": "ijk,kl->il"}, ValueError, "a has 2 dimensions"),
        ({"subscripts": "ik,kj->ii"}, ValueError, "'i' is repeated"),
        ({"subscripts": "ik,kj->ijz"}, ValueError, "'z' is in the output alone"),
        ({"subscripts": None}, TypeError, "must be a string"),
        ({"a": [[1.0]]}, TypeError, "a must be a PyTorch, CuPy or NumPy array, not list"),
        ({"b": A.view(np.ma.MaskedArray)}, TypeError, "b is a MaskedArray"),
        ({"out": np.ma.zeros((3, 3), np.float32)}, TypeError, "out is a MaskedArray"),
        ({"bias": A.view(WithUnits)}, TypeError, "bias is a WithUnits"),
        ({"b": A[:2]}, ValueError, "'k' has two extents: 3, then 2 in b"),
        ({"b": A.astype(np.float64)}, ValueError, "unsupported mix .* Supported"),
        ({"a": A.astype(np.int64)}, TypeError, "unsupported type int64"),
        ({"a": A.astype(">f4")}, TypeError, "byte order"),
        ({"a": as_strided(A, (3, 3), (6, 2))}, ValueError, "not whole elements"),
        ({"beta": 1}, ValueError, "nonzero beta needs c"),
        ({"alpha": 1j}, ValueError, "imaginary"),
        ({"alpha": "2"}, TypeError, "alpha must be a number"),
        ({"alpha": 1e300}, ValueError, "does not fit f32"),
        ({"a": A.astype(np.int8), "b": A.astype(np.int8), "alpha": 0.5}, ValueError, "must be an integer"),
        ({"alpha": np.ones(1)}, TypeError, "an array of one float32"),
        ({"beta": np.ones(1, np.float32)}, ValueError, "nonzero beta needs c"),
        ({"scale_c": A}, TypeError, "scale_c must be a number, or an array of one float32"),
        ({"bias": A[0, :2]}, ValueError, "does not broadcast"),
        ({"bias": np.ones(3)}, ValueError, "the bias is f64"),
        ({"bias": 1}, TypeError, "bias must be a PyTorch, CuPy or NumPy array"),
        ({"activation": "tanh"}, ValueError, "activation must be"),
        ({"compute": "fast"}, ValueError, "compute must be"),
        ({"jit": "later"}, ValueError, "jit must be"),
        ({"c": A[0], "beta": 1}, ValueError, "c has 1 dimensions"),
        ({"out": A.copy(), "out_dtype": np.float16}, ValueError, "out_dtype"),
        ({"out": np.broadcast_to(A, (3, 3))}, ValueError, "read-only"),
        ({"out": as_strided(A.copy(), (3, 3), (4, 4))}, ValueError, "two elements of D share an address"),
        ({"out": A}, ValueError, "D shares an element with A"),
    ],
)
def test_refusals(change: dict[str, Any], exception: type[Exception], message: str) -> None:
    arguments: dict[str, Any] = {"subscripts": "ik,kj->ij", "a": A, "b": A, **change}
    with pytest.raises(exception, match=message):
        contract(**arguments)
    assert (A == 1).all()


def test_there_is_no_silent_emulation(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("GEMMSMITH_DEVICE")
    try:
        name = gemmsmith.Device().name
    except RuntimeError:
        with pytest.raises(RuntimeError, match="there is no GPU"):
            contract("ik,kj->ij", A, A)
    else:
        assert name.startswith("cuda")
        assert_array_equal(contract("ik,kj->ij", A, A, out=np.zeros((3, 6), np.float32)[:, ::-2]), A @ A)


def test_each_process_records_its_own_calls_where_it_began(tmp_path: Path) -> None:
    program = """if True:
        import os, numpy, gemmsmith
        a = numpy.ones(3, "f")
        gemmsmith.contract("k,k->", a, a)
        os.chdir("..")
        if os.fork() == 0:
            gemmsmith.contract("k,k->", a, a)
            gemmsmith.contract("k,k->", a, a)
        else:
            os.wait()
    """
    environment = {**os.environ, "GEMMSMITH_RECORD": "calls-%p.json"}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    records = [json.loads(file.read_text()) for file in tmp_path.glob("calls-*.json")]
    assert sorted(problem["count"] for record in records for problem in record["problems"]) == [1, 2]


def test_the_plain_kernel_is_reported_once_when_it_runs(tmp_path: Path) -> None:
    program = """if True:
        import sys, numpy
        from gemmsmith import Device, Plan, Problem, Tensor
        x, d = Tensor("f32", "k", (1 << 20,), (0,)), Tensor("f32", "", (), ())
        plan = Plan(Device(), Problem(x, x, d, d), alignment_bytes=[4] * 4, jit="0")
        print("planned", plan.solution, file=sys.stderr, flush=True)
        one, result = numpy.ones(1, "f"), numpy.ones(1, "f")
        for _ in range(2):
            plan.execute(1, one.ctypes.data, one.ctypes.data, 0, 0, result.ctypes.data)
    """
    environment = os.environ | {"GEMMSMITH_BUILTIN": "0", "GEMMSMITH_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=True)
    planned, warning = done.stderr.splitlines()
    assert planned == "planned plain"
    assert "runs on the plain kernel" in warning
