# m tokens in bf16 times weights of 4 bits, with a scale for each 128 along k.
defaults: {types: {a: bf16, b: packed_i4}, contraction: "mk,nk->mn", block_scales: {b: {n: 1, k: 128}}}
problems:
  - {name: int4-1x8192x8192, sizes: {m: 1, n: 8192, k: 8192}}
  - {name: int4-16x8192x8192, sizes: {m: 16, n: 8192, k: 8192}}
  - {name: int4-16x28672x4096, sizes: {m: 16, n: 28672, k: 4096}}
  - {name: int4-64x8192x8192, sizes: {m: 64, n: 8192, k: 8192}}
  - {name: int4-4096x8192x8192, sizes: {m: 4096, n: 8192, k: 8192}}
