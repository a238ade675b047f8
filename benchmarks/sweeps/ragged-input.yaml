# So is A, which then has to be packed.
problems:
  - {type: bf16, gemm: {m: {from: 1, to: 4096}, n: 4096, k: 4096}}
