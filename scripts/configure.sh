# shellcheck shell=bash
# Configures a build folder with the CUDA toolkit that is at hand. Sourced from the root of the tree.

# shellcheck source=scripts/cuda.sh
source scripts/cuda.sh

# configure FOLDER OPTION...
configure() {
  local folder=$1 options=(--log-level=WARNING)
  shift
  if [[ ! -f $folder/CMakeCache.txt ]]; then options+=(-G Ninja); fi
  if [[ $(cuda_home) == "$private_cuda_home" ]]; then
    # CMake by itself would prefer a toolkit that is too old.
    options+=("-DGEMMSMITH_CUDA_INCLUDE_DIR=$private_cuda_home/include")
  fi
  cmake -S . -B "$folder" "${options[@]}" "$@"
}
