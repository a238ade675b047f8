#!/usr/bin/env bash
# Makes the shipped table, configs/tables/hopper.tsv, by tuning the sweep and the suites on a Hopper GPU.
#   scripts/make_table.sh FOLDER [SECONDS [SPEC...]]
# FOLDER gets the library, and a JSON file of each run's measurements. Run it again with the same FOLDER to go on after
# a kill or a short budget. The next build compiles the table in.
set -euo pipefail
if (($# == 0)); then
  echo "usage: $0 FOLDER [SECONDS [SPEC...]]" >&2
  exit 2
fi
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
folder=$1
seconds=${2:-600}
specs=("${@:3}")
if ((${#specs[@]} == 0)); then
  specs=("$root"/configs/{dense,skinny,ragged,strided,degenerate,tccg,sweep}.yaml)
fi

mkdir -p "$folder"
run=1
while [[ -e $folder/measurements-$run.json ]]; do ((++run)); done
"$root/build/bin/gemmsmith" tune "${specs[@]}" --device cuda --budget "$seconds" -o "$folder/library" \
  --json "$folder/measurements-$run.json"

if ! grep -q sm_90a "$folder/library/index.tsv"; then
  echo "$folder/library has no entries for Hopper, so the table stays as it is" >&2
  exit 1
fi
cp "$folder/library/index.tsv" "$root/configs/tables/hopper.tsv"
