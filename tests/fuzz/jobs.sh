#!/usr/bin/env bash
# jobs.sh BUILD: makes the fuzzers' seeds from files of the project, and prints a command for each run.
set -euo pipefail
shopt -s nullglob
build=$1
work=$build/fuzz
rm -rf "$work/seeds"
mkdir -p "$work"/seeds/{specs,logs,solutions,libraries,epilogues,code}
seeds=$work/seeds

# one_each FOLDER PERIOD BEFORE AFTER < LINES: a seed from one line in each PERIOD. Small seeds run quickly.
one_each() {
  awk -v folder="$seeds/$1" -v period="$2" -v before="$3" -v after="$4" \
    'NR % period == 0 { file = folder "/line" NR; printf "%s%s\n%s", before, $0, after >file; close(file) }'
}

cp configs/{quickstart,fused,strided}.yaml tests/client/formats/{tensile_*.yaml,sizes.csv} tests/client/reports/*.yaml "$seeds/specs"
grep -h '^  - {.*}$' tests/cases/{edge,fused}.yaml | one_each specs 1 'problems:\n' ''
sed -n '/^defaults:/ { h; d }; /^  - {.*}$/ { x; p; x; s/^/problems:\n/; p }' tests/cases/operations.yaml |
  split -l 3 - "$seeds/specs/operation"
echo '{"problems": [{"contraction": "mk,kn->mn", "sizes": {"m": [1, 2], "n": 3, "k": 4}, "type": "f32"}]}' >"$seeds/specs/json"
echo 'bik,kj->bij b=8 i=[1,64] j=64 k=32 type=f16 a.offset=1' >"$seeds/specs/words"

cp tests/client/formats/{*.log,tunableop.csv} tests/client/reports/*.{log,txt,sh,md,csv} "$seeds/logs"
cat tests/client/formats/{cublaslt,hipblaslt,rocblas}.log | one_each logs 1 '' ''

mapfile -t indexes < <(find configs tests -name hopper.tsv -o -name index.tsv | sort)
entries() { grep -hP '^[^#\t]+\t\d+x' "$@"; }
entries configs/tables/hopper.tsv | cut -f 3,4 | one_each solutions 5 '' ''
entries "${indexes[@]:1}" | cut -f 3,4 | split -l 1 - "$seeds/solutions/stored"
entries configs/tables/hopper.tsv | one_each libraries 12 'gemmsmith library 1\ndevice\tsm_90a\tcard\t-\n' 'end\n'
cp tests/compatibility/v1/library/index.tsv "$seeds/libraries"

grep -hoP 'epilogue: "\K[^"]+' tests/cases/operations.yaml | while read -r text; do
  echo "$(grep -owE '[uvwy]|bias|skip|pre' <<<"$text" | sort -u | paste -sd ' ')"$'\n'"$text"
done | split -l 2 - "$seeds/epilogues/case"

head -c 256 "$build/tests/fuzz_code" >"$seeds/code/elf"
printf '\0\1\2\3.vgpr_count\315\1\0..' >"$seeds/code/metadata"

# The readers' own short strings are the words of their formats.
grep -rhoE '"[A-Za-z_][A-Za-z0-9_.=-]{1,30}"' client/spec generator/model runtime/library |
  LC_ALL=C sort -u >"$work/words"

# job NAME PROGRAM RUNS: a long run keeps what it learns for the next one, and a short one starts afresh.
job() {
  local corpus=$seeds/$1 length="-seed=1 -runs=$3" found=(tests/fuzz/found/"$1"*/)
  if [[ -n ${GEMMSMITH_FUZZ_SECONDS:-} ]]; then
    mkdir -p "$work/corpus/$1"
    corpus="$work/corpus/$1 $corpus" length=-max_total_time=$GEMMSMITH_FUZZ_SECONDS
  fi
  echo "$build/tests/fuzz_$2 $length $corpus ${found[*]} -max_len=4096 -timeout=60 -dict=$work/words" \
    "-artifact_prefix=$work/$1-"
}

job specs specs 4000
job logs specs 4000
job libraries libraries 800
job solutions solutions 10000
job epilogues epilogues 3000
job code code 500
