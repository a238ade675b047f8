# D is contiguous along m, so seven sizes in eight are unaligned.
problems:
  - {type: bf16, gemm: {m: {from: 1, to: 4096}, n: 1024, k: 1024, transa: T}}
