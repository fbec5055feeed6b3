"""Small inline SVG plots, which need no script and so also show in saved and shared notebooks."""

from collections.abc import Mapping, Sequence
from html import escape

from nearbound import messages

Curve = Sequence[tuple[float, float]]

# Legible on light and dark pages, and to colour-blind readers.
_COLORS = ("#d9822b", "#2b8cd9", "#2aa876")
_LEFT, _TOP, _WIDTH, _HEIGHT = 40, 40, 210, 130


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'


def lines(title: str, x_name: str, curves: Mapping[str, Curve], fill: float = 0) -> str:
    """Draws the curves on axes that reach the origin. `fill` is the opacity of the area under each."""
    xs, ys = zip((0, 0), *(point for curve in curves.values() for point in curve))
    x_min, x_max, y_max = min(xs), max(xs) if any(xs) else 1, max(ys) or 1
    right, bottom, middle = _LEFT + _WIDTH, _TOP + _HEIGHT, _LEFT + _WIDTH / 2
    shapes, legend = [], []
    for (name, curve), color in zip(curves.items(), _COLORS):
        points = " ".join(f"{_LEFT + _WIDTH * (x - x_min) / (x_max - x_min):.1f},{bottom - _HEIGHT * y / y_max:.1f}"
                          for x, y in curve)
        shapes.append(f'<polyline points="{points}" stroke="{color}" stroke-width="1.5" fill="{color}" '
                      f'fill-opacity="{fill}"/>')
        legend.append(f'<tspan fill="{color}" dx="6">{escape(name)}</tspan>')
    return "".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{escape(title)}" width="{right + 20}" '
        f'height="{bottom + 24}" font-family="sans-serif" font-size="11" fill="currentColor">',
        f'<g font-weight="bold">{_text(middle, 14, title, "middle")}</g>',
        f'<text x="{middle}" y="30" text-anchor="middle">{"".join(legend)}</text>',
        f'<path d="M{_LEFT} {_TOP}V{bottom}H{right}" stroke="currentColor" stroke-opacity="0.5" fill="none"/>',
        *shapes,
        _text(_LEFT - 4, _TOP + 8, f"{y_max:.2g}", "end"), _text(_LEFT - 4, bottom + 14, f"{x_min:.3g}", "end"),
        _text(middle, bottom + 14, x_name, "middle"), _text(right, bottom + 14, f"{x_max:.4g}", "end"),
        "</svg>"])


def histogram(title: str, bins: messages.DistanceHistogram) -> str:
    """Draws each kind of pair as shares of its own total, since one kind is often far rarer."""

    def outline(counts: Sequence[int]) -> Curve:
        total = sum(counts) or 1
        steps = [(edge, count / total) for at, count in enumerate(counts) for edge in (at, at + 1)]
        return [(bins.start + edge * bins.bin_width, share) for edge, share in [(0, 0), *steps, (len(counts), 0)]]

    return lines(title, "distance", {"Dissimilar": outline(bins.dissimilar), "Similar": outline(bins.similar)}, 0.3)
