#!/usr/bin/env bash
# Installs what the build needs on Debian or Ubuntu, and does nothing if it is all there.
#   --cuda       also NVIDIA's run-time compiler where there is no GPU, so that tests can compile the CUDA kernels
#   --rocm       also HIP's headers and AMD's compilers where there is no AMD GPU, so that tests compile its kernels
#   --test       also what the tests need: pytest, MPI, Netlib's testers and the tools of packaging
#   --torch      also PyTorch for the CPU, so that the tests of the PyTorch operator run
#   --lint       also what scripts/lint.sh runs
#   --sanitize   also clang and its sanitizers, for scripts/sanitize.sh
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=scripts/clang.sh
source scripts/clang.sh
# shellcheck source=scripts/cuda.sh
source scripts/cuda.sh
# shellcheck source=scripts/netlib.sh
source scripts/netlib.sh
# shellcheck source=scripts/rocm.sh
source scripts/rocm.sh
# shellcheck source=scripts/torch.sh
source scripts/torch.sh

want_cuda=false
want_rocm=false
want_test=false
want_torch=false
want_lint=false
want_sanitize=false
for option in "$@"; do
  case $option in
    --cuda) want_cuda=true ;;
    --rocm) want_rocm=true ;;
    --test) want_test=true ;;
    --torch) want_torch=true ;;
    --lint) want_lint=true ;;
    --sanitize) want_sanitize=true ;;
    *)
      echo "usage: $0 [--cuda] [--rocm] [--test] [--torch] [--lint] [--sanitize]" >&2
      exit 2
      ;;
  esac
done
if has_nvidia_gpu; then want_cuda=true; fi

# Each need is probed by what it provides, so a tool or library from any source counts.
missing=()
need_program() { command -v "$1" >/dev/null || missing+=("$2"); }
need_header() { echo "#if !__has_include(<$1>)"$'\n#error\n#endif' | c++ -E -x c++ - &>/dev/null || missing+=("$2"); }
need_library() { [[ $(c++ -print-file-name="$1" 2>/dev/null) == /* ]] || missing+=("$2"); }
need_tester() { [[ -x /usr/lib/$(uname -m)-linux-gnu/$1 ]] || missing+=("$2"); }
need_venv() { python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv ca-certificates); }
need_pytest() {
  local python
  for python in python3 .venv/bin/python /usr/bin/python3; do
    if "$python" -c 'import numpy, pytest' 2>/dev/null; then return; fi
  done
  missing+=(python3-numpy python3-pytest)
}

as_root=(env)
if ((EUID != 0)); then as_root=(sudo env); fi
has_apt() { command -v apt-get >/dev/null && command -v "${as_root[0]}" >/dev/null; }

refreshed=false
refresh_apt() {
  if $refreshed || ! has_apt; then return; fi
  "${as_root[@]}" apt-get update -qq
  refreshed=true
}

# Sets $clang to a version. gfx950 needs 20 or later, and from 21 clang-tidy passes over the system's headers.
choose_clang() {
  if [[ $(newest_program clang++) != *-2? ]]; then refresh_apt; fi # to see which there are
  for clang in "${clang_versions[@]}"; do
    if command -v "clang++-$clang" >/dev/null || apt-cache show "clang-$clang" &>/dev/null; then return; fi
  done
}

install_missing() {
  ((${#missing[@]} > 0)) || return 0
  if ! has_apt; then
    echo "Please install these packages, or your system's equivalents: ${missing[*]}" >&2
    exit 1
  fi
  echo "Installing ${missing[*]}"
  refresh_apt
  "${as_root[@]}" DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

need_program c++ g++
need_program cmake cmake
need_program ninja ninja-build
need_program python3 python3
need_header boost/spirit/home/x3.hpp libboost-dev
need_header CLI/CLI.hpp libcli11-dev
need_header fmt/core.h libfmt-dev
need_header gtest/gtest.h libgtest-dev
need_header gmock/gmock.h libgmock-dev
need_header nlohmann/json.hpp nlohmann-json3-dev
need_header suitesparse/cholmod.h libsuitesparse-dev
need_header unicode/uchar.h libicu-dev
need_header xxhash.h libxxhash-dev
need_header yaml-cpp/yaml.h libyaml-cpp-dev
need_library libboost_context.a libboost-context-dev
if [[ -n $(cuda_home) ]]; then want_cuda=false; fi
if $want_cuda || $want_lint; then need_venv; fi
if ($want_rocm || has_amd_gpu) && ! has_rocm; then
  need_header hip/hip_runtime_api.h libamdhip64-dev
  choose_clang
  need_program "clang++-$clang" "clang-$clang"
  need_program "ld.lld-$clang" "lld-$clang"
  if $want_rocm; then
    need_program "llvm-objdump-$clang" "llvm-$clang"
    need_program hipcc hipcc
  fi
fi
if $want_lint; then
  need_program git git
  need_program clang-format clang-format
  choose_clang
  need_program "clang-tidy-$clang" "clang-tidy-$clang"
  need_program shellcheck shellcheck
  need_header benchmark/benchmark.h libbenchmark-dev # the benchmarks are linted too
fi
if $want_sanitize; then
  choose_clang
  need_program "clang++-$clang" "clang-$clang"
  need_program "ld.lld-$clang" "lld-$clang"
  need_program "llvm-symbolizer-$clang" "llvm-$clang"
  [[ -f $("clang++-$clang" -print-resource-dir 2>/dev/null)/include/sanitizer/asan_interface.h ]] ||
    missing+=("libclang-rt-$clang-dev")
fi
install_missing

if $want_test; then # where these cannot be had, their tests say so and skip
  missing=()
  need_pytest
  need_program mpirun openmpi-bin
  need_tester blas/xblat3d libblas-test
  need_tester lapack/xlintstd liblapack-test
  need_tester scalapack/openmpi-tests/PBLAS/dpb3tst scalapack-mpi-test
  need_program git git
  need_program pkg-config pkgconf
  need_venv
  (install_missing) || echo "Going on without ${missing[*]}" >&2
  install_netlib || echo "Going on without Netlib's tester of GEMMT" >&2
fi

if $want_cuda; then install_cuda_wheels; fi
if $want_rocm && ! has_rocm; then install_hiprtc; fi
if $want_torch; then install_torch; fi
if $want_lint && ! cmp -s requirements-dev.txt .venv/requirements-dev.txt; then
  python3 -m venv .venv
  .venv/bin/pip install --quiet --disable-pip-version-check -r requirements-dev.txt
  cp requirements-dev.txt .venv/
fi
