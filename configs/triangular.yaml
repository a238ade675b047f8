# TRSM and TRMM in place, then SYRK and HERK, all column-major. A name has BLAS's side, triangle and transpose. `uplo` is of
# A's rows m and columns k, so a transpose turns it over, and so does the right side.
defaults: {order: column, in_place: true}
problems:
  - {name: trsm-f64-LLN-512, type: f64, contraction: "mk,kn->mn", sizes: {m: 512, k: 512, n: 512}, triangular: {uplo: lower, solve: true}}
  - {name: trsm-f64-LLN-1024, type: f64, contraction: "mk,kn->mn", sizes: {m: 1024, k: 1024, n: 1024}, triangular: {uplo: lower, solve: true}}
  - {name: trsm-f64-RLT-1024, type: f64, contraction: "mk,nk->nm", sizes: {m: 1024, k: 1024, n: 1024}, triangular: {uplo: lower, solve: true}}
  - {name: trsm-f64-LUN-2048, type: f64, contraction: "mk,kn->mn", sizes: {m: 2048, k: 2048, n: 2048}, triangular: {uplo: upper, solve: true}}
  - {name: trsm-f64-LLN-4096, type: f64, contraction: "mk,kn->mn", sizes: {m: 4096, k: 4096, n: 4096}, triangular: {uplo: lower, solve: true}}
  - {name: trsm-c128-RLC-1024, type: c128, contraction: "mk,nk->nm", sizes: {m: 1024, k: 1024, n: 1024}, triangular: {uplo: lower, solve: true}, a: {conj: true}}
  - {name: trsm-f32-LLN-2048, type: f32, contraction: "mk,kn->mn", sizes: {m: 2048, k: 2048, n: 2048}, triangular: {uplo: lower, solve: true}}
  - {name: trmm-f64-LLN-1024, type: f64, contraction: "mk,kn->mn", sizes: {m: 1024, k: 1024, n: 1024}, triangular: {uplo: lower}}
  - {name: trmm-f64-LLN-4096, type: f64, contraction: "mk,kn->mn", sizes: {m: 4096, k: 4096, n: 4096}, triangular: {uplo: lower}}
  - {name: trmm-c128-RUC-2048, type: c128, contraction: "mk,nk->nm", sizes: {m: 2048, k: 2048, n: 2048}, triangular: {uplo: upper}, a: {conj: true}}
  - {name: syrk-f64-1024, type: f64, contraction: "mk,nk->mn", sizes: {m: 1024, n: 1024, k: 1024}, triangle: lower}
  - {name: syrk-f64-2048, type: f64, contraction: "mk,nk->mn", sizes: {m: 2048, n: 2048, k: 2048}, triangle: lower}
  - {name: syrk-f64-4096, type: f64, contraction: "mk,nk->mn", sizes: {m: 4096, n: 4096, k: 4096}, triangle: lower}
  - {name: herk-c128-1024, type: c128, contraction: "mk,nk->mn", sizes: {m: 1024, n: 1024, k: 1024}, triangle: {uplo: lower, hermitian: true}, b: {conj: true}}
  - {name: herk-c128-2048, type: c128, contraction: "mk,nk->mn", sizes: {m: 2048, n: 2048, k: 2048}, triangle: {uplo: lower, hermitian: true}, b: {conj: true}}
  - {name: herk-c128-4096, type: c128, contraction: "mk,nk->mn", sizes: {m: 4096, n: 4096, k: 4096}, triangle: {uplo: lower, hermitian: true}, b: {conj: true}}
