"""The README's chart, as SVG."""

import math
import statistics
from collections.abc import Sequence
from html import escape

from .suites import Suite, devices_of

# The chart has no background, and only middle tones, which read on a light page and on a dark one.
GREY, AHEAD, BEHIND = "#737d8a", "#2f81f7", "#db6d28"
WIDTH, PLOT_LEFT, PLOT_RIGHT, PLOT_TOP, ROW_HEIGHT = 800, 270, 700, 62, 48


def text(x: float, y: float, content: str, size: int = 12, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" font-size="{size}"{style}>{escape(content)}</text>'


def colour_of(suite: Suite, speed: float) -> str:
    """Copy bandwidth is a ceiling, not a rival to be behind."""
    return BEHIND if round(speed, 2) < 1 and not suite.against_copy else AHEAD


def chart(suites: Sequence[Suite]) -> str:
    """A row for each suite on one logarithmic axis: a dot for each problem, and a bar from 1 to their mean."""
    suites = [suite for suite in suites if suite.speeds]
    powers = [math.log2(speed) for suite in suites for speed in suite.speeds]
    least, most = math.floor(min([*powers, -1])), math.ceil(max([*powers, 1]))
    bottom = PLOT_TOP + ROW_HEIGHT * len(suites)
    bold, middle, end = ' font-weight="600"', ' text-anchor="middle"', ' text-anchor="end"'

    def x_of(speed: float) -> float:
        return PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * (math.log2(speed) - least) / (most - least)

    title = f"Speed of gemmsmith over its peers on {devices_of(suites)}"
    parts = [
        f"<title>{escape(title)}</title>",
        text(8, 22, title, 16, bold),
        text(8, 42, "A dot for each problem, a bar to their geometric mean. Right of 1x is faster than the peer."),
    ]
    for power in range(least, most + 1):
        x, opacity = x_of(2.0**power), 0.22 if power else 0.9
        parts.append(f'<path d="M{x:.1f} {PLOT_TOP}V{bottom}" stroke="{GREY}" stroke-opacity="{opacity}"/>')
        parts.append(text(x, bottom + 18, f"{2**power}x" if power >= 0 else f"1/{2**-power}", 12, middle))

    for index, suite in enumerate(suites):
        y = PLOT_TOP + ROW_HEIGHT * (index + 0.5)
        mean = statistics.geometric_mean(suite.speeds)
        colour = colour_of(suite, mean)
        start, stop = sorted((x_of(1), x_of(mean)))
        missing = len(suite.problems) - len(suite.speeds)
        parts += [
            text(8, y - 3, suite.kind.about, 14, bold),
            text(8, y + 14, f"vs {suite.kind.peer}" + (f"; {missing} left out" if missing else "")),
            f'<path d="M{start:.1f} {y}H{stop:.1f}" stroke="{colour}" stroke-width="28" stroke-opacity="0.2"/>',
            f'<path d="M{x_of(mean):.1f} {y - 16}v32" stroke="{colour}" stroke-width="2.5"/>',
            text(WIDTH - 8, y + 7, suite.show(mean), 20, f'{bold}{end} fill="{colour}"'),
        ]
        for rank, speed in enumerate(sorted(suite.speeds)):
            lift = (0, -9, 4.5, -4.5, 9)[rank % 5]  # neighbours in speed would hide each other
            fill = colour_of(suite, speed)
            parts.append(f'<circle cx="{x_of(speed):.1f}" cy="{y + lift}" r="2.8" fill="{fill}" fill-opacity="0.8"/>')

    height = bottom + 28
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" '
        f'role="img" fill="{GREY}" font-family="-apple-system, Segoe UI, Helvetica, Arial, sans-serif">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
