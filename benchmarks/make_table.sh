#!/usr/bin/env bash
# Makes the shipped table, configs/tables/hopper.tsv, by tuning the suites and the sweep on a Hopper GPU.
#   benchmarks/make_table.sh FOLDER [SECONDS [SPEC...]]
# SECONDS is for the whole run. FOLDER gets the library, and a JSON file of each run's measurements for `gemmsmith fit`.
# Run it again with the same FOLDER to go on after a kill or a short budget. The next build compiles the table in.
set -euo pipefail
if (($# == 0)); then
  echo "usage: $0 FOLDER [SECONDS [SPEC...]]" >&2
  exit 2
fi
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
gemmsmith=$root/build/bin/gemmsmith
folder=$1
seconds=${2:-600}
closing_seconds=6 # for the problems that are under way when the budget ends
mkdir -p "$folder"

# add WEIGHT ARGUMENT...: the problems that `gemmsmith list` gives. Weight decides their share of time and their turn.
specs=()
add() {
  specs+=("$folder/problems-${#specs[@]}.json")
  "$gemmsmith" list "${@:2}" --json - | sed "s/\"count\":1}/\"count\":$1}/" >"${specs[-1]}"
}
if (($# > 2)); then
  add 1 "${@:3}"
else
  add 6 "$root"/configs/{dense,skinny}.yaml
  add 4 "$root"/configs/types.yaml
  # The table has dense problems only, and no split of f64 or c128, which has no kernels of its own.
  add 4 "$root"/configs/split.yaml --filter 'split-[0-9]*' --filter 'split-c64-*'
  add 3 "$root"/configs/{ragged,strided,degenerate}.yaml
  add 2 "$root"/configs/sweep.yaml
  add 2 "$root"/configs/tccg.yaml --type bf16
  add 2 "$root"/configs/tccg.yaml --type f64
fi

held_out=$("$gemmsmith" list "$root/configs/held-out.yaml" --json - | grep -o '"sizes":{[^}]*}')
if grep -ohF "$held_out" "${specs[@]}" >&2; then
  echo "these sizes are in configs/held-out.yaml, and must stay out of the table" >&2
  exit 2
fi

run=1
while [[ -e $folder/measurements-$run.json ]]; do ((++run)); done
# A problem without a winner does not spoil the others' entries.
status=0
"$gemmsmith" tune "${specs[@]}" --device cuda -o "$folder/library" --json "$folder/measurements-$run.json" \
  --share-by count --budget $((seconds > 2 * closing_seconds ? seconds - closing_seconds : (seconds + 1) / 2)) || status=$?

if ! grep -qs sm_90a "$folder/library/index.tsv"; then
  echo "$folder/library has no entries for Hopper, so the table stays as it is" >&2
  exit $((status > 0 ? status : 1))
fi
cp "$folder/library/index.tsv" "$root/configs/tables/hopper.tsv"
exit "$status"
