# Forward convolutions of 3x3 taps, channels last, padded by one.
defaults: {type: bf16, contraction: "bhwc,orsc->bhwo"}
problems:
  - name: conv-64x56x64x64
    sizes: {b: 64, h: 56, w: 56, c: 64, o: 64, r: 3, s: 3}
    windows: {a: [{position: h, tap: r, extent: 56, padding: 1}, {position: w, tap: s, extent: 56, padding: 1}]}
  - name: conv-64x28x128x128
    sizes: {b: 64, h: 28, w: 28, c: 128, o: 128, r: 3, s: 3}
    windows: {a: [{position: h, tap: r, extent: 28, padding: 1}, {position: w, tap: s, extent: 28, padding: 1}]}
  - name: conv-64x14x256x256
    sizes: {b: 64, h: 14, w: 14, c: 256, o: 256, r: 3, s: 3}
    windows: {a: [{position: h, tap: r, extent: 14, padding: 1}, {position: w, tap: s, extent: 14, padding: 1}]}
  - name: conv-8x64x320x320
    sizes: {b: 8, h: 64, w: 64, c: 320, o: 320, r: 3, s: 3}
    windows: {a: [{position: h, tap: r, extent: 64, padding: 1}, {position: w, tap: s, extent: 64, padding: 1}]}
  - name: conv-64x56x128x256-stride-2
    sizes: {b: 64, h: 28, w: 28, c: 128, o: 256, r: 3, s: 3}
    windows: {a: [{position: h, tap: r, extent: 56, stride: 2, padding: 1}, {position: w, tap: s, extent: 56, stride: 2, padding: 1}]}
