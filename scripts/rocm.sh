# shellcheck shell=bash
# Finds ROCm, or the parts of it that compile kernels on a machine without it. Sourced from the root of the tree.

private_rocm_home=$PWD/.cache/rocm

has_amd_gpu() { [[ -e /dev/kfd ]]; }

has_rocm() { [[ -f ${ROCM_PATH:-/opt/rocm}/include/hip/hip_runtime_api.h ]]; }

# Debian's hipRTC is too old for most of the architectures, and conda-forge's needs no root.
install_hiprtc() {
  if [[ -e $private_rocm_home/lib/libhiprtc.so.6 ]]; then return; fi
  if ! command -v micromamba >/dev/null; then
    echo "Without ROCm or micromamba there is no hipRTC: its tests will be skipped, and clang compiles AMD kernels"
    return
  fi
  echo "Installing hipRTC from conda-forge into $private_rocm_home"
  MAMBA_ROOT_PREFIX=$PWD/.cache/mamba micromamba create --quiet --yes --prefix "$private_rocm_home" \
    --override-channels --channel conda-forge hip-runtime-amd=6.3.3
}
