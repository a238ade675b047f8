"""Where the tests find the releases and today's build, and what it means for one's output to keep the other's."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import pytest

import gemmsmith

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(gemmsmith.__file__).resolve().parents[2]
V1 = ROOT / "tests/compatibility/v1"
V1_1 = ROOT / "tests/compatibility/v1.1"
RELEASES = sorted(path for path in V1.parent.glob("v*") if path.is_dir())
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def each_line(name: str) -> pytest.MarkDecorator:
    """Runs a test for each line of this file in each release, with its `release` and its `words`."""
    lines = [
        pytest.param(release, line.split(), id=f"{release.name}/{name}:{number}")
        for release in RELEASES
        for number, line in enumerate((release / name).read_text().splitlines(), 1)
        if not line.startswith("#")
    ]
    return pytest.mark.parametrize(("release", "words"), lines)


def command(*words: object, status: int = 0, **variables: object) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    line = [str(word) for word in (BUILD / "bin/gemmsmith", *words)]
    done = subprocess.run(line, capture_output=True, encoding="utf-8", env=environment)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def assert_keeps_values(today: Any, stored: Any, place: str = "") -> None:
    """They are equal, but for keys that have been added since."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert key in today, f"{place}.{key} is gone"
            assert_keeps_values(today[key], value, f"{place}.{key}")
    elif isinstance(stored, list):
        for i, pair in enumerate(zip(today, stored, strict=True)):
            assert_keeps_values(*pair, place=f"{place}[{i}]")
    else:
        assert today == stored, place


def assert_keeps_keys(today: Any, stored: Any, place: str = "") -> None:
    """Each key is still there with its kind of value, or null. A list's first item stands for all."""
    if today is None or stored is None:
        return
    kinds = [float if type(value) is int else type(value) for value in (today, stored)]
    assert kinds[0] is kinds[1], place
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert key in today, f"{place}.{key} is gone"
            assert_keeps_keys(today[key], value, f"{place}.{key}")
    elif isinstance(stored, list) and stored:
        assert_keeps_keys(today[0], stored[0], f"{place}[0]")


def assert_keeps_results(release: Path, stem: str, folder: Path) -> None:
    today, stored = (json.loads((each / f"{stem}.json").read_text()) for each in (folder, release / "results"))
    assert_keeps_keys(today, stored)
    assert [today.get(key) for key in ("format", "format_version")] == [
        stored.get("format"),
        stored.get("format_version"),
    ]
    columns, stored_columns = ((each / f"{stem}.csv").read_text().split()[0] for each in (folder, release / "results"))
    assert f"{columns},".startswith(f"{stored_columns},")


def entries_of(library: Path) -> list[tuple[str, ...]]:
    """Platform, model, problem, solution, time, reference and its time."""
    entries = []
    device: list[str] = []
    for columns in (line.split("\t") for line in (library / "index.tsv").read_text().splitlines()):
        if columns[0] == "device":
            device = columns[1:3]
        elif len(columns) > 1 and not columns[0].startswith("#"):
            entries.append((*device, *columns[2:7]))
    return sorted(entries)
