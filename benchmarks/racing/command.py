"""What race.py and operations.py share as commands: the problems that they are asked for, and a failure's line."""

import argparse
import fnmatch
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from . import BUILD


def add_command_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--command", default=BUILD / "bin/gemmsmith", help="the gemmsmith command, which reads specs")


def list_problems(command: str | Path, *arguments: str | Path) -> list[dict[str, Any]]:
    """As `gemmsmith list --json` writes them. If that fails it has said why, and the script ends with its status."""
    listing = subprocess.run([command, "list", *arguments, "--json", "-"], stdout=subprocess.PIPE)
    if listing.returncode != 0:
        sys.exit(listing.returncode)
    return list(json.loads(listing.stdout)["problems"])


def is_wanted(name: str, globs: list[str] | None) -> bool:
    return any(fnmatch.fnmatchcase(name, glob) for glob in globs or ["*"])


def first_line(error: Exception) -> str:
    return (str(error) or type(error).__name__).splitlines()[0]
