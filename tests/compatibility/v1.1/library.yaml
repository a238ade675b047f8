# The problems of library/index.tsv, each named after its architecture.
defaults: {type: bf16, contraction: "mk,nk->mn", sizes: {g: 4, m: 512, n: 256, k: 1024}}
problems:
  - {name: sm_90a/ragged, contraction: "mk,gnk->mn", ragged: {index: m, groups: g}}
  - {name: sm_90a/ragged-sum, contraction: "km,kn->gmn", ragged: {index: k, groups: g, type: i64}}
  - {name: sm_90a/gather, gather: {a: {index: m, extent: 1000}, b: {index: n, extent: 300, type: i64}}}
  - {name: sm_90a/list, type: f64, members: [{sizes: {m: 30, n: 50, k: 70}}, {sizes: {m: 300, n: 10, k: 20}}], device_pointers: true}
  - {name: sm_90a/scales, type: e4m3, block_scales: {a: {m: 1, k: 128}, b: {n: 128, k: 128}}}
  - {name: sm_90a/i4, types: {a: bf16, b: packed_i4}, block_scales: {b: {n: 1, k: 128}}, zeros: {b: {n: 1, k: 128}}}
  - {name: sm_90a/i8, types: {a: packed_i8, b: f16}, block_scales: {a: {m: 1}}, zeros: {a: {m: 1}}}
  - {name: sm_90a/herk, sizes: {m: 512, k: 256}, type: c128, b: {conj: true}, triangle: {uplo: upper, hermitian: true}}
  - {name: sm_90a/trsm, sizes: {m: 512, n: 64}, type: f64, triangular: {uplo: lower, unit: true, solve: true}, in_place: true}
  - {name: sm_90a/trmm, sizes: {m: 512, n: 64}, type: f32, triangular: upper}
  - {name: sm_90a/sparse, contraction: "mk,kn->mn", type: f32, sparse: {nonzeros: 8000, type: i64}}
  - name: sm_90a/window
    contraction: "mk,ngk->mn"
    windows: {a: [{position: m, tap: g, extent: 1030, stride: 2, dilation: 3, padding: 1}]}
  - {name: sm_90a/gate, contraction: "mk,hnk->mn", gate: h, activation: silu}
  - {name: sm_90a/epilogue, epilogue: "pre = acc + shift; d = gelu(pre) * 0.5", tensors: {shift: n, pre: mn}}
  - {name: sm_90a/modular, type: f64, compute: split}
  - {name: sm_90a/halves, type: f32, compute: split}
  - {name: sm_90a/lead}
  - {name: sm_90a/general, sizes: {m: 300, n: 203, k: 512}}
  - {name: sm_90a/widen, type: e5m2}
  - {name: sm_90a/thin, contraction: "mk,k->m", type: f32}
  - {name: sm_90a/presum, contraction: "mk,kn->m", type: f32}
  - {name: sm_80/syrk, sizes: {m: 512, k: 256}, type: f64, triangle: lower}
  - {name: sm_80/e4m3, types: {a: bf16, b: packed_e4m3}}
  - {name: sm_80/e5m2, types: {a: f16, b: packed_e5m2}}
  - {name: gfx942/general, contraction: "km,kn->mn"}
