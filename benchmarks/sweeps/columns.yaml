# A linear layer as BLAS sees it.
problems:
  - {type: bf16, gemm: {m: 6144, n: {from: 1, to: 4096}, k: 4096, transa: T}}
