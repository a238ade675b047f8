# fp8 with a scale for each row of A and of the weights, or for blocks of 1x128 and 128x128. Those of A run along m.
row: &row {a: {m: 1}, b: {n: 1}}
block: &block {a: {k: 128, m: 1}, b: {n: 128, k: 128}}
defaults: {types: {a: e4m3, b: e4m3, d: bf16}, contraction: "mk,nk->mn"}
problems:
  - {name: row-4096x14336x4096, sizes: {m: 4096, n: 14336, k: 4096}, block_scales: *row}
  - {name: row-4096x7168x2048, sizes: {m: 4096, n: 7168, k: 2048}, block_scales: *row}
  - {name: row-16x14336x4096, sizes: {m: 16, n: 14336, k: 4096}, block_scales: *row}
  - {name: block-4096x7168x16384, sizes: {m: 4096, n: 7168, k: 16384}, block_scales: *block}
  - {name: block-4096x7168x2048, sizes: {m: 4096, n: 7168, k: 2048}, block_scales: *block}
  - {name: block-128x24576x1536, sizes: {m: 128, n: 24576, k: 1536}, block_scales: *block}
  - {name: block-64x7168x16384, sizes: {m: 64, n: 7168, k: 16384}, block_scales: *block}
