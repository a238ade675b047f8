"""Today's headers and libraries have every declaration and symbol of each release."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from release import BUILD, ROOT, V1_1, each_release


def declarations_of(release: Path) -> str:
    text = "".join(header.read_text() for header in sorted(release.glob("include/gemmsmith/*.h")))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def claims(declarations: str) -> Iterator[str]:
    """Lines of C that compile only beside declarations that agree with the release's."""
    yield from re.findall(r"^GEMMSMITH_API [^;]+;", declarations, re.MULTILINE)
    yield from re.findall(r"^typedef [^;{]+;", declarations, re.MULTILINE)
    for name, value in re.findall(r"(GEMMSMITH_\w+) = (\w+)", declarations):
        yield f'_Static_assert({name} == {value}, "{name}");'
    for name, value in re.findall(r"#define (\w+_(?:VERSION|MINOR)) (\d+)", declarations):
        yield f'_Static_assert({name} >= {value}, "{name}");'
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", declarations, re.DOTALL):
        yield f"typedef struct {{{body}}} old_{name};"
        for field in re.findall(r"(\w+)(?:\[\w+\])?;", body):
            types = ", ".join(f"__typeof__((({each}*)0)->{field})" for each in (name, f"old_{name}"))
            yield f'_Static_assert(__builtin_types_compatible_p({types}), "the type of {name}.{field}");'
            yield f'_Static_assert(offsetof({name}, {field}) == offsetof(old_{name}, {field}), "{name}.{field}");'


def errors_against(release: Path, include: Path) -> str:
    declarations = declarations_of(release)
    # Naming each function first makes sure that the headers declare it.
    names = ", ".join(f"(void*){name}" for name in re.findall(r"(gemmsmith_\w+)\(", declarations))
    head = ["#include <gemmsmith/cublas_preload.h>", "#include <stddef.h>", f"void* functions[] = {{{names}}};"]
    line = [*os.environ.get("CC", "cc").split(), "-std=c11", "-fsyntax-only", f"-I{include}", "-x", "c", "-"]
    done = subprocess.run(line, input="\n".join([*head, *claims(declarations)]), capture_output=True, text=True)
    return done.stderr if done.returncode != 0 else ""


@each_release
def test_signatures_values_and_layouts_are_the_same(release: Path) -> None:
    assert errors_against(release, ROOT / "runtime/include") == ""


def errors_after(release: Path, folder: Path, old: str, new: str) -> str:
    (folder / "gemmsmith").mkdir()
    for header in release.glob("include/gemmsmith/*.h"):
        (folder / "gemmsmith" / header.name).write_text(header.read_text().replace(old, new))
    return errors_against(release, folder)


@each_release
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
def test_a_planted_change_is_seen(release: Path, tmp_path: Path, old: str, new: str, breaks: bool) -> None:
    assert bool(errors_after(release, tmp_path, old, new)) == breaks


@pytest.mark.parametrize(
    ("old", "new"),
    [("operands[GEMMSMITH_OPERAND_LIMIT]", "operands[16]"), ("GEMMSMITH_PACKING_VERSION", "GEMMSMITH_FORM_VERSION")],
)
def test_a_planted_change_of_an_array_or_a_macro_is_seen(tmp_path: Path, old: str, new: str) -> None:
    assert errors_after(V1_1, tmp_path, old, new)


@each_release
@pytest.mark.parametrize(
    ("library", "soname"),
    [("libgemmsmith.so", "libgemmsmith.so.1"), ("libgemmsmith_blas.so", None), ("libgemmsmith_cublas.so", None)],
)
def test_symbols_keep_their_names_and_versions(release: Path, library: str, soname: str | None) -> None:
    path = BUILD / "lib" / library
    if "cublas" in library and not path.exists():
        pytest.skip("this build has no CUDA toolkit")
    listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", path], text=True)
    lines = (release / "symbols.txt").read_text().splitlines()
    stored = {symbol for owner, symbol in map(str.split, lines) if owner == library}
    assert stored
    assert stored <= set(listing.replace("@@", "@").split())
    assert f"soname: [{soname or library}]" in subprocess.check_output(["readelf", "--dynamic", path], text=True)
