#!/usr/bin/env bash
# Makes Hopper's built-in set, configs/builtin/hopper.tsv, from configs/builtin/candidates.tsv on a Hopper GPU.
#   benchmarks/make_builtin_set.sh FOLDER [SEED COUNT]...
# It races the candidates on COUNT random problems for each SEED, and on the GEMM suites, into FOLDER, and then uses all
# the races that FOLDER holds. So with no seed it needs no GPU. The next build compiles the set in.
set -euo pipefail
if (($# % 2 == 0)); then
  echo "usage: $0 FOLDER [SEED COUNT]..." >&2
  exit 2
fi
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
folder=$1
shift
kernels=356 # which fit 25 MB, and take under four minutes to compile on two cores
mkdir -p "$folder"
export GEMMSMITH_BUILTIN_SET=$root/configs/builtin/candidates.tsv

# race NAME SPEC
race() {
  "$root/build/bin/gemmsmith" run "$2" --device cuda --solution builtin --all-solutions --timing-ms 2 \
    --json "$folder/races-$1.json" >"$folder/races-$1.txt"
}

if (($# > 0)); then
  for suite in dense skinny ragged types; do race "$suite" "$root/configs/$suite.yaml"; done
fi
while (($# > 0)); do
  "$root/benchmarks/draw.py" "$1" "$2" >"$folder/problems.json"
  race "$1" "$folder/problems.json"
  shift 2
done

# A suite is small beside a draw, so its races count twice, and those of the large GEMMs four times.
races=("$folder"/races-*.json "$folder"/races-{dense,dense,dense,skinny,ragged,types}.json)
"$root/build/bin/gemmsmith_builtin_set" price "${races[@]}" >"$folder/priced.tsv"
cp "$folder/priced.tsv" "$GEMMSMITH_BUILTIN_SET"
"$root/build/bin/gemmsmith_builtin_set" choose "$kernels" "${races[@]}" >"$folder/chosen.tsv"
cp "$folder/chosen.tsv" "$root/configs/builtin/hopper.tsv"
