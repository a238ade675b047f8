"""Today's headers and libraries have every declaration and symbol of version 1.0."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from release import BUILD, ROOT, V1

DECLARATIONS = "".join(header.read_text() for header in sorted(V1.glob("include/gemmsmith/*.h")))


def claims() -> Iterator[str]:
    """Lines of C that compile only beside declarations that agree with the release's."""
    yield from re.findall(r"^GEMMSMITH_API [^;]+;", DECLARATIONS, re.MULTILINE)
    yield from re.findall(r"^typedef [^;{]+;", DECLARATIONS, re.MULTILINE)
    for name, value in re.findall(r"(GEMMSMITH_\w+) = (\w+)", DECLARATIONS):
        yield f'_Static_assert({name} == {value}, "{name}");'
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", DECLARATIONS, re.DOTALL):
        yield f"typedef struct {{{body}}} old_{name};"
        for field in re.findall(r"(\w+);", body):
            types = ", ".join(f"__typeof__((({each}*)0)->{field})" for each in (name, f"old_{name}"))
            yield f'_Static_assert(__builtin_types_compatible_p({types}), "the type of {name}.{field}");'
            yield f'_Static_assert(offsetof({name}, {field}) == offsetof(old_{name}, {field}), "{name}.{field}");'


def errors_against(include: Path) -> str:
    # Naming each function first makes sure that the headers declare it.
    names = ", ".join(f"(void*){name}" for name in re.findall(r"(gemmsmith_\w+)\(", DECLARATIONS))
    head = ["#include <gemmsmith/cublas_preload.h>", "#include <stddef.h>", f"void* functions[] = {{{names}}};"]
    line = [*os.environ.get("CC", "cc").split(), "-std=c11", "-fsyntax-only", f"-I{include}", "-x", "c", "-"]
    done = subprocess.run(line, input="\n".join([*head, *claims()]), capture_output=True, text=True)
    return done.stderr if done.returncode != 0 else ""


def test_signatures_values_and_layouts_are_the_same() -> None:
    assert errors_against(ROOT / "runtime/include") == ""


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("GEMMSMITH_I8 = 6", "GEMMSMITH_I8 = 12", True),
        ("int rank", "int64_t rank", True),
        ("gemmsmith_synchronize", "gemmsmith_wait", True),
        ("int64_t l2_bytes", "double l2_bytes", True),
        ("int launches;", "int graphs; int launches;", True),
        ("} gemmsmith_launch;", "int registers; } gemmsmith_launch;", False),
    ],
)
def test_a_planted_change_is_seen(tmp_path: Path, old: str, new: str, breaks: bool) -> None:
    (tmp_path / "gemmsmith").mkdir()
    for header in V1.glob("include/gemmsmith/*.h"):
        (tmp_path / "gemmsmith" / header.name).write_text(header.read_text().replace(old, new))
    assert bool(errors_against(tmp_path)) == breaks


@pytest.mark.parametrize(
    ("library", "soname"),
    [("libgemmsmith.so", "libgemmsmith.so.1"), ("libgemmsmith_blas.so", None), ("libgemmsmith_cublas.so", None)],
)
def test_symbols_keep_their_names_and_versions(library: str, soname: str | None) -> None:
    path = BUILD / "lib" / library
    if "cublas" in library and not path.exists():
        pytest.skip("this build has no CUDA toolkit")
    listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", path], text=True)
    stored = {line.split()[1] for line in (V1 / "symbols.txt").read_text().splitlines() if line.split()[0] == library}
    assert stored
    assert stored <= set(listing.replace("@@", "@").split())
    assert f"soname: [{soname or library}]" in subprocess.check_output(["readelf", "--dynamic", path], text=True)
