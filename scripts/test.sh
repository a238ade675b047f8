#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test. Those that need a GPU are listed as skipped where there is
# none. Arguments go to ctest.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

scripts/install.sh --test
scripts/build.sh
ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error "$@"
