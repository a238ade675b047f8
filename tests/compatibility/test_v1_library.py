"""A library of version 1.0, with every column, option, family and solution key. Its times are made up."""

import json
import shutil
from pathlib import Path
from typing import Any

import pytest
from release import V1, command

LIBRARY = V1 / "library"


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


@pytest.mark.parametrize("platform", ["sm_90a", "sm_80", "gfx942", "host:sm_89"])
def test_each_entry_is_chosen_for_its_problem(platform: str) -> None:
    arch = platform.removeprefix("host:")
    options = ("--filter", f"{arch}/*", "--device", f"host:{arch}", "--library", LIBRARY, "--json")
    chosen = []
    for problem in json.loads(command("explain", V1 / "library.yaml", *options).stdout)["problems"]:
        candidate = next(each for each in problem["candidates"] if each["solution"] == problem["solution"])
        chosen.append((problem["solution"], f"{candidate['measured_us']:g}" if candidate["measured_us"] else "-"))
    assert sorted(chosen) == sorted(entry[3:5] for entry in entries_of(LIBRARY) if entry[0] == platform)


def test_writing_it_again_loses_nothing(tmp_path: Path) -> None:
    command("generate", "--library", LIBRARY, "--arch", "host:sm_86", "-o", tmp_path)  # no entry, so no code to build
    assert entries_of(tmp_path) == entries_of(LIBRARY)


@pytest.mark.parametrize("line", (V1 / "defaults.txt").read_text().splitlines()[1:])
def test_keys_that_a_solution_leaves_out_mean_the_same(line: str) -> None:
    name, solution, defaults = line.split()
    explain = ("explain", V1 / "library.yaml", "--filter", name, "--source", "--solution")
    assert command(*explain, solution).stdout == command(*explain, f"{solution},{defaults}").stdout


def test_old_code_is_never_run_and_is_rebuilt(tmp_path: Path) -> None:
    """The stored object has a sound checksum and its kernel's name, but that of another source, and is not code."""
    library = shutil.copytree(LIBRARY, tmp_path / "library")
    (old,) = library.glob("code/host-sm_89/*")
    run = ("run", V1 / "library.yaml", "--filter", "sm_89/*", "--device", "host:sm_89", "--library", library, "--json")
    (solution,) = (entry[3] for entry in entries_of(LIBRARY) if entry[0] == "host:sm_89")

    def solution_run(**variables: Any) -> str:
        return str(json.loads(command(*run, **variables).stdout)["problems"][0]["solution"])

    no_compiler = {"GEMMSMITH_JIT": 0, "GEMMSMITH_CACHE_DIR": tmp_path / "empty"}
    assert solution_run(**no_compiler) == "plain"
    assert solution_run() == solution
    command("generate", "--library", library, "--arch", "host:sm_89", "-o", library)
    assert not old.exists()
    assert solution_run(**no_compiler) == solution


def test_a_newer_library_is_refused(tmp_path: Path) -> None:
    (tmp_path / "index.tsv").write_text((LIBRARY / "index.tsv").read_text().replace("library 1", "library 1000", 1))
    assert "version 1000" in command("run", "m=1", "n=1", "k=1", "--library", tmp_path, status=2).stderr
