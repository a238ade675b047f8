# Every key and word that version 1.1 added to a spec. spec.json is how it understood them.
defaults: {type: f32, contraction: "mk,nk->mn", sizes: {m: 4, n: 3, k: 8}}
problems:
  - {name: ragged, contraction: "mk,gnk->mn", ragged: {index: m, groups: g, ends: [1, 1, 3], type: i64, strides: [2], offset: 1}}
  - {name: ragged-sum, contraction: "km,kn->gmn", sizes: {g: 2, m: 4, n: 3, k: 8}, ragged: {index: k, groups: g, type: i32}}
  - {name: gather, gather: {a: {index: m, extent: 9, type: i64, strides: [3], offset: 2}, b: {index: n}}}
  - name: members
    members:
      - {sizes: {m: 1, n: 2, k: 3}, a: {strides: [4, 1]}, b: {strides: [1, 2]}, c: {strides: [0, 1]}, d: {strides: [5, 1]}}
      - {sizes: {m: 2}}
    device_pointers: true
  - {name: seeded-members, sizes: {k: 2}, members: {count: 2, largest: 50, seed: 3}}
  - {name: default-seed, sizes: {k: 2}, members: {count: 2, largest: 50}}

  - {name: scales, type: i8, block_scales: {a: {m: 1, k: 4, indices: km}, b: {}}}
  - name: i4
    types: {a: f16, b: packed_i4}
    block_scales: {b: {n: 1, k: 4, strides: [1, 5], offset: 1}}
    zeros: {b: {n: 2, strides: [3], offset: 2}}
  - {name: i8, contraction: "km,nk->mn", types: {a: packed_i8, b: bf16}, block_scales: {a: {m: 1}}, zeros: {a: {}}}
  - {name: e4m3, types: {a: bf16, b: packed_e4m3}, b: {strides: [128, 1], offset: 16}}
  - {name: e5m2, types: {a: f16, b: packed_e5m2}}
  - {name: split, type: f64, compute: split}

  - {name: lower, sizes: {m: 4, k: 8}, triangle: lower}
  - {name: upper, gemm: {m: 4, n: 4, k: 2}, triangle: upper}
  - {name: hermitian, sizes: {n: 4, k: 8}, type: c64, triangle: {uplo: upper, row: n, column: m, hermitian: true}}
  - {name: trmm, gemm: {m: [2, 3], n: 4}, triangular: lower}
  - {name: upper-trmm, sizes: {m: 4, n: 3}, triangular: upper}
  - {name: trsm, sizes: {m: 4, n: 3}, triangular: {uplo: upper, unit: true, solve: true}, in_place: true}

  - {name: uniform, sparse: {nonzeros: 5, pattern: uniform, type: i64}}
  - {name: stencil, sparse: {per_row: 3, pattern: stencil}}
  - {name: power-law, sparse: {nonzeros: 6, pattern: power-law}}
  - {name: default-pattern, sparse: {nonzeros: 6}}
  - {name: file, sizes: {n: 2}, sparse: {file: matrix.mtx, type: i64}}

  - name: windows
    contraction: "hw,rs->hw"
    sizes: {h: 4, w: 5, r: 3, s: 2}
    windows: {a: [{position: h, tap: r, extent: 11, stride: 2, dilation: 3, padding: 1}, {position: w, tap: s}]}
  - {name: window-of-b, contraction: "k,m->m", windows: {b: [{position: m, tap: k, padding: 2}]}}

  - {name: gate, contraction: "mk,gnk->mn", gate: g, activation: silu, bias: gn}
  - name: epilogue
    epilogue: "pre = acc + shift; d = gelu(pre) + skip"
    tensors: {shift: n, skip: {indices: mn, type: f16, strides: [1, 6], offset: 1}, pre: {indices: mn}}
  - name: language
    contraction: "mk,gnk->mn"
    gate: g
    epilogue: |
      x = where((acc[0] < 0) | (acc[0] >= 1) & (acc[1] <= 2), -acc[0], acc[1] ** 2)
      y = (x > 1) + (x == 2) - (x != 3) * floor(x) / round(abs(conj(x)) + 1)
      z = clamp(min(x, y), 0, max(relu(y), 1)) + pow(sqrt(exp(tanh(x))), 3) + rsqrt(log(2 + sigmoid(y)))
      d = erf(z) + gelu(x) + gelu_tanh(y) + silu(z)

  - {name: none, epilogue: none, tensors: none, gate: none, ragged: none, gather: none, members: none, block_scales: none,
     zeros: none, triangle: none, triangular: none, sparse: none, windows: none, device_pointers: false}
