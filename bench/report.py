"""Turns measured rows into a table and a chart."""

import dataclasses
import html
import math
from collections.abc import Iterable


@dataclasses.dataclass(frozen=True)
class Row:
    what: str
    shape: str
    against: str
    theirs: float
    ours: float
    # The least `ratio` that meets the target.
    target: float
    unit: str = "s"
    # In a summary, the ratios on all shapes.
    ratios: tuple[float, ...] = ()

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def amount(value: float, unit: str) -> str:
    if unit == "s":
        scales = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")]
        scale, unit = next((s for s in scales if value >= s[0]), (1e-9, "ns"))
        value /= scale
    return f"{number(value)} {unit}"


def number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"


def line(row: Row) -> str:
    verdict = "" if row.ratio >= row.target else " **missed**"
    if verdict and len(row.ratios) > 1:
        verdict += f" on {sum(ratio < row.target for ratio in row.ratios)} of {len(row.ratios)}"
    best = f" to {number(max(row.ratios))}" if len(row.ratios) > 1 else ""
    cells = [
        row.what,
        row.shape,
        f"{row.against}: {amount(row.theirs, row.unit)}",
        amount(row.ours, row.unit),
        number(row.ratio) + best,
        number(row.target) + verdict,
    ]
    return f"| {' | '.join(cells)} |"


HEADER = "| What | Shape | Against | Phasor | Ratio | Target |\n|---|---|---|--:|--:|--:|"


def worst_rows(rows: Iterable[Row]) -> list[Row]:
    """For each comparison, the shape on which Phasor does worst."""
    alike: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        alike.setdefault((row.what, row.against), []).append(row)
    return [
        dataclasses.replace(
            min(group, key=lambda row: row.ratio),
            ratios=tuple(ratio for row in group for ratio in row.ratios or [row.ratio]),
        )
        for group in alike.values()
    ]


def chart(rows: list[Row]) -> str:
    """An SVG with a bar for each ratio on a log scale, and a tick at its target."""
    left, decade, step = 470, 62, 22

    def x(ratio: float) -> int:
        return round(left + decade * (1 + math.log10(min(max(ratio, 0.1), 1e5))))

    height = step * len(rows) + 50
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="920" height="{height}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for ratio in [0.1, 1, 10, 100, 1000, 10_000, 100_000]:
        parts.append(f'<path d="M{x(ratio)} 26V{height - 14}" stroke="#ddd"/>')
        parts.append(f'<text x="{x(ratio)}" y="18" text-anchor="middle">{ratio:,}x</text>')
    for i, row in enumerate(rows):
        y = 40 + step * i
        colour = "#2a7ab0" if row.ratio >= row.target else "#d9822b"
        label = html.escape(f"{row.what}, against {row.against}".replace("`", ""))
        end = x(max(1, row.ratio, row.target)) + 6
        parts += [
            f'<text x="{left - 8}" y="{y + 4}" text-anchor="end">{label}</text>',
            f'<path d="M{x(1)} {y}H{x(row.ratio)}" stroke="{colour}" stroke-width="12"/>',
            f'<path d="M{x(row.target)} {y - 9}v18" stroke="black"/>',
            f'<text x="{end}" y="{y + 4}">{number(row.ratio)}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
