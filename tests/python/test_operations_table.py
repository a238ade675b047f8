"""Every cell of the table in docs/operations.md, against the build that holds the package."""

import inspect
import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pytest

import gemmsmith as gs

ROOT = Path(__file__).parents[2]
BUILD = Path(gs.__file__).parents[2]
Row = dict[str, str]


def read_table() -> list[Row]:
    section = (ROOT / "docs/operations.md").read_text().split("## Ways in")[1].split("\n## ")[0]
    text = re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", section).replace("**", "")
    lines = [[cell.strip() for cell in line.strip("|").split("|")] for line in text.splitlines() if line[:2] == "| "]
    return [dict(zip(lines[0], cells, strict=True)) for cells in lines[1:]]


TABLE = read_table()
ARCHITECTURES = {arch: column for column in TABLE[0] for arch in re.findall(r"sm_\w+|gfx\w+", column)}
each_row = pytest.mark.parametrize("row", TABLE, ids=lambda row: f"{row['Operation']}, {row['Types']}")

SMALL = {"g": 2, "m": 4, "n": 4, "k": 4, "r": 3}
LARGE = {"g": 2, "m": 8192, "n": 8192, "k": 8192, "r": 3}

X: Any = np.arange(16, dtype=np.float32).reshape(4, 4) % 5 - 2
W: Any = np.stack([X, X.T])
LOWER: Any = np.tril(X, -1) + np.eye(4, dtype=np.float32)
ENDS: Any = np.array([1, 4], np.int32)


def csr_of(dense: Any) -> Any:
    try:
        return __import__("scipy.sparse").sparse.csr_matrix(dense)
    except ImportError:
        return pytest.importorskip("torch").from_numpy(dense).to_sparse_csr()


class Example(NamedTuple):
    keys: dict[str, Any]  # of a spec, but for its types and sizes
    call: Callable[[], Any]
    expected: Any


EXAMPLES = {
    "ragged groups": Example(
        {"contraction": "mk,gnk->mn", "ragged": {"index": "m", "groups": "g"}},
        lambda: gs.grouped_mm(X, W, ENDS),
        np.concatenate([X[:1] @ X, X[1:] @ X.T]),
    ),
    "gathers": Example(
        {"gather": {"a": {"index": "m", "extent": 5}}},
        lambda: gs.grouped_mm(W, W, gather=np.array([3, 0], np.int32)),
        W[:, [3, 0]] @ W,
    ),
    "lists": Example(
        {"members": [{}, {"sizes": {"n": 3}}]},
        lambda: np.concatenate(gs.contract_many("mk,nk->mn", [np.float64(X[:1]), np.float64(X)], [np.float64(X)] * 2)),
        np.concatenate([X[:1], X]) @ X.T,
    ),
    "scales for rows": Example(
        {"block_scales": {"a": {"m": 1}, "b": {"n": 1}}},
        lambda: gs.contract("mk,kn->mn", X, X, scale_a=X[:, :1]),
        X * X[:, :1] @ X,
    ),
    "scales for blocks": Example(
        {"block_scales": {"a": {"m": 1, "k": 128}, "b": {"n": 128, "k": 128}}},
        lambda: gs.contract("mk,kn->mn", X, X, scale_a=X[:, :2]),
        X * X[:, [0, 0, 1, 1]] @ X,
    ),
    "packed weights": Example(
        {"types": {"b": "packed_i4"}, "block_scales": {"b": {"n": 1, "k": 128}}},
        lambda: gs.contract("mk,nk->mn", X.astype(np.float16), gs.pack_weights(X.astype(np.int8), 2)),
        2 * X @ X.T,
    ),
    "triangular outputs": Example(
        {"triangle": "lower"},
        lambda: gs.contract("mk,kn->mn", X, X, triangle="lower"),
        np.tril(X @ X),
    ),
    "TRSM": Example(
        {"triangular": {"uplo": "lower", "solve": True}},
        lambda: gs.trsm(LOWER, LOWER @ X),
        X,
    ),
    "TRMM": Example(
        {"triangular": {"uplo": "lower"}},
        lambda: gs.trmm(X, X.copy()),
        np.tril(X) @ X,
    ),
    "CSR times dense": Example(
        {"contraction": "mk,kn->mn", "sparse": {"per_row": 3}},
        lambda: gs.contract("mk,kn->mn", csr_of(X), X),
        X @ X,
    ),
    "windows": Example(
        {"contraction": "mk,nrk->mn", "windows": {"a": [{"position": "m", "tap": "r", "padding": 1}]}},
        lambda: gs.contract("mkr,rkn->mn", gs.windows(X, 2, 0), W),
        X[:-1] @ X + X[1:] @ X.T,
    ),
    "gates": Example(
        {"contraction": "mk,gnk->mn", "gate": "g"},
        lambda: gs.contract("mk,gkn->mn", X, W, gate="g"),
        (X @ X) * (X @ X.T),
    ),
    "epilogues": Example(
        {"epilogue": "d = relu(acc) + u", "tensors": {"u": "mn"}},
        lambda: gs.contract("mk,kn->mn", X, X, epilogue="d = relu(acc) + u", tensors={"u": X}),
        np.maximum(X @ X, 0) + X,
    ),
    "splits": Example(
        {"compute": "split"},
        lambda: gs.contract("mk,kn->mn", X, X, compute="split"),
        X @ X,
    ),
}


def names_in(cell: str) -> list[str]:
    names = re.findall(r"`([^`]+)`", cell)
    assert names or cell == "no"
    return names


def problem_of(row: Row, type_name: str, sizes: dict[str, int]) -> dict[str, Any]:
    keys: dict[str, Any] = {"contraction": "mk,nk->mn", **EXAMPLES[row["Operation"]].keys}
    if "types" in keys:
        keys["types"] = {"a": type_name, **keys["types"]}
    else:
        keys["type"] = type_name
    used = {letter: extent for letter, extent in sizes.items() if letter in keys["contraction"]}
    return {"name": f"{row['Operation']} in {type_name}", "sizes": used, **keys}


def command(problems: list[dict[str, Any]], *arguments: str | Path, **variables: str) -> Any:
    run = subprocess.run(
        [BUILD / "bin/gemmsmith", arguments[0], "-", *arguments[1:], "--json", "-"],
        input=json.dumps({"problems": problems}),
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def exports_of(library: str) -> set[str]:
    path = BUILD / "lib" / library
    if not (path.exists() and shutil.which("nm")):
        pytest.skip(f"there is no {library}, or no nm to read it")
    listing = subprocess.run(["nm", "-D", "--defined-only", path], capture_output=True, text=True, check=True).stdout
    return {line.split()[-1].partition("@")[0] for line in listing.splitlines()}


def test_every_example_has_a_row() -> None:
    assert {row["Operation"] for row in TABLE} == set(EXAMPLES)


@each_row
def test_c_and_cxx(row: Row) -> None:
    c, cxx = ((ROOT / f"runtime/include/gemmsmith/gemmsmith.{ending}").read_text() for ending in ("h", "hpp"))
    (name,) = names_in(row["C, C++"])
    if name.isupper():
        assert f" GEMMSMITH_{name} = " in c
    else:
        assert f" gemmsmith_problem_{name}(" in c
        assert f"Problem& {name}(" in cxx
        assert f"gemmsmith_problem_{name}" in exports_of("libgemmsmith.so")


@each_row
def test_python(row: Row) -> None:
    example = EXAMPLES[row["Operation"]]
    (name,) = names_in(row["Python"])
    assert (name if name.endswith("=") else f"gs.{name}(") in inspect.getsource(example.call)
    np.testing.assert_array_equal(example.call(), example.expected)


@each_row
def test_spec_command_and_recorder(row: Row, tmp_path: Path) -> None:
    (word,) = names_in(row["Spec"])
    problems = [problem_of(row, row["Types"].split(", ")[0], SMALL)]
    assert f'"{word}"' in json.dumps(problems)
    assert (row["Command"], row["Recorder"]) == ("yes", "yes")

    record = tmp_path / "record.json"
    assert command(problems, "run", GEMMSMITH_RECORD=str(record))["summary"]["passed"] == 1
    assert command(problems, "explain")["problems"][0]["launches"]
    recorded = json.loads(record.read_text())["problems"]
    assert f'"{word}"' in json.dumps(recorded)

    for maker in ("tune", "generate"):
        library = tmp_path / maker
        command(problems, maker, "--device", "host", "-o", library)
        assert "the library" in command(problems, "explain", "--library", library)["problems"][0]["reason"]


@pytest.mark.parametrize(
    ("column", "library", "pattern"),
    [
        ("BLAS", "libgemmsmith_blas.so", r"([sdcz])([a-z]+?)(?:(?<=gemmt)r)?_"),
        ("Preload", "libgemmsmith_cublas.so", r"cublas(?:([SDCZ])(?=gemm|tr|sy|he)|(?=LtMatmul$))([A-Za-z]+)(?:_v2)?"),
    ],
)
def test_front_ends_export_just_these_routines(column: str, library: str, pattern: str) -> None:
    matches = filter(None, (re.fullmatch(pattern, symbol) for symbol in exports_of(library)))
    exported = {((match[1] or "").lower(), match[2]) for match in matches}
    letters = {"f32": "s", "f64": "d", "c64": "c", "c128": "z"}
    named = {
        (letters[type_name] if name != "LtMatmul" else "", name)
        for row in TABLE
        for name in names_in(row[column])
        for type_name in row["Types"].split(", ")
    }
    assert named <= exported
    dense = {"gemmEx", "gemmBatched", "gemmStridedBatched"}
    assert {name for _, name in exported} - dense == {name for _, name in named}


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_large_problems_get_these_families(arch: str) -> None:
    problems, expected = [], {}
    for row in TABLE:
        usual, *exceptions = row[ARCHITECTURES[arch]].split("; ")
        family = next((each.split()[0] for each in exceptions if arch in re.split(",? ", each)), usual)
        for type_name in row["Types"].split(", "):
            problems.append(problem_of(row, type_name, LARGE))
            expected[problems[-1]["name"]] = family
    explained = command(problems, "explain", "--device", f"host:{arch}")["problems"]
    assert {each["name"]: each["solution"].partition(",")[0] for each in explained} == expected
