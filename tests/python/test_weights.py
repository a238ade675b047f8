"""`pack_weights`, and products with what it gives."""

import ctypes
import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import gemmsmith
from gemmsmith import (
    Device,
    PackedWeights,
    Plan,
    Problem,
    Tensor,
    _library,
    _packing,
    _problem,
    contract,
    grouped_mm,
    pack_weights,
)
from places import Place, integers, spread

pytestmark = pytest.mark.usefixtures("_quick_on_the_host")

ROOT = Path(__file__).resolve().parents[2]
X, Q = integers(3, 160, dtype=np.float16, low=-1, high=2), integers(4, 160, dtype=np.uint8, low=0, high=16)
SCALES, ZEROS = integers(4, 3, low=1, high=3) / 2, integers(4, 3, low=0, high=16)
WEIGHTS = (Q - spread(ZEROS, Q.shape)) * spread(SCALES, Q.shape)


def packed_by_the_library(kind: str, q: Any) -> Any:
    library, number = _library.library(), _problem.type_number(kind)
    rows, terms = map(ctypes.c_int64, q.shape)
    packed = np.full((len(q), library.gemmsmith_packed_row_bytes(number, terms)), 0xAA, np.uint8)
    pointers = (ctypes.c_void_p(array.ctypes.data) for array in (q, packed))
    assert library.gemmsmith_pack_weights(number, rows, terms, *pointers) == 0
    return packed


@pytest.mark.parametrize("name", ["numpy", "torch", "torch-cuda", "cupy"])
@pytest.mark.parametrize("bits", [4, 8])
def test_the_bytes_are_the_library_s(name: str, bits: int) -> None:
    place, half = Place(name), 1 << (bits - 1)
    q = integers(6, 150, dtype=np.int8, low=-half, high=half)
    expected = packed_by_the_library(f"packed_i{bits}", q)
    for given in (q, q.astype(np.int64), (q.astype(np.int32) + half).astype(np.uint8), q.astype(np.int32) + half):
        weights = pack_weights(place.put(given.reshape(2, 3, 150)), 1, bits=bits)
        place.check(weights.array, expected.reshape(2, 3, -1))
        assert (weights.zeros is None) == (given.min() < 0)
    place.check(pack_weights(place.put(q.T), 1, bits=bits, axis=0).array, expected.T)


def test_the_version_is_the_header_s() -> None:
    header = (ROOT / "runtime/include/gemmsmith/gemmsmith.h").read_text()
    assert f"#define GEMMSMITH_PACKING_VERSION {_packing.VERSION}\n" in header


def test_either_operand_and_either_axis(place: Place) -> None:
    weights, x = pack_weights(place.put(Q), place.put(SCALES), place.put(ZEROS)), place.put(X)
    assert place.get(weights.scales.T).flags.c_contiguous
    place.check(contract("mk,nk->mn", x, weights, out_dtype="float32"), X @ WEIGHTS.T)
    place.check(contract("kn,mk->mn", weights.mT, x), (X @ WEIGHTS.T).astype(np.float16))
    place.check(contract("mn,nk->mk", place.put(X[:, :4]), weights, out_dtype="float32"), X[:, :4] @ WEIGHTS)


def test_unsigned_weights_with_no_zeros_in_groups(place: Place) -> None:
    weights = pack_weights(place.put(Q.reshape(2, 2, 160)), place.put(SCALES[:2, :1, None]))
    result = grouped_mm(place.put(X), weights.mT, place.put(np.array([1, 3])), out_dtype="float32")
    place.check(result, np.einsum("mk,mnk->mn", X, (Q.reshape(2, 2, 160) * SCALES[:2, :1, None])[[0, 1, 1]]))


def test_float8() -> None:
    torch = pytest.importorskip("torch")
    q = torch.from_numpy(Q - np.float32(8)).to(torch.float8_e4m3fn)
    weights = pack_weights(q, torch.from_numpy(SCALES).half())
    assert (weights.array.numpy() == packed_by_the_library("packed_e4m3", q.view(torch.uint8).numpy())).all()
    result = contract("mk,nk->mn", torch.from_numpy(X).bfloat16(), weights, out_dtype=torch.float32)
    assert (result.numpy() == X @ ((Q - 8.0) * spread(SCALES, Q.shape)).T).all()


def test_stored_weights_come_back(place: Place) -> None:
    weights = pack_weights(place.put(Q.T), place.put(SCALES.T), place.put(ZEROS.T), axis=0)
    assert b"gemmsmith._" not in pickle.dumps(weights)
    for copy in (pickle.loads(pickle.dumps(weights)), PackedWeights.from_state(weights.state())):
        place.check(contract("mk,nk->mn", place.put(X), copy.mT, out_dtype="float32"), X @ WEIGHTS.T)
    with pytest.raises(ValueError, match="packed in version 2"):
        PackedWeights.from_state({**weights.state(), "version": 2})
    with pytest.raises(ValueError, match=r"data must be uint8 of the shape \(4, 192\)"):
        PackedWeights.from_state({**weights.state(), "shape": (300, 4)})


def test_the_manual_s_gptq_and_awq() -> None:
    torch = pytest.importorskip("torch")
    (code,) = (
        x
        for x in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python-operations.md").read_text(), re.S)
        if "awq" in x
    )
    manual: dict[str, Any] = {"gemmsmith": gemmsmith, "torch": torch}
    exec(code, manual)

    def words(nibbles: Any, order: Any = (0, 1, 2, 3, 4, 5, 6, 7)) -> Any:
        """Along the last axis: the nibble at each place of a word is the value that `order` names."""
        eights = nibbles.astype(np.uint32).reshape(len(nibbles), -1, 8)
        return torch.from_numpy(sum(eights[..., own] << 4 * place for place, own in enumerate(order)).view(np.int32))

    q, x = integers(256, 8, low=0, high=16), integers(2, 256, dtype=np.float16, low=-1, high=2)
    zeros, scales = integers(2, 8, low=1, high=16), integers(2, 8, dtype=np.float16, low=1, high=3)
    expected = x @ ((q - spread(zeros, q.shape)) * spread(scales, q.shape))
    awq_order = (0, 2, 4, 6, 1, 3, 5, 7)
    for weights in (
        manual["from_gptq"](words(q.T).T, words(zeros - 1), torch.from_numpy(scales)),
        manual["from_awq"](words(q, awq_order), words(zeros, awq_order), torch.from_numpy(scales)),
    ):
        assert (contract("mk,nk->mn", torch.from_numpy(x), weights, out_dtype="float32").numpy() == expected).all()


@pytest.mark.parametrize(
    ("call", "exception", "message"),
    [
        (lambda: pack_weights(Q + 1, 1), ValueError, "holds 16, which is out of the range of unsigned 4-bit"),
        (lambda: pack_weights(Q.astype(np.int8), 1), ValueError, "holds 15, which is out of the range of signed 4-bit"),
        (lambda: pack_weights(Q.astype(np.int32) - 1, 1), ValueError, "holds 14"),
        (lambda: pack_weights(Q.astype(np.int32) - 129, 1, bits=8), ValueError, "holds -129"),
        (lambda: pack_weights(Q, 1, bits=3), ValueError, "bits must be 4 or 8"),
        (lambda: pack_weights(X, 1), TypeError, "q must hold integers"),
        (lambda: pack_weights(Q, np.ones((4, 4))), ValueError, "no block of a power of two cuts 160"),
        (lambda: pack_weights(Q, 1, ZEROS[:, 0]), ValueError, "zeros must have one element, or its operand's 2"),
        (lambda: contract("mk,nk->mn", X, pack_weights(Q, 1), scale_b=SCALES), ValueError, "their own scales"),
        (lambda: contract("mk,nk->mnk", X, pack_weights(Q, 1)), ValueError, "just one of its indices"),
    ],
)
def test_refusals(call: Any, exception: type[Exception], message: str) -> None:
    with pytest.raises(exception, match=message):
        call()


def test_the_library_does_not_pack_over_the_weights() -> None:
    q = np.ones((1, 64), np.int8)
    sizes, pointer = map(ctypes.c_int64, q.shape), ctypes.c_void_p(q.ctypes.data)
    with pytest.raises(ValueError, match="would overlap"):
        _library.call("pack_weights", _problem.type_number("packed_i8"), *sizes, pointer, pointer)
    assert (q == 1).all()


def test_no_plan_takes_packed_weights_off_16_bytes() -> None:
    x, d = Tensor("f16", "k", (8,), (1,)), Tensor("f16", "", (), ())
    plan = Plan(Device(), Problem(x, Tensor("packed_i8", "k", (8,), (1,)), d, d), alignment_bytes=[1] * 4, jit="0")
    with pytest.raises(ValueError, match="as packed weights must be"):
        plan.execute(1, 1 << 20, (2 << 20) + 8, 0, 0, 3 << 20)


def test_only_documented_names_are_public() -> None:
    names = {name for name in dir(pack_weights(np.ones((2, 2), np.int8), 1)) if not name.startswith("_")}
    assert names == {"array", "axis", "from_state", "mT", "ndim", "scales", "shape", "state", "type", "zeros"}
