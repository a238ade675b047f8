#!/usr/bin/env bash
# Fails if a page names a test, as `Suite.Name`, that does not exist. It reads the sources, so that it also knows the
# tests that this build leaves out. Run it from the project's root.
set -euo pipefail

page=$1
named=$(grep -oP '\x60[A-Z][A-Za-z0-9]+\.[A-Z][A-Za-z0-9]+\x60' "$page" | tr -d '`' | sort -u)
defined=$(grep -rhoE --include='*.cpp' --include=CMakeLists.txt '^TEST(_[FP])?\(\w+, \w+|NAME \w+\.\w+' tests |
  sed -E 's/^(TEST[_FP]*\(|NAME )//; s/, /./' | sort -u)
missing=$(comm -23 <(echo "$named") <(echo "$defined"))
if [[ -n $missing ]]; then
  printf '%s names tests that do not exist:\n%s\n' "$page" "$missing" >&2
  exit 1
fi
