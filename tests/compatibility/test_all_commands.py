"""The options, spec keys and result files of each release."""

import json
import re
from pathlib import Path

from release import assert_keeps_results, assert_keeps_values, command, each_line, each_release


@each_release
def test_a_spec_means_the_same(release: Path) -> None:
    stored = json.loads((release / "spec.json").read_text(encoding="utf-8"))
    for spec in ("spec.yaml", "spec.json"):
        listed = command("list", release / spec, "--json", "-").stdout
        assert_keeps_values(json.loads(listed.replace(f"{release}/", "")), stored)  # a matrix's file has its folder


@each_line("calls.txt")
def test_options_and_results(release: Path, words: list[str], tmp_path: Path) -> None:
    stem, *call = words
    paths = {"SPEC": release / "spec.yaml", "LIBRARY": release / "library", "OUT": tmp_path / "out"}
    outputs = ("--json", tmp_path / f"{stem}.json", "--csv", tmp_path / f"{stem}.csv")
    command(*(paths.get(word, word) for word in call), *outputs)
    if stem != "-":
        assert_keeps_results(release, stem, tmp_path)


@each_release
def test_stored_results_open_whole(release: Path) -> None:
    page = command("report", release / "results/timed.json", "--output", "-").stdout
    (data,) = re.findall(r'type="application/json">(.*?)</script>', page, re.DOTALL)
    (shown,) = json.loads(data)
    stored = json.loads((release / "results/timed.json").read_text())
    assert (shown["device"], shown["versions"]) == (stored["device"]["model"], stored["versions"])
    for ours, record in zip(shown["problems"], stored["problems"], strict=True):
        keys = ["name", "status", "reason", "solution", "error", "time_us", "tflops", "gb_per_s", "baseline_us"]
        assert [ours.get(key) or None for key in keys] == [record.get(key) or None for key in keys]
        assert all(ours[key] == record["problem"][key] for key in ("contraction", "sizes", "types"))


@each_release
def test_newer_results_are_refused(release: Path, tmp_path: Path) -> None:
    newer = json.loads((release / "results/timed.json").read_text()) | {"format_version": 1000}
    (tmp_path / "newer.json").write_text(json.dumps(newer))
    assert "version 1000" in command("report", tmp_path / "newer.json", "-o", "-", status=2).stderr
