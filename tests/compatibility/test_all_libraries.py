"""The library of each release, with every column, option, family and solution key. Their times are made up."""

import json
from pathlib import Path

import pytest
from release import RELEASES, command, each_line, each_release, entries_of

PLATFORMS = [
    pytest.param(release, platform, id=f"{release.name}/{platform}")
    for release in RELEASES
    for platform in sorted({entry[0] for entry in entries_of(release / "library") if entry[1] != "builtin"})
]


@pytest.mark.parametrize(("release", "platform"), PLATFORMS)
def test_each_entry_is_chosen_for_its_problem(release: Path, platform: str) -> None:
    arch, library = platform.removeprefix("host:"), release / "library"
    options = ("--filter", f"{arch}/*", "--device", f"host:{arch}", "--library", library, "--json")
    chosen = []
    for problem in json.loads(command("explain", release / "library.yaml", *options).stdout)["problems"]:
        candidate = next(each for each in problem["candidates"] if each["solution"] == problem["solution"])
        chosen.append((problem["solution"], f"{candidate['measured_us']:g}" if candidate["measured_us"] else "-"))
    assert sorted(chosen) == sorted(entry[3:5] for entry in entries_of(library) if entry[0] == platform)


@each_release
def test_writing_it_again_loses_nothing(release: Path, tmp_path: Path) -> None:
    library = release / "library"
    command("generate", "--library", library, "--arch", "host:sm_86", "-o", tmp_path)  # no entry, so no code to build
    assert entries_of(tmp_path) == entries_of(library)


@each_line("defaults.txt")
def test_keys_that_a_solution_leaves_out_mean_the_same(release: Path, words: list[str]) -> None:
    name, solution, defaults = words
    explain = ("explain", release / "library.yaml", "--filter", name, "--source", "--solution")
    assert command(*explain, solution).stdout == command(*explain, f"{solution},{defaults}").stdout


@each_release
def test_a_newer_library_is_refused(release: Path, tmp_path: Path) -> None:
    index = (release / "library/index.tsv").read_text()
    (tmp_path / "index.tsv").write_text(index.replace("library 1", "library 1000", 1))
    assert "version 1000" in command("run", "m=1", "n=1", "k=1", "--library", tmp_path, status=2).stderr
