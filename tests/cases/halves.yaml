# Small, awkward problems for the solution `halves`, which the selector takes only for large ones.
defaults: {types: {a: f32, b: f32, d: f32, compute: split}, contraction: "mk,nk->mn"}
problems:
  - {name: halves-columns, contraction: "km,kn->nm", sizes: {m: 18, n: 35, k: 600}, alpha: -2, beta: 0.5, in_place: true}
  - {name: halves-contraction, contraction: "kaxl,lxbck->cxab", sizes: {a: 9, b: 3, c: 5, x: 3, k: 7, l: 11}, beta: 1, device_scalars: true}
  - {name: halves-complex, types: {a: c64, b: c64, d: c64, compute: split}, sizes: {m: 19, n: 22, k: 300}, a: {conj: true}, alpha: [1, -2], beta: [0, 1]}
