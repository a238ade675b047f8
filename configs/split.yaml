# The accuracy of a wide type from narrow tensor cores. The baseline is cuBLAS in the type itself.
problems:
  - {name: split-4096, gemm: {m: 4096, n: 4096, k: 4096}, types: {a: f32, b: f32, d: f32, compute: split}}
  - {name: split-8192, gemm: {m: 8192, n: 8192, k: 8192}, types: {a: f32, b: f32, d: f32, compute: split}}
  - {name: split-c64-4096, gemm: {m: 4096, n: 4096, k: 4096}, types: {a: c64, b: c64, d: c64, compute: split}}
  - {name: split-f64-8192, gemm: {m: 8192, n: 8192, k: 8192}, types: {a: f64, b: f64, d: f64, compute: split}}
  - {name: split-c128-4096, gemm: {m: 4096, n: 4096, k: 4096}, types: {a: c128, b: c128, d: c128, compute: split}}
  - {name: split-c128-8192, gemm: {m: 8192, n: 8192, k: 8192}, types: {a: c128, b: c128, d: c128, compute: split}}
