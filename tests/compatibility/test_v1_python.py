"""Every name and keyword of the Python package of version 1.0."""

from typing import Any

import numpy as np

import gemmsmith

A: Any = np.array([[1, 2], [3, 4]], np.float32)
B: Any = np.array([[5, 6], [7, 8]], np.float32)
C: Any = np.ones((2, 2), np.float32)
BIAS: Any = np.array([-200, 1], np.float32)
FUSED = 7 * np.maximum(6 * A @ B + 10 * C + BIAS, 0)


def test_contract() -> None:
    assert gemmsmith.__version__.startswith("1.")
    assert (gemmsmith.contract("mk,kn->mn", A, B) == A @ B).all()

    out = np.empty_like(C)
    returned = gemmsmith.contract(
        subscripts="mk,kn->mn", a=A, b=B, out=out, c=C, alpha=1, beta=2, conj_a=True, conj_b=False, compute="split",
        out_dtype="float32", bias=BIAS, activation="relu", scale_a=2, scale_b=3, scale_c=5, scale_d=7,
    )  # fmt: skip
    assert returned is out
    assert (out == FUSED).all()


def test_plans() -> None:
    device = gemmsmith.Device(name="host")
    assert (device.name, device.arch) == ("host:sm_90a", "sm_90a")
    assert device.model

    a, b = (gemmsmith.Tensor("f32", labels, (2, 2), (2, 1), False) for labels in ("mk", "kn"))
    d = gemmsmith.Tensor(type="float32", labels="mn", extents=(2, 2), strides=(2, 1), conjugate=False)
    out = np.empty_like(C)
    plan = gemmsmith.Plan(device, gemmsmith.Problem(a, b, d, d), alignment_bytes=(4, 4, 4, 4), solution="plain")
    plan.execute(1, A.ctypes.data, B.ctypes.data, 2, C.ctypes.data, out.ctypes.data, 0, 0)
    assert (out == A @ B + 2).all()

    bias = gemmsmith.Tensor("f32", "n", (2,), (1,))
    problem = gemmsmith.Problem(
        a=a, b=b, c=d, d=d, compute="tf32", bias=bias, activation="relu", scaled=True, device_scalars=False,
        pointer_batch=None,
    )  # fmt: skip
    plan = gemmsmith.Plan(
        device=device, problem=problem, alignment_bytes=[4] * 5, workspace_limit_bytes=0, solution="plain",
        expect_beta=True,
    )  # fmt: skip
    assert (plan.solution, plan.workspace_bytes) == ("plain", 0)
    assert plan.predicted_us > 0
    scales = np.array([2, 3, 5, 7], np.float32)
    plan.execute(
        alpha=1, a=A.ctypes.data, b=B.ctypes.data, beta=2, c=C.ctypes.data, d=out.ctypes.data, workspace=0, stream=0,
        bias=BIAS.ctypes.data, scales=[scales.ctypes.data + 4 * i for i in range(4)],
    )  # fmt: skip
    assert (out == FUSED).all()
