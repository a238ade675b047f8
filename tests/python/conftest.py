import contextlib
from typing import Any

import pytest

from gemmsmith import Device, Plan, Problem, _job
from places import PLACES, Place


@pytest.fixture(autouse=True)
def _host_device(monkeypatch: pytest.MonkeyPatch) -> None:
    """Host arrays go to the emulator, unless a test says otherwise. GPU arrays stay on their own device."""
    monkeypatch.setenv("GEMMSMITH_DEVICE", "host")


@pytest.fixture(params=PLACES)
def place(request: pytest.FixtureRequest) -> Place:
    return Place(request.param)


@pytest.fixture
def _quick_on_the_host(monkeypatch: pytest.MonkeyPatch) -> None:
    """Compiles for the emulator only where it must, since kernels have their own tests. A GPU runs the usual ones."""

    def plan(device: Device, problem: Problem, **keywords: Any) -> Plan:
        if device.name.startswith("host"):
            with contextlib.suppress(RuntimeError):
                return Plan(device, problem, **{**keywords, "jit": "0"})
        return Plan(device, problem, **keywords)

    monkeypatch.setattr(_job, "Plan", plan)
