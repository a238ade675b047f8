# Four small problems that show the notation. They run in seconds even on the host device; for speed, see the suites.
defaults: {type: bf16}
problems:
  # Column-major BLAS shorthand.
  - name: plain-gemm
    gemm: {m: 384, n: 256, k: 256, transa: T, transb: N}

  # Four products that share one A, whose batch stride is zero.
  - name: zero-stride-batch
    gemm: {m: 256, n: 64, k: 256, transa: T, transb: N, batch: 4, stride_a: 0}

  # A block of one matrix updates a block of another in place: D = D - A * B.
  - name: padded-view
    contraction: "mk,kn->mn"
    sizes: {m: 200, n: 264, k: 192}
    a: {strides: [512, 1], offset: 64}
    d: {strides: [320, 1], offset: 8}
    alpha: -1
    beta: 1
    in_place: true

  # Two free indices in each input, interleaved in the output.
  - name: project-to-heads
    contraction: "bse,hde->bhsd"
    sizes: {b: 2, s: 128, e: 256, h: 4, d: 64}
