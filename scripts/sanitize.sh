#!/usr/bin/env bash
# sanitize.sh [address] [thread] [fuzz]: runs tests under sanitizers, and the fuzzers. By default it does all three.
#   address   ASan and UBSan over the host code and the emulated kernels
#   thread    TSan over the runtime
#   fuzz      libFuzzer over each reader: a short run from a fixed seed, or with GEMMSMITH_FUZZ_SECONDS that long each
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=scripts/clang.sh
source scripts/clang.sh
# shellcheck source=scripts/configure.sh
source scripts/configure.sh

(($# > 0)) || set -- address thread fuzz
for stage in "$@"; do
  [[ $stage =~ ^(address|thread|fuzz)$ ]] || { echo "usage: $0 [address] [thread] [fuzz]" >&2 && exit 2; }
done

scripts/install.sh --sanitize
clang=$(newest_program clang++)
ASAN_SYMBOLIZER_PATH=$(command -v "$(newest_program llvm-symbolizer)")
export ASAN_SYMBOLIZER_PATH GEMMSMITH_DEVICE=host
export ASAN_OPTIONS=allocator_may_return_null=1:quarantine_size_mb=64 UBSAN_OPTIONS=print_stacktrace=1
export TSAN_OPTIONS=halt_on_error=1:external_symbolizer_path=$ASAN_SYMBOLIZER_PATH

# build SANITIZER TARGET...
build() {
  local folder=build/$1
  configure "$folder" "-DGEMMSMITH_SANITIZE=$1" "-DCMAKE_C_COMPILER=${clang/++/}" "-DCMAKE_CXX_COMPILER=$clang" \
    -DCMAKE_UNITY_BUILD=ON -DCMAKE_{EXE,SHARED,MODULE}_LINKER_FLAGS=-fuse-ld=lld >/dev/null
  shift
  cmake --build "$folder" --parallel "$(nproc)" --target "$@"
}

# run_jobs < LINES: runs each line as a command, on all cores, and shows the output only of those that fail.
run_jobs() {
  # shellcheck disable=SC2016
  xargs -d '\n' -n 1 -P "$(nproc)" bash -f -c '
    if output=$(eval "$0" 2>&1); then echo "passed in $SECONDS s: ${0:0:100}"; exit; fi
    printf "%s\nFAILED: %s\n" "$(tail -n 150 <<<"$output")" "$0"; exit 1'
}

# The GPUs' compilers and drivers are not ours to check, and are slow under a sanitizer.
not_on_the_host='*cuda*:*/hip*:*_hip*:*Gpu*:*Nvrtc*:*Compiler*.*:*OfACard*:Probes.*:Passes.*'

# gtest PROGRAM WANTED [UNWANTED]: prints a job.
gtest() { echo "build/address/tests/$1 --gtest_brief=1 --gtest_filter=$2-$not_on_the_host${3:+:$3}"; }

# The tests left out only repeat, at length, what others run. Kernels are instrumented where they are what is tested,
# and elsewhere come from the cache of the ordinary tests.
check_address() {
  build address {api,blas,client,driver,emulator,generator,harness,kernel,runtime,thread,tune}_tests loading_test
  local instrumented="CXX='$PWD/scripts/sanitized_compiler.sh $clang'"
  {
    echo "$instrumented $(gtest kernel_tests 'On/Covering.*')"
    echo "$instrumented $(gtest kernel_tests '*Fused*:*Conversions*:*PlainKernel*')"
    gtest client_tests '*' 'Reader.StatedLimits*:*EdgeCasesPass*:*ARecordOfFused*'
    gtest tune_tests '*' 'Variations.AllRun*'
    echo "GEMMSMITH_TEST_SOAK=0.2 $(gtest generator_tests '*' 'Candidates.Include*:*EveryShipped*:*OnEveryCard*')"
    gtest api_tests '*' '*/host_Plain'
    gtest harness_tests '*' '*EveryEdgeCase*:*SixteenBit*:*TheBoundAllows*'
    gtest emulator_tests '*'
    gtest runtime_tests '*'
    gtest driver_tests '*'
    gtest thread_tests '*'
    gtest blas_tests '*'
    echo "build/address/tests/loading_test build/address/lib/libgemmsmith.so"
  } | GEMMSMITH_CACHE_DIR=$PWD/build/kernel-cache run_jobs
}

check_thread() {
  build thread thread_tests
  # Each in a process of its own, so that it finds the runtime cold.
  build/thread/tests/thread_tests --gtest_list_tests | sed -n 's|^  |build/thread/tests/thread_tests --gtest_filter=*.|p' |
    run_jobs
}

check_fuzz() {
  build address fuzz_{code,epilogues,libraries,solutions,specs}
  tests/fuzz/jobs.sh build/address | run_jobs
}

for stage in "$@"; do
  echo "== $stage"
  "check_$stage"
done
echo "sanitizers passed"
