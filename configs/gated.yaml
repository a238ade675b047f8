# SwiGLU: silu(x W0) * (x W1), for m tokens and two row-major weights of [n, k].
defaults: {type: bf16, contraction: "mk,gnk->mn", gate: g, activation: silu}
problems:
  - {name: gated-4096x14336x4096, sizes: {g: 2, m: 4096, n: 14336, k: 4096}}
  - {name: gated-16384x2816x1024, sizes: {g: 2, m: 16384, n: 2816, k: 1024}}
  - {name: gated-32x14336x4096, sizes: {g: 2, m: 32, n: 14336, k: 4096}}
