# Small, awkward problems of every operation in docs/operations.md and docs/epilogues.md. Each name starts with its kind.
---
defaults: {type: bf16, contraction: "mk,gnk->mn", sizes: {g: 4, m: 150, n: 72, k: 64}, ragged: {index: m, groups: g}}
problems:
  - {name: ragged-rows}
  - {name: ragged-empty-groups, sizes: {m: 150, n: 72, k: 64}, ragged: {index: m, groups: g, ends: [0, 1, 1, 131, 150, 150]}}
  - {name: ragged-ends-short, ragged: {index: m, groups: g, ends: [7, 20, 21, 97], type: i64}, beta: 0.5}
  - {name: ragged-all-empty, ragged: {index: m, groups: g, ends: [0, 0, 0, 0]}}
  - {name: ragged-contiguous-rows, contraction: "km,gkn->nm", type: f16, sizes: {g: 3, m: 88, n: 24, k: 40}, ragged: {index: m, groups: g, ends: [3, 45, 87]}, beta: 1, in_place: true}
  - {name: ragged-columns, contraction: "gmk,nk->mn", type: f32, sizes: {g: 3, m: 19, n: 41, k: 13}, ragged: {index: n, groups: g, ends: [13, 14, 41]}}
  - {name: ragged-many-groups, type: f64, sizes: {g: 300, m: 70, n: 5, k: 9}, alpha: -2}
  - {name: ragged-no-groups, sizes: {g: 0, m: 9, n: 8, k: 16}}
  - {name: ragged-no-rows, sizes: {g: 3, m: 0, n: 8, k: 16}}
  - {name: ragged-zero-alpha, ragged: {index: m, groups: g, ends: [7, 20, 21, 97]}, alpha: 0, beta: 2}
  - {name: ragged-group-bias, bias: gn, activation: relu}
  - {name: ragged-complex, type: c64, sizes: {g: 1, m: 17, n: 1, k: 33}, b: {conj: true}, alpha: [1, -2], beta: [0, 1]}
  - {name: ragged-sum, contraction: "km,kn->gmn", sizes: {g: 4, m: 72, n: 40, k: 200}, ragged: {index: k, groups: g, ends: [3, 3, 132, 197]}}
  - {name: ragged-sum-contiguous, contraction: "mk,nk->gmn", types: {a: f16, b: f16, d: f32}, sizes: {g: 3, m: 33, n: 24, k: 136}, ragged: {index: k, groups: g, ends: [5, 70, 136], type: i64}, beta: 1, in_place: true}
  - {name: ragged-sum-integer, contraction: "km,kn->gmn", type: i8, sizes: {g: 3, m: 17, n: 16, k: 50}, ragged: {index: k, groups: g, ends: [0, 49, 49]}, alpha: 3, beta: -1}
  - {name: ragged-sum-empty, contraction: "km,kn->gmn", type: c128, sizes: {g: 2, m: 3, n: 5, k: 0}, ragged: {index: k, groups: g}, beta: 2}
---
defaults: {type: bf16, contraction: "mk,nk->mn", sizes: {m: 70, n: 40, k: 64}}
problems:
  - {name: gather-rows, gather: {a: {index: m, extent: 9}}}
  - {name: gather-columns, type: f16, gather: {b: {index: n, extent: 300, type: i64}}, beta: 1, in_place: true}
  - {name: gather-sum, contraction: "km,kn->mn", type: f32, sizes: {m: 17, n: 9, k: 45}, gather: {a: {index: k, extent: 7}}}
  - {name: gather-contiguous, contraction: "km,nk->mn", type: f64, sizes: {m: 21, n: 3, k: 10}, gather: {a: {index: m, extent: 33, strides: [2], offset: 1}}}
  - {name: gather-both, type: c64, sizes: {m: 9, n: 7, k: 11}, gather: {a: {index: m, extent: 1}, b: {index: k, extent: 20, type: i64}}}
  - {name: gather-from-nothing, gather: {a: {index: m, extent: 0}}, beta: 2}
  - {name: gather-batch, contraction: "bmk,bnk->bmn", type: i8, sizes: {b: 5, m: 4, n: 16, k: 32}, gather: {b: {index: b, extent: 3}}}
  - {name: gather-ragged, contraction: "mk,gnk->mn", sizes: {g: 3, m: 140, n: 40, k: 64}, ragged: {index: m, groups: g, ends: [1, 1, 133]}, gather: {a: {index: m, extent: 18}}}
  - {name: gather-ragged-sum, contraction: "km,kn->gmn", sizes: {g: 3, m: 24, n: 40, k: 90}, ragged: {index: k, groups: g}, gather: {a: {index: k, extent: 12}}}
---
defaults: {type: f64, contraction: "mk,kn->mn"}
problems:
  - {name: list-unlike, members: [{sizes: {m: 3, n: 5, k: 7}}, {sizes: {m: 130, n: 1, k: 20}}, {sizes: {m: 1, n: 70, k: 65}}]}
  - {name: list-empty-members, members: [{sizes: {m: 0, n: 5, k: 7}}, {sizes: {m: 4, n: 3, k: 0}}, {sizes: {m: 1, n: 1, k: 1}}], beta: 2}
  - {name: list-of-none, members: []}
  - {name: list-of-one, type: f32, members: [{sizes: {m: 33, n: 17, k: 9}}], activation: relu}
  - name: list-own-strides
    members:
      - {sizes: {m: 9, n: 8, k: 7}, a: {strides: [1, 11]}, d: {strides: [1, 9]}}
      - {sizes: {m: 5, n: 6, k: 20}, b: {strides: [0, -1]}, c: {strides: [1, 5]}, d: {strides: [13, 2]}}
    beta: -1
  - {name: list-seeded, members: {count: 40, largest: 40, seed: 1}, beta: 1, in_place: true}
  - {name: list-complex, type: c128, order: column, members: {count: 7, largest: 24, seed: 2}, a: {conj: true}, alpha: [0.5, 1], beta: [1, -1]}
  - {name: list-shared-extent, type: bf16, contraction: "mk,nk->mn", sizes: {k: 64}, members: {count: 5, largest: 100, seed: 3}, device_pointers: true}
  - {name: list-contractions, type: f32, contraction: "akb,kcd->dabc", members: {count: 6, largest: 7, seed: 4}, device_scalars: true, alpha: 2}
  - {name: list-zero-alpha, members: {count: 4, largest: 9, seed: 5}, alpha: 0, beta: 3}
---
defaults: {type: e4m3, contraction: "mk,nk->mn", sizes: {m: 70, n: 136, k: 272}}
problems:
  - {name: scaled-rows, block_scales: {a: {m: 1}, b: {n: 1}}}
  - {name: scaled-blocks, block_scales: {a: {m: 1, k: 128}, b: {n: 128, k: 128}}}
  - {name: scaled-blocks-by-column, block_scales: {a: {k: 128, m: 1}, b: {n: 128, k: 128}}, beta: 0.5, in_place: true}
  - {name: scaled-small-blocks, types: {a: e5m2, b: e4m3, d: f32}, sizes: {m: 9, n: 21, k: 75}, block_scales: {a: {m: 2, k: 32}, b: {k: 16, n: 1, strides: [23, 1], offset: 1}}}
  - {name: scaled-each-term, type: f32, sizes: {m: 9, n: 7, k: 13}, block_scales: {b: {k: 1}}}
  - {name: scaled-single, type: f16, sizes: {m: 1, n: 24, k: 40}, block_scales: {a: {}, b: {n: 1024}}}
  - {name: scaled-integer, types: {a: i8, b: i8, d: bf16}, sizes: {m: 33, n: 24, k: 96}, block_scales: {a: {m: 1}, b: {n: 1}}, bias: n, alpha: 0.25}
  - {name: scaled-integer-blocks, types: {a: i8, b: i8, d: f32}, sizes: {m: 5, n: 19, k: 100}, block_scales: {b: {n: 1, k: 64}}}
  - {name: scaled-integer-to-float, types: {a: i8, b: i8, d: f32}, sizes: {m: 5, n: 19, k: 100}, alpha: 0.5, beta: 0.25}
  - {name: scaled-to-fp8, types: {a: e4m3, b: e4m3, c: bf16, d: e4m3}, sizes: {m: 20, n: 32, k: 64}, block_scales: {a: {m: 1}}, scales: {b: 0.5, c: 2, d: 0.25}, beta: 1}
  - {name: scaled-zero-alpha, block_scales: {a: {m: 1, k: 128}, b: {n: 128, k: 128}}, alpha: 0, beta: 2}
  - {name: scaled-empty-sum, sizes: {m: 5, n: 8, k: 0}, block_scales: {a: {m: 1, k: 128}}, beta: 2}
  - {name: scaled-ragged, contraction: "mk,gnk->mn", sizes: {g: 3, m: 70, n: 40, k: 256}, ragged: {index: m, groups: g, ends: [5, 5, 69]}, block_scales: {a: {m: 1, k: 128}, b: {g: 1, n: 128, k: 128}}}
  - {name: scaled-gathered, sizes: {m: 30, n: 16, k: 64}, gather: {a: {index: m, extent: 7}}, block_scales: {a: {m: 1}}}
---
defaults: {types: {a: bf16, b: packed_i4}, contraction: "mk,nk->mn", sizes: {m: 5, n: 72, k: 256}, block_scales: {b: {n: 1, k: 128}}}
problems:
  - {name: packed-i4}
  - {name: packed-i4-zeros, types: {a: f16, b: packed_i4}, sizes: {m: 1, n: 33, k: 200}, block_scales: {b: {k: 32, n: 1}}, zeros: {b: {k: 32, n: 1}}}
  - {name: packed-i4-many-tokens, sizes: {m: 140, n: 40, k: 136}, bias: n, beta: 1, in_place: true}
  - {name: packed-i4-bare, types: {a: bf16, b: packed_i4, d: f32}, sizes: {m: 3, n: 1, k: 1}, block_scales: none}
  - {name: packed-i4-as-a, contraction: "km,kn->mn", types: {a: packed_i4, b: f16}, sizes: {m: 24, n: 9, k: 131}, block_scales: {a: {m: 1, k: 64}}, zeros: {a: {m: 1}}}
  - {name: packed-i8, types: {a: bf16, b: packed_i8}, sizes: {m: 17, n: 24, k: 70}, b: {strides: [144, 1]}, block_scales: {b: {n: 1}}, zeros: {b: {}}}
  - {name: packed-e4m3, types: {a: bf16, b: packed_e4m3}, block_scales: {b: {n: 128, k: 128}}}
  - {name: packed-e5m2, types: {a: f16, b: packed_e5m2, d: f32}, sizes: {m: 9, n: 16, k: 65}, block_scales: {b: {n: 1}}}
  - {name: packed-empty-sum, sizes: {m: 5, n: 8, k: 0}, beta: 2}
  - {name: packed-ragged, contraction: "mk,gnk->mn", sizes: {g: 3, m: 20, n: 24, k: 128}, ragged: {index: m, groups: g, ends: [0, 17, 19]}, block_scales: {b: {g: 1, n: 1, k: 64}}}
  - {name: packed-gated, contraction: "mk,gnk->mn", sizes: {g: 2, m: 4, n: 24, k: 128}, gate: g, activation: silu, block_scales: {b: {g: 1, n: 1, k: 128}}, alpha: 0.125}
---
defaults: {type: f64, contraction: "mk,nk->mn", sizes: {m: 70, n: 70, k: 19}}
problems:
  - {name: triangle-lower, triangle: {uplo: lower, row: m, column: n}}
  - {name: triangle-upper, contraction: "km,kn->nm", triangle: {uplo: upper, row: m, column: n}, alpha: -1, beta: 1, in_place: true}
  - {name: triangle-many-tiles, type: bf16, sizes: {m: 264, n: 264, k: 16}, triangle: upper, beta: 0.5}
  - {name: triangle-hermitian, type: c128, sizes: {m: 35, n: 35, k: 9}, b: {conj: true}, triangle: {uplo: lower, hermitian: true}, alpha: 2, beta: -1, in_place: true}
  - {name: triangle-complex, type: c64, sizes: {m: 17, n: 17, k: 5}, triangle: upper, alpha: [1, 2], beta: [0, 1]}
  - {name: triangle-batch, type: f32, contraction: "bmk,bnk->mbn", sizes: {b: 3, m: 13, n: 13, k: 8}, triangle: {uplo: lower, row: n, column: m}, bias: n}
  - {name: triangle-one, sizes: {m: 1, n: 1, k: 3000}, triangle: upper}
  - {name: triangle-zero-alpha, type: c64, sizes: {m: 9, n: 9, k: 4}, triangle: {uplo: upper, hermitian: true}, alpha: 0, beta: 2, in_place: true}
  - {name: triangle-empty-sum, type: i8, sizes: {m: 9, n: 9, k: 0}, triangle: lower, beta: 3}
---
# Column-major, with BLAS's side, triangle and transpose in the name. `uplo` is of A's rows m and columns k, so a transpose
# turns it over, and so does the right side.
defaults: {type: f64, order: column, sizes: {m: 70, k: 70, n: 9}, in_place: true}
problems:
  - {name: trsm-LLN, contraction: "mk,kn->mn", triangular: {uplo: lower, solve: true}}
  - {name: trsm-LUN, contraction: "mk,kn->mn", triangular: {uplo: upper, solve: true, unit: true}, alpha: -2}
  - {name: trsm-LLT, contraction: "km,kn->mn", triangular: {uplo: upper, solve: true}, type: f32}
  - {name: trsm-LUC, contraction: "km,kn->mn", triangular: {uplo: lower, solve: true}, type: c64, a: {conj: true}, alpha: [1, 2]}
  - {name: trsm-RLN, contraction: "km,nk->nm", triangular: {uplo: upper, solve: true}, b: {strides: [1, 11], offset: 1}}
  - {name: trsm-RUN, contraction: "km,nk->nm", triangular: {uplo: lower, solve: true, unit: true}, type: f32}
  - {name: trsm-RLC, contraction: "mk,nk->nm", triangular: {uplo: lower, solve: true}, type: c128, a: {conj: true}}
  - {name: trsm-RUT, contraction: "mk,nk->nm", triangular: {uplo: upper, solve: true}, in_place: false}
  - {name: trsm-deep, contraction: "mk,kn->mn", triangular: {uplo: lower, solve: true}, sizes: {m: 261, k: 261, n: 1}}
  - {name: trsm-one, contraction: "mk,kn->mn", triangular: {uplo: upper, solve: true}, sizes: {m: 1, k: 1, n: 300}}
  - {name: trsm-empty, contraction: "mk,kn->mn", triangular: {uplo: lower, solve: true}, sizes: {m: 0, k: 0, n: 3}}
  - {name: trsm-zero-alpha, contraction: "mk,kn->mn", triangular: {uplo: lower, solve: true}, alpha: 0}
  - {name: trsm-pointers, contraction: "mkb,knb->mnb", triangular: {uplo: lower, solve: true}, sizes: {b: 3, m: 13, k: 13, n: 5}, pointer_batch: b}
  - {name: trmm-LLN, contraction: "mk,kn->mn", triangular: {uplo: lower}}
  - {name: trmm-LUN, contraction: "mk,kn->mn", triangular: {uplo: upper, unit: true}, type: f32, alpha: 0.5}
  - {name: trmm-LLC, contraction: "km,kn->mn", triangular: {uplo: upper}, type: c128, a: {conj: true}, alpha: [0, 1]}
  - {name: trmm-LUT, contraction: "km,kn->mn", triangular: {uplo: lower}, in_place: false, d: {strides: [9, 1]}}
  - {name: trmm-RLN, contraction: "km,nk->nm", triangular: {uplo: upper, unit: true}}
  - {name: trmm-RUN, contraction: "km,nk->nm", triangular: {uplo: lower}, type: c64}
  - {name: trmm-RLT, contraction: "mk,nk->nm", triangular: {uplo: lower}, sizes: {m: 133, k: 133, n: 2}}
  - {name: trmm-RUT-batch, contraction: "mkb,nkb->nmb", triangular: {uplo: upper}, sizes: {b: 2, m: 33, k: 33, n: 7}}
---
defaults: {type: f32, contraction: "mk,kn->mn", sizes: {m: 70, k: 50, n: 16}}
problems:
  - {name: sparse-uniform, sparse: {nonzeros: 333}}
  - {name: sparse-stencil, type: f64, sizes: {m: 64, k: 64, n: 5}, sparse: {per_row: 7, pattern: stencil, type: i64}, b: {strides: [9, 1]}, d: {strides: [9, 1], offset: 1}, beta: 1, in_place: true}
  - {name: sparse-power-law, sizes: {m: 200, k: 900, n: 33}, sparse: {nonzeros: 3000, pattern: power-law}, alpha: -0.5, beta: 2}
  - {name: sparse-column-major, type: c64, order: column, sparse: {per_row: 3}, a: {conj: true}, alpha: [1, 1]}
  - {name: sparse-vector, type: c128, contraction: "mk,k->m", sparse: {nonzeros: 20, type: i64}}
  - {name: sparse-long-row, type: f64, sizes: {m: 1, k: 7, n: 130}, sparse: {nonzeros: 2000}}
  - {name: sparse-no-nonzeros, sparse: {nonzeros: 0}, beta: 3}
  - {name: sparse-zero-alpha, sparse: {nonzeros: 100}, alpha: 0, beta: -1}
  - {name: sparse-fused, type: bf16, contraction: "mk,bkn->bmn", sizes: {b: 2, m: 30, k: 20, n: 8}, sparse: {per_row: 4}, bias: n, activation: relu}
  - {name: sparse-epilogue, type: f16, sparse: {per_row: 2}, epilogue: "d = acc * u", tensors: {u: m}}
---
defaults: {type: bf16}
problems:
  - {name: window-1d, contraction: "bwc,orc->bwo", sizes: {b: 2, w: 37, c: 16, o: 24, r: 3}, windows: {a: [{position: w, tap: r, extent: 37, padding: 1}]}}
  - {name: window-1d-causal, contraction: "cw,cr->cw", type: f32, sizes: {c: 3, w: 50, r: 4}, windows: {a: [{position: w, tap: r, extent: 50, dilation: 3, padding: 9}]}}
  - {name: window-2d, contraction: "bhwc,orsc->bhwo", sizes: {b: 2, h: 7, w: 9, c: 64, o: 16, r: 3, s: 3}, windows: {a: [{position: h, tap: r, extent: 7, padding: 1}, {position: w, tap: s, extent: 9, padding: 1}]}, bias: o, activation: relu}
  - {name: window-2d-strided, contraction: "bhwc,orsc->bhwo", type: f16, sizes: {b: 1, h: 6, w: 5, c: 3, o: 8, r: 7, s: 2}, windows: {a: [{position: h, tap: r, extent: 12, stride: 2, padding: 3}, {position: w, tap: s, extent: 14, stride: 3, dilation: 2, padding: 1}]}, beta: 1, in_place: true}
  - {name: window-2d-channels-first, contraction: "ocrs,bchw->bohw", type: f64, sizes: {b: 2, h: 5, w: 6, c: 3, o: 4, r: 3, s: 1}, windows: {b: [{position: h, tap: r, padding: 2}, {position: w, tap: s}]}}
  - {name: window-3d, contraction: "zhwc,oqrsc->zhwo", type: i8, sizes: {z: 3, h: 4, w: 2, c: 16, o: 5, q: 2, r: 3, s: 3}, windows: {a: [{position: z, tap: q, extent: 3, dilation: 2, padding: 1}, {position: h, tap: r, extent: 7, stride: 2, padding: 1}, {position: w, tap: s, extent: 2, padding: 1}]}}
  - {name: window-weight-gradient, contraction: "bwc,bwo->orc", sizes: {b: 3, w: 20, c: 8, o: 16, r: 3}, windows: {a: [{position: w, tap: r, extent: 40, stride: 2, padding: 1}]}}
  - {name: window-all-padding, contraction: "wc,orc->wo", type: c64, sizes: {w: 4, c: 2, o: 3, r: 2}, windows: {a: [{position: w, tap: r, extent: 1, stride: 5, padding: 7}]}, beta: 2}
  - {name: window-over-nothing, contraction: "wc,orc->wo", type: f32, sizes: {w: 2, c: 2, o: 3, r: 3}, windows: {a: [{position: w, tap: r, extent: 0, padding: 2}]}}
  - {name: window-one-position, contraction: "wc,orc->wo", type: f32, sizes: {w: 1, c: 5, o: 3, r: 1}, windows: {a: [{position: w, tap: r, extent: 4, padding: 1}]}, beta: 1}
---
defaults: {type: bf16, contraction: "mk,gnk->mn", sizes: {g: 2, m: 70, n: 72, k: 64}, gate: g}
problems:
  - {name: gate-silu, activation: silu, alpha: 0.25}
  - {name: gate-interleaved, contraction: "mk,kng->mn", type: f16, sizes: {g: 2, m: 1, n: 33, k: 40}, activation: gelu, bias: gn, alpha: 0.25}
  - {name: gate-of-a, contraction: "gmk,nk->mn", type: f64, sizes: {g: 2, m: 9, n: 7, k: 11}, beta: 1}
  - {name: gate-of-both, contraction: "gmk,gnk->mn", type: c64, sizes: {g: 2, m: 5, n: 6, k: 7}, epilogue: "d = acc[0] - 2 * conj(acc[1])"}
  - {name: gate-kept, epilogue: "u = acc[0]; v = acc[1]; d = relu(u) * v", tensors: {u: mn, v: {indices: nm, type: f32}}}
  - {name: gate-experts, contraction: "mk,egnk->mn", sizes: {e: 3, g: 2, m: 70, n: 24, k: 64}, ragged: {index: m, groups: e}, gather: {a: {index: m, extent: 20}}, activation: silu, alpha: 0.25}
  - {name: gate-scaled, type: e4m3, block_scales: {a: {m: 1}, b: {g: 1, n: 1}}, activation: relu}
---
defaults: {type: f32, contraction: "mk,nk->mn", sizes: {m: 21, n: 40, k: 16}}
problems:
  - {name: epilogue-residual, type: bf16, sizes: {m: 70, n: 136, k: 64}, epilogue: "pre = acc + bias; d = gelu(pre) + skip", tensors: {bias: n, skip: mn, pre: mn}, alpha: 0.25}
  - {name: epilogue-layouts, type: f16, epilogue: "y = acc * u; d = y - v + w", tensors: {u: {indices: m, type: i8}, v: {indices: nm, type: e4m3, strides: [-1, 41], offset: 3}, w: "", y: {indices: mn, type: f32, strides: [1, 23]}}, beta: 1, in_place: true}
  - {name: epilogue-selections, epilogue: "d = clamp(acc, -3, 5) + min(acc, u) - max(abs(acc), 2) + relu(-acc)", tensors: {u: n}}
  - {name: epilogue-comparisons, epilogue: "d = where(u < v & v >= 0 | u == v, acc, -acc) + (u <= 0) + (u > v) * (v != 1)", tensors: {u: m, v: n}}
  - {name: epilogue-roundings, type: f64, epilogue: "d = acc + floor(u * 2.5) + round(u / 2)", tensors: {u: mn}}
  - {name: epilogue-roots, epilogue: "x = acc ** 2 + 1; d = sqrt(x) + rsqrt(x) + x ** -0.5 + log(x) + pow(x, 0.3) + x ** -3"}
  - {name: epilogue-smooth, type: f64, epilogue: "d = exp(-abs(acc)) + tanh(acc) + sigmoid(acc) + erf(acc)", alpha: 0.25}
  - {name: epilogue-activations, epilogue: "d = gelu(acc) + gelu_tanh(acc) - silu(acc)", alpha: 0.25}
  - {name: epilogue-complex, type: c128, epilogue: "d = conj(acc) * u + acc ** 2 / 4", tensors: {u: n}, beta: [0, 1]}
  - {name: epilogue-integer, type: i8, epilogue: "kept = acc; d = clamp(acc * 3 + u, -128, 127)", tensors: {u: n, kept: mn}}
  - {name: epilogue-to-fp8, types: {a: e4m3, b: e4m3, d: e4m3}, epilogue: "wide = acc; d = wide / 8", tensors: {wide: mn}, scales: {a: 0.5, d: 2}}
  - {name: epilogue-long-sum, type: bf16, sizes: {m: 3, n: 8, k: 20000}, epilogue: "d = relu(acc) * u", tensors: {u: n}}
  - {name: epilogue-empty-sum, sizes: {m: 5, n: 1, k: 0}, epilogue: "d = acc + u", tensors: {u: m}, beta: 2}
  - {name: epilogue-zero-alpha, epilogue: "d = acc + u", tensors: {u: m}, alpha: 0, device_scalars: true}
  - {name: epilogue-triangle, sizes: {m: 21, n: 21, k: 8}, triangle: lower, epilogue: "y = acc; d = y + u", tensors: {u: mn, y: mn}}
