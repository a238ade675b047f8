#!/usr/bin/env bash
# package_test.sh BUILD archive|pip|fetch: installs a finished build outside the checkout, and uses it there.
# package_test.sh BUILD wheels|stamp: checks the build's rules for a machine with no CUDA toolkit.
# Exit status 77: a tool that the test needs cannot be had.
set -euo pipefail
build=$1
source=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export GEMMSMITH_DEVICE=host
unset LD_LIBRARY_PATH PYTHONPATH

fail() {
  echo "FAILED: $1"
  exit 1
}

skip() {
  echo "$1"
  exit 77
}

# check_installation PREFIX COMMAND PYTHON
check_installation() {
  local prefix=$1 file
  if grep libgemmsmith <(ldd "$prefix/bin/gemmsmith"); then fail "the command holds a second copy of the runtime"; fi
  for file in "$prefix"/lib/libgemmsmith_*.so; do
    grep -q "libgemmsmith.so.1 => $prefix/" <(ldd "$file") || fail "$file does not load the library beside it"
  done
  if grep -q static-libstdc++ "$build/build.ninja" 2>/dev/null && grep libstdc++ <(ldd "$prefix"/lib/libgemmsmith*.so); then
    fail "a preload would force the system's libstdc++ on the program"
  fi
  (($(stat -Lc %s "$prefix/lib/libgemmsmith.so") < 10000000)) || fail "libgemmsmith.so is not under 10 MB"
  test -x "$prefix/lib/gemmsmith/helper" || fail "the helper is missing"
  if [[ -e $prefix/lib/gemmsmith/cuda ]]; then fail "the link to the fetched CUDA is installed"; fi
  if [[ -d $build/lib/gemmsmith/builtin ]]; then
    cmp "$build/lib/gemmsmith/builtin/index.tsv" "$prefix/lib/gemmsmith/builtin/index.tsv"
    diff <(cd "$build/lib/gemmsmith/builtin" && find . -type f | sort) <(cd "$prefix/lib/gemmsmith/builtin" && find . -type f | sort)
  fi
  cmp "$source/LICENSE" "$prefix/share/gemmsmith/LICENSE"
  cmp "$source/THIRD-PARTY" "$prefix/share/gemmsmith/THIRD-PARTY"
  "$source/tests/runtime/exports_test.sh" "$prefix/lib/libgemmsmith.so" "$prefix/include/gemmsmith/gemmsmith.h"

  "$2" run "$prefix/share/gemmsmith/configs/quickstart.yaml"
  "$3" -B -c 'import gemmsmith; gemmsmith.Device(); print(open("/proc/self/maps").read())' >maps
  grep -q "$prefix/lib/libgemmsmith.so" maps || fail "Python does not load the installed library"
}

test_archive() {
  if readelf -d "$build"/{bin/gemmsmith,lib/libgemmsmith*.so,lib/gemmsmith/helper} | grep -E 'R(UN)?PATH.*(\[:|::|:\])'; then
    fail "the build looks for libraries in the working directory"
  fi
  command -v pkg-config || skip "pkg-config is not installed"
  cpack --config "$build/CPackConfig.cmake" -B packed
  local prefix=$work/moved
  mkdir "$prefix"
  tar -xzf packed/gemmsmith-*.tar.gz -C "$prefix" --strip-components=1
  PYTHONPATH=$prefix/lib/python check_installation "$prefix" "$prefix/bin/gemmsmith" python3

  cmake -S "$source/tests/package/consumer" -B found -G Ninja -DCMAKE_PREFIX_PATH="$prefix" --log-level=WARNING
  cmake --build found
  found/convolution

  local flags
  read -ra flags < <(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs gemmsmith)
  cc -std=c99 -pedantic -Werror "$prefix/share/gemmsmith/examples/convolution.c" "${flags[@]}" -o by-flags
  LD_LIBRARY_PATH=$prefix/lib ./by-flags
}

test_pip() {
  local pip=(venv/bin/pip --quiet --disable-pip-version-check)
  local options=(--no-build-isolation "--config-settings=cmake.define.GEMMSMITH_FROM_BUILD=$build")
  command -v git || skip "git is not installed"
  python3 -m venv venv || skip "Python's venv is not installed"
  "${pip[@]}" install --retries 0 scikit-build-core || skip "pip cannot get scikit-build-core"

  # A repository of the files as they are now, committed or not.
  git init --quiet repository
  git -C repository --work-tree="$source" add CMakeLists.txt LICENSE THIRD-PARTY README.md pyproject.toml \
    runtime/frontends/python
  git -C repository -c user.name=test -c user.email=test@example.org commit --quiet -m "Take a snapshot"

  "${pip[@]}" wheel "${options[@]}" --wheel-dir wheels "$source"
  local origin
  for origin in wheels/gemmsmith-*-py3-none-linux_*.whl "git+file://$work/repository"; do
    "${pip[@]}" install "${options[@]}" "$origin"
    check_installation "$(venv/bin/gemmsmith --prefix)" venv/bin/gemmsmith venv/bin/python
    grep -qx 'License-Expression: MIT' venv/lib/*/site-packages/gemmsmith-*.dist-info/METADATA || fail "no licence"
    cmp "$source/LICENSE" venv/lib/*/site-packages/gemmsmith-*.dist-info/licenses/LICENSE
    cmp "$source/THIRD-PARTY" venv/lib/*/site-packages/gemmsmith-*.dist-info/licenses/THIRD-PARTY
    "${pip[@]}" uninstall --yes gemmsmith
  done
}

# Building it all again would take minutes. This shows that it configures with none of the command's or the tests'
# dependencies, that the consumer compiles, and that Ninja knows how to make the rest.
test_fetch() {
  cmake -S "$source/tests/package/consumer" -B fetched -G Ninja -DGEMMSMITH_SOURCE="$source" --log-level=WARNING \
    --no-warn-unused-cli -DCMAKE_DISABLE_FIND_PACKAGE_{CLI11,GTest,nlohmann_json}=ON
  ninja -C fetched "$source/examples/convolution.c^"
  ninja -C fetched -t commands convolution >steps
  grep -q -- '-o convolution .*libgemmsmith\.so' steps || fail "the consumer does not link the library"
  grep -q 'helper builtin' steps || fail "the consumer gets no built-in library"
  if grep -E 'client/|tests/[a-z]+/[a-z_]+\.cpp' steps; then fail "the consumer builds more than the libraries"; fi
}

# A checkout with a stand-in for what `scripts/install.sh --cuda` fetches, configured as pip does it. Building would
# take minutes, so this reads the run paths from the commands.
test_wheels() {
  mkdir -p checkout/.cache/cuda/{include,lib64}
  touch checkout/.cache/cuda/{include/nvrtc.h,lib64/libnvrtc.so.13}
  ln -s "$source"/* checkout
  env -u CUDA_HOME -u CUDA_PATH cmake -S checkout -B built -G Ninja --log-level=WARNING -DGEMMSMITH_BUILD_TESTS=OFF \
    -DCMAKE_IGNORE_PATH='/usr/local/cuda;/usr/local/cuda/include'
  grep -q "^GEMMSMITH_CUDA_INCLUDE_DIR.*/checkout/.cache/cuda/include" built/CMakeCache.txt || fail "its headers are not found"

  local file path entry found
  for file in bin/gemmsmith lib/libgemmsmith.so.1 lib/gemmsmith/helper; do
    path=$(ninja -C built -t commands "$file" | tail -1 | grep -oP -- '-rpath,\K\S+' | tr -d '\\"') ||
      fail "$file has no run path"
    if [[ :$path: == *::* ]]; then fail "$file looks for libraries in the working directory"; fi
    if [[ $path == *"$work"* ]]; then fail "$file would be installed with a path of the build"; fi
    found=false
    mkdir -p "built/${file%/*}"
    while read -rd : entry; do
      if [[ -f ${entry/\$ORIGIN/built/${file%/*}}/libnvrtc.so.13 ]]; then found=true; fi
    done <<<"$path:"
    $found || fail "$file does not find its NVRTC"
  done
}

test_stamp() {
  local make=("$build/lib/gemmsmith/helper" builtin builtin stamp)
  "${make[@]}"
  test -f stamp || fail "a complete built-in library stays out of date"
  touch -d @0 builtin/index.tsv
  CXX=absent "${make[@]}" host:sm_80 | grep 'No built-in library for host:sm_80'
  if [[ -f stamp ]]; then fail "a built-in library that lacks an architecture counts as up to date"; fi
  (($(stat -c %Y builtin/index.tsv) == 0)) || fail "trying again in vain makes a consumer link again"
}

"test_$2"
