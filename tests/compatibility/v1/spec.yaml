# Every key of a spec, and every word that a key takes. spec.json is how version 1.0 understood it.
defaults: {type: bf16}
problems:
  - name: views
    contraction: "bmκ,bκn->bmn"
    sizes: {b: 2, m: 3, n: 4, κ: 5}
    order: row
    type: c64
    a: {strides: [0, 5, -1], offset: 4, conj: true}
    b: {strides: [20, 1, 5], offset: 1, conj: false}
    c: {strides: [0, 0, 1], offset: 2}
    d: {strides: [16, 5, 1], offset: 3}
    alpha: [1, -2]
    beta: 0.5
    in_place: false
    count: 7
  - {contraction: "iik,kl->ir", sizes: {i: 2, k: 3, l: 4, r: 5}, order: column, in_place: true, beta: 1}
  - {name: sweep, gemm: {m: [1, 2], n: {from: 2, to: 4, step: 2}, k: 3}}
  - gemm: {m: 2, n: 3, k: 4, batch: 2, transa: T, transb: N, lda: 5, ldb: 6, ldc: 7, stride_a: 0, stride_b: 20, stride_c: 30}
    type: f16
  - {gemm: {m: 2, n: 3, k: 4, transa: C, transb: R}, type: c128, d: {strides: [3, 1, 0]}}

  - {name: tf32, gemm: &small {m: 2, n: 3, k: 4}, type: f32, compute: tf32}
  - {name: split, gemm: *small, types: {a: f32, b: f32, c: f32, d: f32, compute: split}}
  - {name: standard, gemm: *small, type: f64, compute: standard, activation: none, bias: none, pointer_batch: none}
  - {name: integers, gemm: *small, types: {a: i8, b: i8, d: i32}, activation: relu}
  - {name: fp8, gemm: *small, types: {a: e4m3, b: e5m2}, bias: m, activation: gelu}
  - name: fused
    gemm: {m: 2, n: 3, k: 4, batch: 2}
    types: {a: e4m3fnuz, b: e5m2fnuz, d: f16}
    bias: {indices: nb, type: f32, strides: [2, 1], offset: 1}
    activation: silu
    scales: {a: 0.5, b: 0.25, c: 2, d: 8}
    device_scalars: true
    pointer_batch: b

  - {Name: spellings, GEMM: {M: 1e1, N: 1_0, K: 0x10, transA: t, strideA: "0"}, Type: bfloat16, in-place: true}
