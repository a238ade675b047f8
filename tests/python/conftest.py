import pytest

from places import PLACES, Place


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "compiles: has a list or a triangular matrix, which no plain kernel runs")


@pytest.fixture(autouse=True)
def _host_device(monkeypatch: pytest.MonkeyPatch) -> None:
    """Host arrays go to the emulator, unless a test says otherwise. GPU arrays stay on their own device."""
    monkeypatch.setenv("GEMMSMITH_DEVICE", "host")


@pytest.fixture(params=PLACES)
def place(request: pytest.FixtureRequest) -> Place:
    return Place(request.param)


@pytest.fixture
def _quick_on_the_host(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> None:
    """Compiles nothing for the emulator, whose kernels have their own tests. A GPU runs the usual ones."""
    is_on_a_gpu = "cuda" in request.node.name or "cupy" in request.node.name
    if not (is_on_a_gpu or request.node.get_closest_marker("compiles")):
        monkeypatch.setenv("GEMMSMITH_JIT", "0")
