#!/usr/bin/env bash
# The stress test of docs/validation.md: random problems, memcheck, background compiling and a soak, on the first GPU.
# It builds the program if build/ lacks it. Arguments go to the program; --help lists them.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=scripts/cuda.sh
source scripts/cuda.sh

if [[ ! -x build/bin/gemmsmith_stress ]]; then scripts/build.sh gemmsmith_stress gemmsmith_command gemmsmith_builtin; fi
if toolkit=$(cuda_home) && [[ -n $toolkit ]]; then PATH=$PATH:$toolkit/bin; fi

# Thousands of kernels that nothing else will ask for do not belong in the user's cache.
if [[ -z ${GEMMSMITH_CACHE_DIR:-} ]]; then
  GEMMSMITH_CACHE_DIR=$(mktemp -d)
  export GEMMSMITH_CACHE_DIR
  trap 'rm -rf "$GEMMSMITH_CACHE_DIR"' EXIT
fi
# It tests the library as it is shipped.
unset GEMMSMITH_COSTS GEMMSMITH_LIBRARY GEMMSMITH_TABLE GEMMSMITH_JIT
build/bin/gemmsmith_stress "$@"
