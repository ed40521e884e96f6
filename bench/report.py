"""Turns measured rows into a Markdown table."""

import dataclasses
from collections.abc import Iterable

HEADER = [
    "| Job | Against | Shape | Theirs | Phasor | Ratio | All shapes | Target |",
    "|---|---|---|--:|--:|--:|--:|--:|",
]
SCALES = {"s": [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")], "B": [(1e9, "GB"), (1e6, "MB")]}


@dataclasses.dataclass(frozen=True)
class Row:
    job: str
    shape: str
    against: str
    theirs: float
    ours: float
    # The least `ratio` that meets the target.
    target: float
    unit: str = "s"
    # The target is for the median shape, and not for the worst.
    by_median: bool = False

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"


def amount(value: float, unit: str) -> str:
    scale, name = next((s for s in SCALES[unit] if value >= s[0]), SCALES[unit][-1])
    return f"{number(value / scale)} {name}"


def line(rows: Iterable[Row]) -> str:
    """One job on its worst or median shape. Of two middle shapes, it takes the worse."""
    ranked = sorted(rows, key=lambda row: row.ratio)
    row = ranked[(len(ranked) - 1) // 2 if ranked[0].by_median else 0]
    cells = [
        row.job,
        row.against,
        row.shape,
        amount(row.theirs, row.unit),
        amount(row.ours, row.unit),
        number(row.ratio),
        f"{number(ranked[0].ratio)} to {number(ranked[-1].ratio)}" if len(ranked) > 1 else "",
        number(row.target) + ("" if row.ratio >= row.target else " **missed**"),
    ]
    return f"| {' | '.join(cells)} |"


def table(rows: Iterable[Row]) -> str:
    by_job: dict[str, list[Row]] = {}
    for row in rows:
        by_job.setdefault(row.job, []).append(row)
    return "\n".join([*HEADER, *map(line, by_job.values())])
