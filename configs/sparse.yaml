# A square CSR matrix times n dense columns, added to the result. Dense rows are contiguous, and padded by 4.
defaults: {contraction: "mk,kn->mn", beta: 1, in_place: true}
problems:
  - {name: stencil-f32-16, type: f32, sizes: {m: 512000, k: 512000, n: 16}, sparse: {per_row: 27, pattern: stencil}, b: {strides: [20, 1]}, d: {strides: [20, 1]}}
  - {name: stencil-f64-128, type: f64, sizes: {m: 512000, k: 512000, n: 128}, sparse: {per_row: 27, pattern: stencil}, b: {strides: [132, 1]}, d: {strides: [132, 1]}}
  - {name: uniform-f32-64, type: f32, sizes: {m: 512000, k: 512000, n: 64}, sparse: {per_row: 16, pattern: uniform}, b: {strides: [68, 1]}, d: {strides: [68, 1]}}
  - {name: power-law-f64-16, type: f64, sizes: {m: 512000, k: 512000, n: 16}, sparse: {per_row: 16, pattern: power-law}, b: {strides: [20, 1]}, d: {strides: [20, 1]}}
  - {name: power-law-f32-128, type: f32, sizes: {m: 512000, k: 512000, n: 128}, sparse: {per_row: 16, pattern: power-law}, b: {strides: [132, 1]}, d: {strides: [132, 1]}}
