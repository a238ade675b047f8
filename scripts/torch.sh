# shellcheck shell=bash
# A Python with PyTorch for the CPU and SciPy, which tests/python/run.sh prefers. Sourced from the root of the tree.

private_torch_home=$PWD/.cache/torch

# PyPI's PyTorch brings gigabytes of CUDA with it, and Debian's is too old.
install_torch() {
  local packages=$private_torch_home/lib/python3.12/site-packages action=create
  if [[ -d $packages/torch && -d $packages/scipy ]]; then return; fi
  if [[ -d $packages/torch ]]; then action=install; fi
  if ! command -v micromamba >/dev/null; then
    echo "Without micromamba PyTorch is not installed: its tests will be skipped, unless python3 has it"
    return
  fi
  echo "Installing PyTorch for the CPU from conda-forge into $private_torch_home"
  MAMBA_ROOT_PREFIX=$PWD/.cache/mamba micromamba "$action" --quiet --yes --prefix "$private_torch_home" \
    --override-channels --channel conda-forge python=3.12 'pytorch=2.10.0=cpu_generic*' numpy scipy opt_einsum pytest
}
