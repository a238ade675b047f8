# shellcheck shell=bash
# Finds the newest of LLVM's programs, which Debian and Ubuntu install under their versions.

clang_versions=(22 21 20 19)

# newest_program NAME: prints NAME-VERSION, or else NAME.
newest_program() {
  local version
  for version in "${clang_versions[@]}"; do
    if command -v "$1-$version" >/dev/null; then
      echo "$1-$version"
      return
    fi
  done
  echo "$1"
}
