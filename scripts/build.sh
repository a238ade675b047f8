#!/usr/bin/env bash
# Configures build/ with the CUDA toolkit that is at hand, and builds the targets named, or else all.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=scripts/configure.sh
source scripts/configure.sh

configure build
cmake --build build --parallel "$(nproc)" --target "${@:-all}"
