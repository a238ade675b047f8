"""The page of `gemmsmith report` as a browser draws it, from made-up results."""

import html
import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

import pytest

import gemmsmith

COMMAND = Path(gemmsmith.__file__).resolve().parents[2] / "bin/gemmsmith"
BROWSER = shutil.which("chromium") or shutil.which("google-chrome") or ""
HOSTILE = "</script><img src=x>\"'&amp;<!--"

if not BROWSER:
    pytest.skip("neither chromium nor google-chrome is installed", allow_module_level=True)


def sweep(name: str, times_us: dict[int, float]) -> list[dict[str, Any]]:
    return [
        {
            "name": f"{name}/n={n}",
            "status": "passed",
            "time_us": us,
            "tflops": n / us,
            "gb_per_s": 1000 / us,
            "baseline_us": 36,
            "problem": {"contraction": "mk,kn->mn", "sizes": {"m": 8, "n": n, "k": 8}, "types": {"a": "f16"}},
        }
        for n, us in times_us.items()
    ]


def draw(folder: Path, *files: dict[str, Any], then: str = "") -> str:
    """The main element, once the page's script and `then` have run."""
    paths = [folder / f"{i}.json" for i in range(len(files))]
    for path, file in zip(paths, files, strict=True):
        path.write_text(json.dumps(file))
    page = folder / "page.html"
    subprocess.run([COMMAND, "report", *paths, "-o", page], check=True)
    page.write_text(f'{page.read_text()}<script type="module">{then}</script>')
    options = ["--headless", "--no-sandbox", "--disable-background-networking", f"--user-data-dir={folder}/profile"]
    done = subprocess.run([BROWSER, *options, "--dump-dom", page.as_uri()], capture_output=True, text=True, timeout=120)
    return done.stdout.split("<main>")[1].split("</main>")[0]


def test_two_runs_are_drawn_compared_and_sorted(tmp_path: Path) -> None:
    before, after = sweep(HOSTILE, {1: 18, 2: 144, 4: 36}), sweep(HOSTILE, {1: 9, 2: 18})
    sort = "[...document.querySelectorAll('th')].find((heading) => heading.textContent.startsWith('Time')).click()"
    main = draw(tmp_path, {"problems": before}, {"problems": after}, then=sort)
    assert "Above 1, 1.json is faster. Geometric mean 4.00x over 2, from 2.00x to 8.00x." in main
    assert "1 only in 0.json, and 0 only in 1.json" in main
    assert main.count('class="bar"') == 2 + 3 + 2
    assert main.count("<circle") == 5 + 5  # the roofline and the sweep
    assert "NaN" not in main
    assert f'<td class="">{html.escape(HOSTILE, quote=False)}/n=4<' in main
    times = re.findall(r'passed</span></td><td class="number">([\d.]+)', main.split("<h2>Problems")[1])
    assert times == ["9.00", "18.0", "18.0", "36.0", "144"]


def test_the_host_device_has_no_times_and_says_so(tmp_path: Path) -> None:
    main = draw(tmp_path, {"device": {"is_gpu": False}, "problems": sweep("decode", {1: 18, 2: 144})})
    assert "ran on the host device" in main
    assert "decode/n=2" in main
    assert "<svg" not in main
    assert "TFLOP/s" not in main
