# Small, awkward problems for the solution `modular`, which the selector takes only for large ones.
defaults: {types: {a: f64, b: f64, d: f64, compute: split}, contraction: "mk,nk->mn"}
problems:
  - {name: modular-rows, sizes: {m: 37, n: 21, k: 150}}
  - {name: modular-columns, contraction: "km,kn->nm", sizes: {m: 18, n: 35, k: 600}, alpha: -2, beta: 0.5, in_place: true}
  - {name: modular-contraction, contraction: "kaxl,lxbck->cxab", sizes: {a: 9, b: 3, c: 5, x: 3, k: 7, l: 11}, beta: 1, device_scalars: true}
  - {name: modular-complex, types: {a: c128, b: c128, d: c128, compute: split}, sizes: {m: 19, n: 22, k: 300}, a: {conj: true}, alpha: [1, -2], beta: [0, 1]}
