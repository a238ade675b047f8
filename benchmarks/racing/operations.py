"""For each further operation of a spec: random operands, our call, PyTorch's calls, and a reference in a wider type."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import gemmsmith, torch, type_named

Call = Callable[..., Any]  # takes the tensors of one buffer set, and returns the result


@dataclass
class Operation:
    suite: str
    make: Callable[[], tuple[Any, ...]]  # one buffer set
    ours: Call
    peers: dict[str, Call]
    reference: Call
    peers_are_ours: bool = False  # on a plainer problem, so their results differ


class Source:
    """Seeded random tensors, of a problem's type unless another is given."""

    def __init__(self, entry: dict[str, Any], device: str) -> None:
        self.dtype = getattr(torch, type_named(entry["types"]["a"]).dtype_name)
        self.keywords = {"device": device, "generator": torch.Generator(device).manual_seed(0)}

    def normal(self, *shape: int, dtype: Any = None) -> Any:
        dtype = dtype or self.dtype
        return torch.randn(shape, dtype=dtype if dtype.itemsize > 1 else torch.bfloat16, **self.keywords).to(dtype)

    def uniform(self, *shape: int) -> Any:
        return torch.rand(shape, **self.keywords)

    def places(self, count: int, extent: int) -> Any:
        return torch.randint(extent, (count,), **self.keywords)


def grouped(entry: dict[str, Any], source: Source) -> Operation:
    groups, m, n, k = (entry["sizes"][label] for label in "gmnk")
    cuts_rows = entry["ragged"]["index"] == "m"
    shares = (source.normal(groups, dtype=torch.float32) / 2).softmax(0).cumsum(0)
    offs = (shares / shares[-1] * (m if cuts_rows else k)).round().int()
    spans = list(itertools.starmap(slice, itertools.pairwise([0, *offs.tolist()])))

    def make() -> tuple[Any, ...]:
        return (
            (source.normal(m, k), source.normal(groups, n, k).mT)
            if cuts_rows
            else (source.normal(k, m).mT, source.normal(k, n))
        )

    def loop(a: Any, b: Any) -> Any:
        out = a.new_empty((m, n) if cuts_rows else (groups, m, n))
        for group, span in enumerate(spans):
            if cuts_rows:
                torch.mm(a[span], b[group], out=out[span])
            else:
                torch.mm(a[:, span], b[span], out=out[group])
        return out

    def ours(a: Any, b: Any, gather: Any = None) -> Any:
        return gemmsmith.grouped_mm(a, b, offs, gather=gather)

    if "gather" not in entry:
        peers = {"grouped_mm": lambda a, b: torch._grouped_mm(a, b, offs), "loop": loop}
        return Operation("grouped", make, ours, peers, lambda a, b: loop(a.float(), b.float()))

    tokens = entry["gather"]["a"]["extent"]
    places = source.places(m, tokens).int()
    return Operation(
        "gather",
        lambda: (source.normal(tokens, k), *make()),
        lambda x, _, b: ours(x, b, places),
        {"ours, with no gather": lambda _, a, b: ours(a, b)},
        lambda x, _, b: loop(x[places].float(), b.float()),
        peers_are_ours=True,
    )


def scaled(entry: dict[str, Any], source: Source) -> Operation:
    m, n, k = (entry["sizes"][label] for label in "mnk")
    blocks = entry["block_scales"]
    a_blocks, b_blocks = ((blocks[side][row], blocks[side].get("k", k)) for side, row in (("a", "m"), ("b", "n")))

    def make() -> tuple[Any, ...]:
        """The scales lie as cuBLAS needs them."""
        a_scales = source.uniform(-(-k // a_blocks[1]), -(-m // a_blocks[0])) + 0.5
        b_scales = source.uniform(-(-n // b_blocks[0]), -(-k // b_blocks[1])) + 0.5
        return source.normal(m, k), source.normal(n, k), a_scales.mT, b_scales

    def ours(a: Any, b: Any, s: Any, t: Any) -> Any:
        return gemmsmith.contract("mk,nk->mn", a, b, scale_a=s, scale_b=t)

    def peer(a: Any, b: Any, s: Any, t: Any) -> Any:
        s, t = (s.view(m).view(m, 1), t.view(n).view(1, n)) if s.shape[1] == 1 else (s, t.mT)
        return torch._scaled_mm(a, b.mT, s, t, out_dtype=torch.bfloat16, use_fast_accum=False)

    def widened(x: Any, scales: Any, block: tuple[int, int]) -> Any:
        return x.float() * scales.repeat_interleave(block[0], 0).repeat_interleave(block[1], 1)[: len(x), :k]

    return Operation(
        "scaled",
        make,
        ours,
        {"scaled_mm": peer},
        lambda a, b, s, t: widened(a, s, a_blocks) @ widened(b, t, b_blocks).mT,
    )


def fused(entry: dict[str, Any], source: Source) -> Operation:
    """A layer with a bias, GELU and a residual, which keeps its pre-activation."""
    m, n, k = (entry["sizes"][label] for label in "mnk")

    def make() -> tuple[Any, ...]:
        return source.normal(m, k), source.normal(n, k), source.normal(n), source.normal(m, n), source.normal(m, n)

    def ours(a: Any, b: Any, bias: Any, skip: Any, pre: Any) -> Any:
        tensors = {"bias": bias, "skip": skip, "pre": pre}
        return gemmsmith.contract("mk,nk->mn", a, b, epilogue=entry["epilogue"], tensors=tensors)

    return Operation(
        "fused",
        make,
        ours,
        {"ours, with no epilogue": lambda a, b, *_: gemmsmith.contract("mk,nk->mn", a, b)},
        lambda a, b, bias, skip, _: torch.nn.functional.gelu(a.float() @ b.float().mT + bias) + skip,
        peers_are_ours=True,
    )


def _pattern(name: str, rows: int, nonzeros: int, source: Source) -> tuple[Any, Any]:
    """The row and the column of each value of a square matrix, in order."""
    every = torch.arange(rows, device=source.keywords["device"])
    if name == "stencil":  # of 27 points on a cube
        side = round(rows ** (1 / 3))
        steps = every.new_tensor([(x * side + y) * side + z for x, y, z in itertools.product((-1, 0, 1), repeat=3)])
        keys = every[:, None] * rows + (every[:, None] + steps) % rows
    else:
        weights = (
            torch.ones_like(every) if name == "uniform" else (1 - source.uniform(rows)) ** (-1 / 1.5) - 1
        )  # Pareto
        lengths = (weights.double() / weights.sum() * nonzeros).round().long()
        keys = every.repeat_interleave(lengths) * rows + source.places(int(lengths.sum()), rows)
    keys = keys.unique()
    return keys // rows, keys % rows


def sparse(entry: dict[str, Any], source: Source) -> Operation:
    rows, n, given = entry["sizes"]["m"], entry["sizes"]["n"], entry["sparse"]
    index = torch.int64 if given["type"] == "i64" else torch.int32
    row_of, columns = _pattern(given["pattern"], rows, given["nonzeros"], source)
    starts = torch.searchsorted(row_of, torch.arange(rows + 1, device=row_of.device))

    def make() -> tuple[Any, ...]:
        parts = starts.to(index, copy=True), columns.to(index, copy=True), source.normal(len(columns))
        dense = (source.normal(rows, entry[name]["strides"][0])[:, :n] for name in "bd")
        return torch.sparse_csr_tensor(*parts, (rows, rows), check_invariants=False), *dense

    return Operation(
        "sparse",
        make,
        lambda a, x, d: gemmsmith.contract("mk,kn->mn", a, x, c=d, beta=1, out=d),
        {"addmm": lambda a, x, d: torch.addmm(d, a, x, out=d)},
        lambda a, x, d: d.double() + a.double() @ x.double().contiguous(),
    )


def convolution(entry: dict[str, Any], source: Source) -> Operation:
    sizes, slides = entry["sizes"], entry["windows"]["a"]
    taps = [sizes[slide["tap"]] for slide in slides]
    keywords = {key: [slide[key] for slide in slides] for key in ("stride", "padding", "dilation")}

    def make() -> tuple[Any, ...]:
        image = source.normal(sizes["b"], *(slide["extent"] for slide in slides), sizes["c"])
        return image, source.normal(sizes["o"], *taps, sizes["c"])

    def ours(x: Any, w: Any) -> Any:
        return gemmsmith.contract("bhwcrs,orsc->bhwo", gemmsmith.windows(x, taps, (1, 2), **keywords), w)

    def peer(x: Any, w: Any) -> Any:
        return torch.nn.functional.conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), **keywords).permute(0, 2, 3, 1)

    def reference(x: Any, w: Any) -> Any:
        with torch.backends.cudnn.flags(enabled=True, benchmark=False, allow_tf32=False):
            return peer(x.float(), w.float())

    return Operation("convolution", make, ours, {"cudnn": peer}, reference)


# By the key of a spec that asks for each.
OPERATIONS = {"ragged": grouped, "block_scales": scaled, "epilogue": fused, "sparse": sparse, "windows": convolution}
