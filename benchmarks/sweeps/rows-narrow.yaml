# Likewise, with few tiles across.
problems:
  - {type: bf16, contraction: "mk,kn->mn", sizes: {m: {from: 1, to: 4096}, n: 768, k: 3072}}
