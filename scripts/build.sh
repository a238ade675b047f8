#!/usr/bin/env bash
# Configures build/ with the CUDA toolkit that is at hand, and builds the targets named, or else all.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=scripts/cuda.sh
source scripts/cuda.sh

options=(--log-level=WARNING)
if [[ ! -f build/CMakeCache.txt ]]; then options+=(-G Ninja); fi
if [[ $(cuda_home) == "$private_cuda_home" ]]; then
  # With its libraries on the run path, the programs need no environment to find them.
  options+=("-DGEMMSMITH_CUDA_INCLUDE_DIR=$private_cuda_home/include" "-DCMAKE_BUILD_RPATH=$private_cuda_home/lib64")
fi

cmake -S . -B build "${options[@]}"
cmake --build build --parallel "$(nproc)" --target "${@:-all}"
