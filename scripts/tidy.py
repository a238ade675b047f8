"""tidy.py PROGRAM BUILD FILE...: runs clang-tidy on all cores, and fails if it finds anything.

Most of its time goes on the libraries' headers, so the sources that a target has in one folder are read as one unit.
They are pasted together and not included, because some checks look only at the main file.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

# It makes readability-duplicate-include forget the file before.
SEPARATOR = "#undef GEMMSMITH_NEXT_FILE\n"


@dataclass(frozen=True)
class Command:
    directory: str
    target: str
    arguments: tuple[str, ...]  # without the source and the output

    def entry_for(self, source: Path, *options: str) -> dict[str, object]:
        arguments = [*self.arguments, *options, "-c", str(source)]
        return {"directory": self.directory, "file": str(source), "arguments": arguments}


@dataclass
class Unit:
    path: Path
    parts: list[tuple[int, Path]] = field(default_factory=list)  # the lines before each source, and the source

    def with_true_places(self, output: str) -> str:
        def place(match: re.Match[str]) -> str:
            before, source = max(part for part in self.parts if part[0] <= int(match[1]))
            return f"{source}:{int(match[1]) - before}"

        return re.sub(re.escape(str(self.path)) + r":(\d+)", place, output) if self.parts else output


def read_commands(build: Path) -> dict[Path, list[Command]]:
    """By source, whether or not the build itself is in batches."""
    commands = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        output = words.index("-o")
        command = Command(entry["directory"], words[output + 1].partition(".dir/")[0], tuple(words[:output]))
        file = Path(entry["file"])
        sources = re.findall(r'#include "(.*)"', file.read_text()) if file.parent.name == "Unity" else [file]
        for source in sources:
            commands[Path(source).resolve()].append(command)
    return commands


def paste(sources: list[Path], path: Path) -> Unit:
    unit, text = Unit(path), ""
    for source in sources:
        text += SEPARATOR
        unit.parts.append((text.count("\n"), source))
        text += source.read_text()
    path.write_text(text)
    return unit


def make_units(files: list[Path], commands: dict[Path, list[Command]], scratch: Path) -> list[Unit]:
    """Also writes their commands to `scratch`."""
    entries = [command.entry_for(source) for source, own in commands.items() for command in own]
    units = []
    batches = defaultdict(list)
    for file in files:
        if file.suffix == ".cpp" and len(commands.get(file, [])) == 1:
            batches[commands[file][0], file.parent].append(file)
        else:
            units.append(Unit(file))
    for number, ((command, folder), sources) in enumerate(batches.items()):
        if len(sources) == 1:
            units.append(Unit(sources[0]))
        else:
            units.append(paste(sources, scratch / f"batch{number}.cpp"))
            entries.append(command.entry_for(units[-1].path, f"-iquote{folder}"))
    (scratch / "compile_commands.json").write_text(json.dumps(entries))
    return sorted(units, key=lambda unit: -unit.path.stat().st_size)


def main(program: str, build: str, *names: str) -> int:
    folder = Path(build).resolve()
    options = ["--quiet", "--config-file=.clang-tidy", "--extra-arg=-Wno-unknown-warning-option"]
    if re.search(r"-2\d$", program):
        options.append(f"--extra-arg=--warning-suppression-mappings={Path('scripts/clang_warnings.txt').resolve()}")
    with tempfile.TemporaryDirectory(prefix="tidy-", dir=folder) as scratch:

        def is_clean(unit: Unit) -> bool:
            result = subprocess.run([program, *options, "-p", scratch, unit.path], capture_output=True, text=True)
            if result.returncode != 0:
                print(unit.with_true_places(result.stdout or result.stderr), end="", flush=True)
            return result.returncode == 0

        units = make_units([Path(name).resolve() for name in names], read_commands(folder), Path(scratch))
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            return 0 if all(list(pool.map(is_clean, units))) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
