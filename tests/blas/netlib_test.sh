#!/usr/bin/env bash
# netlib_test.sh LIBRARY blas|cblas|lapack|pblas s|d|c|z [passed]: one of Netlib's own testers, with our library
# preloaded. With `passed` no device is named, and the calls must all go on to Netlib's BLAS.
#
# The testers exit with 0 when they fail, and pass when the preload is ignored. So a run counts only if it prints its
# lines of success and none of failure, and our library reports the calls. Exit status 77: the tester is not installed.
set -euo pipefail
library=$1 suite=$2 type=$3 route=${4:-device}
TYPE=${type^^}
lib=/usr/lib/$(uname -m)-linux-gnu
newer=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")/.cache/netlib # from scripts/netlib.sh
if [[ $suite =~ ^c?blas$ && -d $newer ]]; then lib=$newer$lib; fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
touch output
export GEMMSMITH_LOG=1 GEMMSMITH_DEVICE=${GEMMSMITH_DEVICE:-host}
if [[ $route == passed ]]; then GEMMSMITH_DEVICE=; fi
is_brief=
if [[ $GEMMSMITH_DEVICE == host* && -z ${GEMMSMITH_TEST_SOAK:-} ]]; then is_brief=1; fi
export LD_LIBRARY_PATH=$lib/blas:$lib/lapack${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} # Netlib's, whatever else is installed

need() {
  [[ -x $1 ]] && return
  echo "$1 is not installed; 'scripts/install.sh --test' gets it"
  exit 77
}

fail() {
  tail -n 60 output
  tail -n 10 log
  echo "FAILED: $1"
  exit 1
}

# expect COUNT PATTERN
expect() { (($(grep -cE "$2" output) == $1)) || fail "expected $1 lines that match '$2'"; }

# expect_calls PROCESSES RUN REFUSED: that many processes each ran or passed on, and refused, at least that many calls.
expect_calls() {
  grep '^gemmsmith: BLAS:' log || true
  local processes taken=5 other=12 # fields of the line
  if [[ $route == passed ]]; then taken=12 other=5; fi
  processes=$(awk -v run="$2" -v refused="$3" -v taken=$taken -v other=$other \
    '/^gemmsmith: BLAS:/ && $taken >= run && $other == 0 && $10 >= refused' log | wc -l)
  ((processes == $1)) || fail "expected $1 processes to take $2 calls ($route) and refuse $3 in our library"
}

# only ROUTINE FILE: switches off the other routines of an input file, so that the calls counted are that one's.
only() { sed -E "/^(P?[SDCZ]${1^^}|cblas_.$1)[[:space:]]/!s/^([A-Za-z][A-Za-z0-9_]+[[:space:]]+)T([[:space:]])/\1F\2/" "$2"; }

# routines_in FILE: those of ours that the tester has, each with its least counts of calls run and refused. The tester
# has GEMMTR from version 3.12.1 on.
routines_in() {
  local line
  grep -qiE "^(cblas_)?${type}gemm[[:space:]]" "$1" || fail "$1 lists no GEMM" >&2
  for line in 'gemm 9000 28' 'trsm 192 36' 'trmm 192 36' 'syrk 100 18' 'herk 100 18' 'gemmtr 100 18'; do
    if grep -qiE "^(cblas_)?$type${line%% *}[[:space:]]" "$1"; then echo "$line"; fi
  done
  grep -qi gemmtr "$1" || echo "This tester is too old to have GEMMT, which is therefore left out" >&2
}

expect_no_failure() { expect 0 'FAILED.*\*|FATAL|SUSPECT|failed|\*\*\*\*\*\* |XERBLA WAS'; }

preloaded() { LD_PRELOAD=$library "$@" >output 2>log || fail "$1 ended with status $?"; }

# run_level_3 TESTER INPUT ROUTINE: the testers sweep hundreds of tiny sizes, and on the host device a kernel compiled for
# each would take minutes. TRSM and TRMM need one kernel each, for which the plain one cannot stand in. An emulated call
# of it takes milliseconds, so all but GEMM get fewer sizes and alphas.
run_level_3() {
  local fewer=
  if [[ $is_brief ]]; then
    if [[ $3 == tr[sm]m ]]; then export GEMMSMITH_JIT=builtin; else export GEMMSMITH_JIT=0; fi
    if [[ $3 != gemm ]]; then
      fewer='/NUMBER OF VALUES OF N/{s/^[0-9]+/3/;n;s/.*/0 2 5/}; /NUMBER OF VALUES OF ALPHA/{s/^3/2/;n;s/ [^ ]+//}'
    fi
  fi
  preloaded "$1" < <(only "$3" "$2" | sed -E "$fewer")
}

case $suite in
  blas)
    need "$lib/blas/xblat3$type"
    input=$lib/blas/${type}blat3.in
    routines_in "$input" >routines
    while read -r routine run refused; do
      rm -f "${type}blat3.out"
      run_level_3 "$lib/blas/xblat3$type" "$input" "$routine"
      cat "${type}blat3.out" >>output
      name=$TYPE${routine^^}
      name="${name:0:6}R?" # some testers print only six letters of GEMMTR
      expect 1 "$name +PASSED THE TESTS OF ERROR-EXITS"
      expect 1 "$name +PASSED THE COMPUTATIONAL TESTS"
      expect_calls 1 "$run" "$refused"
      expect_no_failure
    done <routines
    ;;
  cblas)
    need "$lib/blas/x${type}cblat3"
    input=$lib/blas/${type}in3
    routines_in "$input" >routines
    while read -r routine run refused; do
      run_level_3 "$lib/blas/x${type}cblat3" "$input" "$routine"
      expect 1 "cblas_$type$routine +PASSED THE TESTS OF ERROR-EXITS"
      expect 2 "cblas_$type$routine +PASSED THE (COLUMN|ROW)-MAJOR +COMPUTATIONAL TESTS"
      expect_calls 1 "$run" "$refused"
      expect_no_failure
    done <routines
    ;;
  lapack)
    need "$lib/lapack/xlintst$type"
    input=$lib/lapack/${type}test.in
    # Emulating the drivers and all the orders takes many minutes, so only a soak does. With blocks of 3, the order 7
    # takes the same paths. The lines have counts and values of M, N, NRHS and NB, then NX, and the 15th the drivers.
    orders='' drivers=2
    if [[ $is_brief ]]; then
      orders='2s/.*/1/; 3s/.*/7/; 4s/.*/1/; 5s/.*/7/; 6s/.*/1/; 7s/.*/2/; 8s/.*/1/; 9s/.*/3/; 10s/.*/0/; 15s/^T/F/'
      drivers=0
    fi
    preloaded "$lib/lapack/xlintst$type" < <(head -n 16 "$input" | sed "$orders" && grep -E "^$TYPE(GE|PO|QR) " "$input")
    expect 3 "All tests for $TYPE(GE|PO|QR) routines passed the threshold"
    expect $drivers "All tests for $TYPE(GE|PO) drivers +passed the threshold"
    expect_calls 1 500 0
    ;;
  pblas)
    tests=$lib/scalapack/openmpi-tests/PBLAS
    need "$tests/${type}pb3tst"
    only gemm "$tests/P${TYPE}BLAS3TST.dat" >"P${TYPE}BLAS3TST.dat"
    mpirun=$(command -v mpirun.openmpi || command -v mpirun)
    "$mpirun" --allow-run-as-root --oversubscribe -np 4 --mca btl self,vader --mca oob_tcp_if_include lo \
      --mca mpi_yield_when_idle 1 -x LD_PRELOAD="$library" "$tests/${type}pb3tst" >output 2>log </dev/null ||
      fail "mpirun ended with status $?"
    expect 1 "P${TYPE}GEMM +16 +16 +0 +0" # run, passed, failed, skipped
    expect 1 "The error-exit tests.*(completed|passed)|Error-exit tests completed"
    expect_calls 4 1 0
    ;;
  *)
    echo "unknown suite '$suite'" >&2
    exit 2
    ;;
esac
expect_no_failure
