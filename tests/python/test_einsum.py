"""`einsum`, `tensordot` and `transpose` on NumPy arrays, against NumPy's."""

import itertools
import subprocess
import sys
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gemmsmith
from expressions import random_expression, random_view
from gemmsmith import _einsum, einsum, tensordot, transpose

pytestmark = pytest.mark.filterwarnings("ignore:without the opt_einsum package")

RNG = np.random.default_rng(0)
A, B, C = (random_view(RNG, shape, np.float32) for shape in ([3, 4], [4, 5], [5, 3]))


def assert_same(actual: Any, expected: Any) -> None:
    assert type(actual) is type(expected)
    assert_array_equal(actual, expected, strict=True)


def numpy_einsum(*arguments: Any) -> Any:
    """With NumPy 2's promotion. Before that, a scalar's value decided."""
    operands = arguments[1:] if isinstance(arguments[0], str | bytes) else arguments[: len(arguments) - 1 : 2]
    return np.einsum(*arguments, dtype=np.result_type(*(np.asarray(operand).dtype for operand in operands)))


@pytest.fixture
def products(monkeypatch: pytest.MonkeyPatch) -> list[tuple[str, Any, Any]]:
    """The subscripts and operands of each product that is run."""
    seen = []
    run = _einsum.run_product  # type: ignore[attr-defined]

    def watched(framework: Any, product: Any, a: Any, b: Any) -> Any:
        seen.append((product.subscripts, a, b))
        return run(framework, product, a, b)

    monkeypatch.setattr(_einsum, "run_product", watched)
    return seen


@pytest.mark.parametrize("count", range(1, 6))
@pytest.mark.parametrize("types", ["d", "F", "fdFD", "b", "fdql?"])
def test_random_expressions(count: int, types: str) -> None:
    for seed in range(25):
        rng = np.random.default_rng([seed, count, len(types)])
        subscripts, shapes = random_expression(rng, count)
        dtypes = [types[0] if "?" in types and i == 0 else rng.choice(list(types)) for i in range(count)]
        operands = [random_view(rng, shape, np.dtype(dtype)) for shape, dtype in zip(shapes, dtypes, strict=True)]
        expected = numpy_einsum(subscripts, *operands)
        assert_same(einsum(subscripts, *operands, optimize=("auto", False, "dp")[seed % 3]), expected)
        out = random_view(rng, list(expected.shape), expected.dtype)
        assert einsum(subscripts, *operands, out=out) is out
        assert_array_equal(out, expected, err_msg=subscripts)


@pytest.mark.parametrize(
    "arguments",
    [
        (A, [0, 1], B, [1, 2]),
        (A, [30, 1], B, (1, np.int64(2))),
        (A, [..., 7], B, [7, 2], [2, ...]),
        (A, [0, 1], []),
        (b"ij,jk", A, B),
        ("i,i", [1.0, 2.0], [3, 4]),
        (",ij", 2, A),
        ("ij,->ji", A, np.float32(2)),
        ("ij,jk", A.astype(">f4"), B.astype(">f4")),
        ("ij,jk", A.astype(np.float16), B.astype(np.int8)),
        ("ij,jk", A[::-1], B[:, ::-2] * 1j),
    ],
)
def test_notation(arguments: tuple[Any, ...]) -> None:
    assert_same(einsum(*arguments), numpy_einsum(*arguments))


def test_a_long_chain_with_more_letters_than_ascii_has() -> None:
    letters = [chr(ord("一") + place) for place in range(1101)]
    turn = np.array([[0.0, -1], [1, 0]])
    subscripts = ",".join(map("".join, itertools.pairwise(letters)))
    assert_array_equal(einsum(subscripts, *[turn] * 1100, optimize=False), np.eye(2))


def test_one_operand_with_no_sum_gives_a_view_of_any_type() -> None:
    square = np.zeros((3, 3), np.int64)
    einsum("ii->i", square)[:] = 1
    einsum("ji", square)[0, 1] = 2
    assert square.tolist() == [[1, 0, 0], [2, 1, 0], [0, 0, 1]]


def test_out_may_be_wider_or_an_operand() -> None:
    big = np.full(2, 2.0**20 + 1, np.float32)
    assert einsum("i,i", big, big, out=np.zeros(())) == 2 * (2.0**20 + 1) ** 2
    assert_array_equal(einsum("ij,jk", A, B, out=np.ones((3, 5), np.complex64)), A @ B)
    square = np.arange(9.0).reshape(3, 3)
    expected = (square @ square).T
    einsum("ij,jk", square, square, out=square)
    assert_array_equal(einsum("ji", square, out=square), expected)


@pytest.mark.parametrize("optimize", ["auto", False, [(1, 2), (0, 1)]])
def test_an_empty_sum_is_zero_beside_an_infinity(optimize: Any) -> None:
    empty, infinite = np.ones((2, 0)), np.array([np.inf, 1])
    assert_same(einsum("ij,k,l->k", empty, infinite, np.ones(2), optimize=optimize), np.zeros(2))
    assert_same(einsum("ij,kj,k->i", empty, empty, infinite.astype(complex), optimize=optimize), np.zeros(2, complex))


@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_a_field_of_a_structured_array(dtype: str) -> None:
    field, out = (np.zeros(shape, [("x", dtype), ("tag", "i1")])["x"] for shape in ((3, 4), (3, 5)))
    field[:] = A
    assert_same(einsum("ij,jk", field, B), field @ B)
    assert_same(einsum("ij->j", field), field.sum(0))
    assert_same(einsum("ij,jk", field, B, out=out), field @ B)


def test_a_real_operand_is_not_made_complex(products: list[Any]) -> None:
    z = (B * (1 + 2j)).astype(np.complex64)
    assert_same(einsum("ij,jk", A, z), A @ z)
    ((_, a, b),) = products
    assert a is A
    assert np.shares_memory(b, z)


def test_an_index_of_one_operand_is_summed_in_the_wide_type() -> None:
    large, small = np.full((3, 1000), 100, np.float16), np.full((3, 40), 2.0**-10, np.float16)
    assert_same(einsum("ij,ik->ik", large, small), np.full((3, 40), 1e5 / 1024, np.float16))


def test_an_intermediate_is_laid_out_for_the_next_product(products: list[Any]) -> None:
    t, v, u = (np.ones(shape) for shape in ((2, 3, 4, 5), (2, 6), (5, 4, 2)))
    einsum("ijab,im,bac->cmj", t, v, u, optimize=["einsum_path", (0, 1), (0, 1)])
    assert [subscripts for subscripts, *_ in products] == ["ijab,im->mjba", "bac,mjba->cmj"]


@pytest.mark.parametrize("optimize", ["auto", True, "greedy", "optimal", [(1, 2), (0, 1)], None])
def test_a_cheap_order_is_found_once(products: list[Any], monkeypatch: pytest.MonkeyPatch, optimize: Any) -> None:
    if optimize is None:
        monkeypatch.setattr("importlib.util.find_spec", lambda _: None)
        with pytest.warns(UserWarning, match="without the opt_einsum package"):
            einsum("ij,jk,k", A, B, B[0], optimize=(optimize := "branch-2"))
    assert_same(einsum("ij,jk,k", A, B, B[0], optimize=optimize), A @ B @ B[0])
    assert products[0][0] == "jk,k->j"
    monkeypatch.delattr(_einsum, "schedule")
    monkeypatch.delattr(gemmsmith.Plan, "__init__")
    assert_same(einsum("ij,jk,k", A, B, B[0], optimize=optimize), A @ B @ B[0])


@pytest.mark.parametrize("use_blas", [True, False])
def test_as_a_backend_of_opt_einsum(products: list[Any], use_blas: bool) -> None:
    opt_einsum = pytest.importorskip("opt_einsum")
    for subscripts, operands in (("ij,jk,kl->li", (A, B, C)), ("ij,jk,ki,m->m", (A, B, C, A[0])), ("ij->j", (A,))):
        result = opt_einsum.contract(subscripts, *operands, backend="gemmsmith", use_blas=use_blas)
        assert_same(result, np.einsum(subscripts, *operands))
    assert len(products) == 6


@pytest.mark.parametrize("axes", [0, 1, 2, (1, 0), ([0, -1], [2, 1]), ((), ()), np.int64(1)])
def test_tensordot(axes: Any) -> None:
    a, b = (random_view(np.random.default_rng(seed), [3, 3, 3], np.float64) for seed in (1, 2))
    assert_same(tensordot(a, b, axes), np.tensordot(a, b, axes))


@pytest.mark.parametrize("axes", [None, (1, 2, 0), [-1, 0, 1]])
def test_transpose(axes: Any) -> None:
    a = np.arange(24).reshape(2, 3, 4)
    assert_same(transpose(a, axes), np.transpose(a, axes))
    assert np.shares_memory(transpose(a, axes), a)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("einsum", ("ij,jk", A), "1 operand is given"),
        ("einsum", ("ij", A, B), "2 operands are given"),
        ("einsum", ("ij",), "at least one operand"),
        ("einsum", ("i$,jk", A, B), "not a letter"),
        ("einsum", ("i..,jk", A, B), "not a letter"),
        ("einsum", ("ij->i->j", A), "not a letter"),
        ("einsum", ("ijk,jk", A, B), "a has 2 dimensions"),
        ("einsum", ("ij,jk,k", A, B, C), "operand 2 has 2 dimensions"),
        ("einsum", ("ij,jk->ii", A, B), "'i' is repeated"),
        ("einsum", ("ij,jk->iz", A, B), "'z' is in the output alone"),
        ("einsum", ("ij,jk", A, C), "'j' has two extents: 4, then 5"),
        ("einsum", ("ii", A[:1]), "'i' has two extents: 1, then 4"),
        ("einsum", ("...,...", A, B), "within '...' has two extents"),
        ("einsum", ("...j,jk->k", A, B), "needs '...'"),
        ("einsum", (A, [0, 1], C, [1, 2]), "'B' has two extents: 4, then 5 in b.*B is 1"),
        ("einsum", (A, [0, 30], [30, 30]), "'e' is repeated.*a is 26"),
        ("einsum", (A, [0, 52]), "not within the range"),
        ("einsum", (A, [0, 1.5]), "integer"),
        ("einsum", ("i,i", ["a"], ["b"]), "promote to str"),
        ("tensordot", (A, C, 1), "shape-mismatch"),
        ("tensordot", (A[:, :1], B, 1), "shape-mismatch"),
        ("tensordot", (A, B, ([0, 1], [0])), "shape-mismatch"),
        ("tensordot", (A, B, (2, 0)), "out of bounds"),
        ("tensordot", (A, B, ([1, 1], [0, 0])), "repeated"),
        ("transpose", (A, (0,)), "names 1 axes"),
        ("transpose", (A, (0, 0)), "repeated"),
        ("transpose", (A, (0, 2)), "out of bounds"),
    ],
)
def test_bad_input_raises_what_numpy_does(name: str, arguments: tuple[Any, ...], message: str) -> None:
    with pytest.raises((TypeError, ValueError, IndexError)) as numpys:
        getattr(np, name)(*arguments)
    kinds = (getattr(np, "exceptions", np).AxisError, TypeError, ValueError, IndexError)
    kind = next(kind for kind in kinds if numpys.errisinstance(kind))
    with pytest.raises(kind, match=message):
        getattr(gemmsmith, name)(*arguments)


@pytest.mark.parametrize(
    ("change", "exception", "message"),
    [
        ({"out": np.ones((3, 4), np.float32)}, ValueError, "out has the shape"),
        ({"out": np.ones((3, 3), np.float16)}, TypeError, "cannot safely hold float32"),
        ({"out": np.broadcast_to(np.float32(1), (3, 3))}, ValueError, "read-only"),
        ({"out": [1]}, TypeError, "out must be"),
        ({"out": np.ma.ones((3, 3))}, TypeError, "MaskedArray"),
        ({"optimize": [(0, 1)]}, ValueError, "leaves 2 operands"),
        ({"optimize": [(0, 1), (1, 2)]}, ValueError, "where 2 operands are left"),
        ({"optimize": ("greedy", 1e6)}, ValueError, "no limit on memory"),
        ({"optimize": 3}, TypeError, "optimize must be"),
        ({"jit": "soon"}, ValueError, "jit must be"),
    ],
)
def test_a_refusal_leaves_out_alone(change: dict[str, Any], exception: type[Exception], message: str) -> None:
    keywords = {"out": np.ones((3, 3), np.float32), **change}
    with pytest.raises(exception, match=message):
        einsum("ij,jk,kl", A, B, C, **keywords)
    assert np.all(np.equal(keywords["out"], 1))


def test_what_the_kernels_would_get_wrong_is_refused() -> None:
    with pytest.raises(TypeError, match="promote to int64"):
        einsum("i,i", np.arange(3), np.arange(3))
    with pytest.raises(TypeError, match="b is a MaskedArray"):
        einsum("ij,jk", A, B.view(np.ma.MaskedArray))


def test_the_first_call_gives_the_bits_of_the_next() -> None:
    program = """if True:
        import gemmsmith, numpy
        a, b = map(numpy.random.default_rng(0).random, ((4, 1), (30, 5)))
        assert (gemmsmith.einsum("ij,jk", a, b, jit="wait") == gemmsmith.einsum("ij,jk", a, b, jit="wait")).all()
    """
    subprocess.check_call([sys.executable, "-c", program])


def test_importing_imports_no_framework() -> None:
    program = "import sys, gemmsmith; print({'torch', 'numpy', 'cupy', 'jax', 'opt_einsum'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program]) == b"set()\n"
