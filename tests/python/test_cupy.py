"""`contract` on CuPy arrays."""

import numpy as np
import pytest

from gemmsmith import contract

cupy = pytest.importorskip("cupy")
if not cupy.cuda.is_available():
    pytest.skip("CuPy finds no GPU", allow_module_level=True)


def test_reversed_and_sliced_views() -> None:
    host = np.random.default_rng(0).integers(-3, 4, (6, 40, 33)).astype(np.float64)
    device = cupy.asarray(host)
    result = contract("bmk,bnk->nbm", device[::-1, 1:, ::2], device[:, ::-3, 16:])
    assert isinstance(result, cupy.ndarray)
    np.testing.assert_array_equal(result.get(), np.einsum("bmk,bnk->nbm", host[::-1, 1:, ::2], host[:, ::-3, 16:]))


def test_graph_capture_on_the_current_stream() -> None:
    with cupy.cuda.Stream(non_blocking=True) as stream:
        a, out = cupy.ones((64, 65536), cupy.float16), cupy.empty((64, 64), cupy.float32)
        contract("mk,nk->mn", a, a, out=out)
        stream.begin_capture()
        contract("mk,nk->mn", a, a, out=out)
        graph = stream.end_capture()
        a.fill(2)
        graph.launch(stream)
        assert (out.get() == 4 * 65536).all()
