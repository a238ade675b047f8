#!/usr/bin/env bash
# From a fresh machine to validated kernels: installs what is missing, builds, and runs configs/quickstart.yaml on the
# GPU, or on the host device if there is none. Arguments go to `gemmsmith run`.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

scripts/install.sh
scripts/build.sh gemmsmith_command gemmsmith_libraries
build/bin/gemmsmith run configs/quickstart.yaml "$@"
