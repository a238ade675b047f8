#!/usr/bin/env bash
# Measures the benchmark suites on the first GPU, into a folder of JSON files for benchmarks/summarise.py.
# Needs a finished build and, for the suites that race against it, PyTorch: in $PYTHON, by default python3.
set -euo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
gemmsmith=$root/build/bin/gemmsmith
suites=(dense skinny ragged strided tccg degenerate types tccg-f64 split
  grouped scaled int4 gated fused triangular sparse convolution)

usage() {
  echo "usage: $0 FOLDER [SUITE...]"
  echo "Suites, by default all: ${suites[*]}"
}

# Each takes the name of the file to write, a spec in configs/, and options.

against_vendor() {
  rm -f "$folder/$1.json"
  "$gemmsmith" run "$root/configs/$2.yaml" --device cuda --baseline --json "$folder/$1.json" "${@:3}"
}

against_pytorch() {
  rm -f "$folder/$1.json"
  "${PYTHON:-python3}" "$root/benchmarks/race.py" "$root/configs/$2.yaml" --json "$folder/$1.json" "${@:3}"
}

# Nobody would give a plain GEMM to torch.einsum, so the problems written as `gemm` race against cuBLAS too.
measure_strided() {
  local filters status=0
  mapfile -t filters < <("$gemmsmith" list "$root/configs/strided.yaml" --csv - |
    sed -n 's/^\([^,]*\),"mkb,knb->mnb",.*/--filter=\1/p')
  against_pytorch strided strided --against einsum || status=$?
  against_vendor strided-gemm strided "${filters[@]}" || status=$?
  return $status
}

# Some operations have their best peer in PyTorch. That race is kept as text.
measure_operation() {
  local status=0
  against_vendor "$1" "$1" || status=$?
  "${PYTHON:-python3}" "$root/benchmarks/operations.py" --filter "$1/*" | tee "$folder/$1-pytorch.txt" || status=$?
  return $status
}

measure() {
  case $1 in
    strided) measure_strided ;;
    tccg) against_pytorch tccg tccg --type bf16 --against einsum,gemm ;;
    tccg-f64) against_pytorch tccg-f64 tccg --against einsum,gemm ;;
    degenerate) against_pytorch degenerate degenerate --against copy ;;
    grouped | scaled | fused | sparse | convolution) measure_operation "$1" ;;
    *) against_vendor "$1" "$1" ;;
  esac
}

case ${1-} in
  -h | --help) usage && exit 0 ;;
  "" | -*) usage >&2 && exit 2 ;;
esac
folder=$1
shift
(($# > 0)) || set -- "${suites[@]}"
for suite in "$@"; do
  if [[ " ${suites[*]} " != *" $suite "* ]]; then
    echo "unknown suite: $suite" >&2
    usage >&2
    exit 2
  fi
done
mkdir -p "$folder"

# A suite that fails does not cost the others their turn.
failed=()
for suite in "$@"; do
  echo "== $suite"
  start=$SECONDS
  measure "$suite" || failed+=("$suite")
  echo "== $suite took $((SECONDS - start)) s"
done
if ((${#failed[@]} > 0)); then
  echo "failed: ${failed[*]}" >&2
  exit 1
fi
