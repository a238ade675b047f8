# The problems of library/index.tsv, each named after its architecture.
defaults: {type: bf16, contraction: "mk,nk->mn"}
problems:
  - {name: sm_90a/defaults, sizes: {m: 512, n: 320, k: 256}}
  - {name: sm_90a/teams, sizes: {m: 1024, n: 768, k: 256}, type: f16, beta: 1}
  - {name: sm_90a/gather, sizes: {m: 300, n: 200, k: 100}, a: {strides: [101, 1], offset: 1}}
  - {name: sm_90a/packs, sizes: {m: 301, n: 203, k: 4097}}
  - {name: sm_90a/shared-sum, sizes: {m: 128, n: 128, k: 8192}, type: i8}
  - {name: sm_90a/stream, sizes: {m: 2304, n: 1024, k: 4096}, types: {a: e4m3, b: e5m2, d: f16}, scales: {}}
  - {name: sm_90a/modes, contraction: "bimk,bnk->bmin", sizes: {b: 6, i: 24, m: 40, n: 64, k: 64}}
  - {name: sm_90a/batch, contraction: "bmk,bnk->bmn", sizes: {b: 500, m: 16, n: 16, k: 32}}
  - {name: sm_90a/split-f32, sizes: {m: 256, n: 256, k: 256}, type: f32, compute: split}
  - name: sm_90a/fused
    contraction: "λmk,λnk->λmn"
    sizes: {λ: 3, m: 64, n: 64, k: 64}
    bias: {indices: n, type: f32, offset: 1}
    activation: gelu
    device_scalars: true
    pointer_batch: λ
  - {name: sm_90a/vector, contraction: "mk,k->m", sizes: {m: 512, k: 4096}, type: f32, activation: silu}
  - {name: sm_90a/staged, contraction: "bmk,bnk->bmn", sizes: {b: 4096, m: 4, n: 4, k: 4}, type: f32}
  - {name: sm_80/mma, sizes: {m: 256, n: 256, k: 256}, type: f64, activation: relu}
  - {name: sm_80/fma, sizes: {m: 256, n: 128, k: 64}, type: c128, b: {conj: true}}
  - {name: sm_80/plain, sizes: {m: 8, n: 16, k: 64}, type: c64, compute: tf32, a: {strides: [-64, 1]}}
  - {name: gfx942/mma, sizes: {m: 256, n: 256, k: 256}, types: {a: e4m3fnuz, b: e5m2fnuz, d: f32}}
  - {name: sm_89/dot, contraction: "k,k->", sizes: {k: 64}, type: f32}
