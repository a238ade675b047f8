#!/usr/bin/env python3
"""Measures what a warm `gemmsmith.contract` costs the host, beside `torch.einsum` on the same GPU tensors.

The problems are so small that the GPU keeps up, and each lap is too short to fill the queue of launches.
"""

import statistics
from functools import partial

from racing import gemmsmith, torch
from racing.timing import host_lap_us

LAPS = 25

PROBLEMS = (
    ("mk,kn->mn", (256, 256), (256, 256)),
    ("bqhd,bkhd->bhqk", (2, 128, 4, 64), (2, 128, 4, 64)),
    ("mk,k->m", (256, 256), (256,)),
)


def main() -> None:
    print(f"{'microseconds a call':20}{'einsum':>10}{'contract':>10}{'with out':>10}{'with bias':>11}")
    for subscripts, *shapes in PROBLEMS:
        a, b = (torch.randn(shape, device="cuda", dtype=torch.bfloat16) for shape in shapes)
        ours = partial(gemmsmith.contract, subscripts, a, b)
        out = ours()
        bias = out.new_ones(out.shape[-1])
        calls = (partial(torch.einsum, subscripts, a, b), ours, partial(ours, out=out), partial(ours, bias=bias))
        laps = [[host_lap_us(call) for call in calls] for _ in range(LAPS)]
        einsum, plain, with_out, with_bias = map(statistics.median, zip(*laps, strict=True))
        print(f"{subscripts:20}{einsum:10.1f}{plain:10.1f}{with_out:10.1f}{with_bias:11.1f}")


if __name__ == "__main__":
    main()
