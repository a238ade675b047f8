# Row-major, as in a linear layer with any number of tokens.
problems:
  - {type: bf16, contraction: "mk,nk->mn", sizes: {m: {from: 1, to: 4096}, n: 4096, k: 4096}}
