# Small problems with a bias, an activation, scales, scalars in device memory or a batch of pointers.
defaults: {type: bf16, contraction: "mk,nk->mn", sizes: {b: 3, h: 2, m: 72, n: 136, k: 96}}
problems:
  - {name: bias-n-gelu, bias: n, activation: gelu, alpha: 0.25}
  - {name: bias-m-silu, type: f16, bias: {indices: m, type: f32, offset: 1}, activation: silu, alpha: 0.25, beta: 0.5}
  - {name: bias-swapped-relu, contraction: "mk,nk->nm", bias: m, activation: relu, beta: 1, in_place: true}
  - {name: bias-unfolds, contraction: "mk,hnk->mhn", sizes: {h: 3, m: 70, n: 24, k: 64}, bias: n}
  - {name: bias-reversed, type: f32, bias: {indices: nm, strides: [-1, 137]}, d: {strides: [136, -1]}, b: {strides: [-96, 1]}, activation: gelu, alpha: 0.5}
  - {name: bias-scalar, type: f64, bias: "", activation: silu, alpha: 0.5}
  - {name: bias-broadcast, contraction: "mk,nk->hmn", type: f64, bias: hm, activation: gelu}
  - {name: bias-complex, type: c64, sizes: {m: 9, n: 20, k: 33}, bias: n, alpha: [1, 2], beta: [0, 1]}
  - {name: bias-integer, type: i8, bias: n, activation: relu, alpha: 3, beta: -2}
  - {name: bias-long-sum, sizes: {m: 3, n: 16, k: 20000}, bias: n, activation: relu}
  - {name: bias-zero-alpha, bias: n, activation: gelu, alpha: 0, beta: 2}
  - {name: bias-empty-sum, sizes: {m: 5, n: 7, k: 0}, bias: m, activation: relu}

  - {name: scales-fp8, types: {a: e4m3, b: e4m3, c: bf16, d: e4m3}, scales: {a: 0.5, b: 0.3, c: 2, d: 4}, bias: n, activation: relu, beta: 1}
  - {name: scales-some, types: {a: e4m3, b: e5m2, d: f16}, scales: {b: 0.125}}

  - {name: device-scalars, device_scalars: true, alpha: 2, beta: -1}
  - {name: device-zero-alpha, device_scalars: true, alpha: 0, beta: 3, bias: n}
  - {name: device-zero-beta, type: f64, device_scalars: true, in_place: true}
  - {name: device-complex, type: c128, sizes: {m: 9, n: 20, k: 33}, device_scalars: true, alpha: [0, 1], beta: [1, 1]}

  - {name: pointers, contraction: "bmk,bnk->bmn", pointer_batch: b, beta: 1}
  - {name: pointers-one, gemm: {m: 40, n: 24, k: 64}, type: f64, pointer_batch: b, beta: 1, in_place: true}
  - {name: pointers-unaligned, gemm: {m: 67, n: 35, k: 51, batch: 4, stride_b: 0}, type: f16, a: {offset: 1}, pointer_batch: b}
  - {name: pointers-tiny, gemm: {m: 5, n: 4, k: 3, batch: 200}, type: f32, pointer_batch: b, alpha: 0.5, beta: 2}
  - {name: pointers-empty-sum, gemm: {m: 5, n: 4, k: 0, batch: 3}, pointer_batch: b, beta: 2}
  - {name: everything, contraction: "bhmk,bnk->hbmn", pointer_batch: b, bias: bn, activation: gelu, device_scalars: true, scales: {a: 0.25, d: 3}, beta: 0.5}
