import pytest

from places import PLACES, Place


@pytest.fixture(autouse=True)
def _host_device(monkeypatch: pytest.MonkeyPatch) -> None:
    """Host arrays go to the emulator, unless a test says otherwise. GPU arrays stay on their own device."""
    monkeypatch.setenv("GEMMSMITH_DEVICE", "host")


@pytest.fixture(params=PLACES)
def place(request: pytest.FixtureRequest) -> Place:
    return Place(request.param)
