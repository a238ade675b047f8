# shellcheck shell=bash
# Finds a CUDA toolkit, or makes the small part of one that gemmsmith needs from NVIDIA's Python wheels: headers, NVRTC,
# and cuBLAS as the baseline. That takes no root and never touches the driver. Sourced from the root of the tree.

private_cuda_home=$PWD/.cache/cuda

has_nvidia_gpu() { nvidia-smi --list-gpus 2>/dev/null | grep '^GPU' >/dev/null; }

# Prints the folder of a toolkit of CUDA 12 or later, or nothing.
cuda_home() {
  local home
  for home in "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda "$private_cuda_home"; do
    if [[ -n $home && -f $home/include/nvrtc.h ]] && grep -qsE '^#define CUDA_VERSION +1[2-9][0-9]{3}' "$home/include/cuda.h"; then
      echo "$home"
      return
    fi
  done
}

install_cuda_wheels() {
  local driver_major wheels
  driver_major=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null | sed -n '1s/\..*//p' || true)
  if [[ $driver_major =~ ^[0-9]+$ ]] && ((driver_major < 580)); then # too old for the code of CUDA 13
    wheels=('nvidia-cuda-nvrtc-cu12==12.9.*' 'nvidia-cuda-runtime-cu12==12.9.*' 'nvidia-cuda-nvcc-cu12==12.9.*'
      'nvidia-cuda-cccl-cu12==12.9.*' 'nvidia-cublas-cu12==12.9.*')
  else
    wheels=('nvidia-cuda-nvrtc==13.0.*' 'nvidia-cuda-runtime==13.0.*' 'nvidia-cuda-crt==13.0.*'
      'nvidia-cuda-cccl==13.0.*' 'nvidia-cublas==13.1.*')
  fi

  echo "No CUDA toolkit found: installing NVRTC and cuBLAS from NVIDIA's wheels into $private_cuda_home"
  rm -rf "$private_cuda_home"
  python3 -m venv "$private_cuda_home/venv"
  "$private_cuda_home/venv/bin/pip" install --quiet --disable-pip-version-check --no-deps \
    --target "$private_cuda_home/wheels" "${wheels[@]}"

  # A toolkit's layout, in links. The headers come last, as the sign that it is complete.
  mkdir "$private_cuda_home"/{lib64,include}
  cp -rsf "$private_cuda_home"/wheels/nvidia/*/lib/* "$private_cuda_home/lib64"
  cp -rsf "$private_cuda_home"/wheels/nvidia/*/include/* "$private_cuda_home/include"
}
