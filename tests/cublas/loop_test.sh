#!/usr/bin/env bash
# loop_test.sh COMMAND PRELOAD MOCK: records a program, tunes the record, and runs the program with the library.
# The program loads its cuBLAS as Python extensions do, outside the global scope.
set -euo pipefail
command=$1 preload=$2 mock=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export GEMMSMITH_DEVICE=host GEMMSMITH_LOG=1

cat >program.py <<'END'
import sys
from ctypes import CDLL, byref, c_float, c_void_p

handle = c_void_p()
CDLL(sys.argv[1]).cublasCreate_v2(byref(handle))
a, b, c = (c_float * 6)(1, 2, 3, 4, 5, 6), (c_float * 3)(1, 10, 100), (c_float * 2)()
one = byref(c_float(1))
for _ in range(3):
    status = CDLL(None).cublasGemmEx(handle, 0, 0, 2, 1, 3, one, a, 0, 2, b, 0, 3, one, c, 0, 2, 68, -1)
print("status", status, "c", *c)
END

# expect PATTERN...: each is in the output of the program, run under the preload.
expect() {
  LD_PRELOAD=$preload python3 program.py "$mock" >output 2>&1
  for pattern in "$@"; do
    grep -qE "$pattern" output || { cat output && echo "FAILED: no '$pattern'" && exit 1; }
  done
}

GEMMSMITH_CUBLAS=none expect 'status 16 c 0.0 0.0' '0 calls taken, 3 declined'
GEMMSMITH_LIBRARY=missing expect 'status 16 c 0.0 0.0' 'are left to cuBLAS: .*missing'
GEMMSMITH_RECORD=calls.yaml expect 'status 0 c 1593.0 1926.0' '3 calls taken, 0 declined'
grep '"count": 3' calls.yaml
"$command" tune calls.yaml -o library
GEMMSMITH_CUBLAS=all GEMMSMITH_LIBRARY=library expect 'status 0 c 1593.0 1926.0' 'the library has it'
