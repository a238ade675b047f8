# What a fused epilogue costs: one large GEMM plain, with a bias along either index and each activation, and with an
# expression that adds a residual and keeps the pre-activation.
defaults: {type: bf16, contraction: "mk,nk->mn", sizes: {m: 4096, n: 4096, k: 4096}}
problems:
  - {name: plain}
  - {name: bias-n, bias: n}
  - {name: bias-n-relu, bias: n, activation: relu}
  - {name: bias-n-gelu, bias: n, activation: gelu}
  - {name: bias-n-silu, bias: n, activation: silu}
  - {name: bias-m, bias: m}
  - {name: bias-m-relu, bias: m, activation: relu}
  - {name: bias-m-gelu, bias: m, activation: gelu}
  - {name: bias-m-silu, bias: m, activation: silu}
  - {name: residual, epilogue: "pre = acc + bias; d = gelu(pre) + skip", tensors: {bias: n, skip: mn, pre: mn}}
