#!/usr/bin/env bash
# nvcc_test.sh GEMMSMITH [NVCC]: what `explain --source` prints compiles as it is, for each family and for a pack.
set -euo pipefail
gemmsmith=$1
nvcc=${2:-}
if [[ ! -x $nvcc ]]; then
  echo "skipped: nvcc was not found"
  exit 77
fi

folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

# compile TYPE SOLUTION KERNEL [NVCC OPTION...]
compile() {
  echo "problems: [{gemm: {m: 512, n: 512, k: 512}, type: $1}]" |
    "$gemmsmith" explain - --device host --solution "$2" --source >"$folder/kernel.cu"
  "$nvcc" -std=c++20 -arch=sm_90a -cubin -Xptxas -v "${@:4}" -o "$folder/kernel.cubin" "$folder/kernel.cu" 2>&1 |
    tee "$folder/log"
  grep -q "entry function '$3" "$folder/log"
}

compile bf16 wgmma,m=64,n=64,k=64,a=pack-k,warps=4 gemmsmith_wgmma
compile bf16 wgmma,m=64,n=64,k=64,a=pack-k,warps=4 gemmsmith_copy -DGEMMSMITH_KERNEL=0
compile f64 mma,m=32,n=16,k=8,a=gather,b=gather,d=threads gemmsmith_mma
compile c64 plain plain_c64
