"""Where the tests find the release and today's build, and what it means for one's output to keep the other's."""

import os
import subprocess
from pathlib import Path
from typing import Any

import gemmsmith

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(gemmsmith.__file__).resolve().parents[2]
V1 = Path(__file__).resolve().parent / "v1"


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
