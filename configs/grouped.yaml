# Mixtures of experts, with m tokens and row-major weights of [n, k]; their weight gradients, x.T @ dy; and lists of blocks.
defaults: {type: bf16, contraction: "mk,gnk->mn", ragged: {index: m, groups: g}}
problems:
  - {name: rows-128x32768x1536x2048, sizes: {g: 128, m: 32768, n: 1536, k: 2048}}
  - {name: rows-128x32768x2048x768, sizes: {g: 128, m: 32768, n: 2048, k: 768}}
  - {name: rows-128x512x1536x2048, sizes: {g: 128, m: 512, n: 1536, k: 2048}}
  - {name: rows-8x8192x14336x4096, sizes: {g: 8, m: 8192, n: 14336, k: 4096}}
  - {name: rows-32x8192x4096x7168, sizes: {g: 32, m: 8192, n: 4096, k: 7168}}
  - {name: sum-128x1536x2048x32768, contraction: "km,kn->gmn", sizes: {g: 128, m: 1536, n: 2048, k: 32768}, ragged: {index: k, groups: g}}
  - {name: sum-8x14336x4096x8192, contraction: "km,kn->gmn", sizes: {g: 8, m: 14336, n: 4096, k: 8192}, ragged: {index: k, groups: g}}
  - {name: gathered-128x32768x1536x2048, sizes: {g: 128, m: 32768, n: 1536, k: 2048}, gather: {a: {index: m, extent: 4096}}}
  - {name: gathered-128x32768x2048x768, sizes: {g: 128, m: 32768, n: 2048, k: 768}, gather: {a: {index: m, extent: 4096}}}
  - {name: blocks-f64, type: f64, contraction: "mk,kn->mn", ragged: none, members: {count: 300, largest: 300, seed: 1}}
  - {name: blocks-c128, type: c128, contraction: "mk,kn->mn", ragged: none, members: {count: 300, largest: 300, seed: 1}}
