#!/usr/bin/env bash
# Usage: stress_test.sh TEST STRESS COMMAND. Tiny runs of the stress test on the host device. Faults are planted by a
# compiler that first edits the kernel's source.
set -euo pipefail
name=$1 stress=$2
PATH=$(dirname "$3"):$PATH
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
export GEMMSMITH_CACHE_DIR=$folder/cache
tiny=(--device host --problems 30 --kernels 6 --max-products 4096 --jobs 2 --background-problems 1)

# expect STATUS PATTERN COMMAND...
expect() {
  local status=0
  "${@:3}" >"$folder/output" 2>&1 || status=$?
  if ((status != $1)) || ! grep -qE "$2" "$folder/output"; then
    cat "$folder/output"
    echo "expected status $1 and '$2' of: ${*:3}"
    exit 1
  fi
}

# Has every compiled kernel run a statement once it has read its scalars.
plant() {
  cat >"$folder/compiler" <<END
#!/usr/bin/env bash
for word; do if [[ \$word == *.cpp ]]; then sed -i 's/return scalars;/$1; &/' "\$word"; fi; done
exec ${CXX:-c++} "\$@"
END
  chmod +x "$folder/compiler"
  export CXX=$folder/compiler
}

case $name in
  PassesOnTheHostDevice)
    expect 0 'random passed.*background passed.*soak passed' "$stress" "${tiny[@]}" --allow-gaps --soak-seconds 1
    expect 1 'no problem has: .*size 4 tiles an SM' "$stress" "${tiny[@]}" random
    expect 1 'compute-sanitizer is not on the PATH' env PATH="$folder" "$stress" "${tiny[@]}" memcheck
    ;;
  DrawsEveryOperation)
    expect 0 'drew 120 problems' "$stress" --device host --problems 120 --kernels 140 --jobs 2 --allow-gaps --dry-run
    for operation in ragged gather list scales packed triangle triangular sparse windows gate epilogue; do
      grep -qE "^  (operation)? +$operation .* [1-9]" "$folder/output" || { echo "no problem has $operation" && exit 1; }
    done
    ;;
  SanitizesEveryFamily)
    # So small a draw lacks some types, which memcheck does not ask for. The build may lack built-in kernels.
    expect 1 'for memcheck' "$stress" --device host --problems 1500 --kernels 720 --max-products 1048576 --jobs 2 --dry-run
    gaps=$(sed -n '1,/^for memcheck/d; s/.*no problem has: //p' "$folder/output")
    if grep -q 'this device has no built-in kernels' "$folder/output"; then allowed='built in dense; built in operations'; fi
    [[ $gaps == "${allowed:-}" ]] || { echo "memcheck lacks: $gaps" && exit 1; }
    ;;
  FailsOnAWrongResult)
    plant 'scalars.alpha = scalars.alpha + scalars.alpha'
    expect 1 'FAILED: .* values are wrong' "$stress" "${tiny[@]}" --allow-gaps random
    expect 1 'values are wrong' bash -c "$(grep -m1 'gemmsmith run' "$folder/output")"
    expect 1 'FAILED: .* values are wrong' "$stress" "${tiny[@]}" --allow-gaps --soak-seconds 1 soak
    expect 1 'FAILED: .* values are wrong' "$stress" "${tiny[@]}" --allow-gaps background
    ;;
  FailsOnACrash)
    plant '__builtin_trap()'
    expect 1 '^FAILED: its process died' "$stress" "${tiny[@]}" --allow-gaps random
    grep -q 'gemmsmith run' "$folder/output"
    ;;
  *) exit 2 ;;
esac
