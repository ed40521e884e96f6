"""A plan, and how it shows in a terminal and in a notebook."""

import dataclasses
import html
from collections.abc import Iterator

from phasor._link import Json

_MOST_SHOWN = 50


@dataclasses.dataclass(frozen=True)
class Phase:
    """One pass over the data."""

    replacements: list[str]
    table_initializers: list[str]
    """Those that are ready in this phase, earlier phases' too."""
    inputs: list[str]
    """What the pass reads."""
    replaced: int
    """How many of `replacements` are replaced at present."""


def shortened(names: list[str], most: int = _MOST_SHOWN) -> list[str]:
    """Escapes what a terminal would act on."""
    shown = [name if name.isprintable() else repr(name) for name in names[:most]]
    rest = len(names) - len(shown)
    return [*shown, f"and {rest:,} more"] if rest else shown


def _cell(names: list[str]) -> str:
    items = "<br>".join(f"<code>{html.escape(name)}</code>" for name in shortened(names))
    if len(names) > 5:
        items = f"<details><summary>{len(names):,}</summary>{items}</details>"
    return f'<td style="text-align:left;vertical-align:top">{items}</td>'


@dataclasses.dataclass(frozen=True, repr=False)
class Plan:
    """Every phase from the start, whatever has been replaced."""

    revision: int
    phases: list[Phase]
    critical_chain: list[str]
    """One replacement a phase, each waiting for the one before: why fewer passes cannot do."""
    labels: dict[str, str] = dataclasses.field(default_factory=dict)
    """What people call the replacements that have a label, such as "age: variance"."""

    @classmethod
    def from_answer(cls, answer: Json, labels: dict[str, str]) -> "Plan":
        keys = [field.name for field in dataclasses.fields(Phase)]
        phases = [Phase(*(phase[key] for key in keys)) for phase in answer["phases"]]
        return cls(answer["revision"], phases, answer["critical_chain"], labels)

    def __len__(self) -> int:
        return len(self.phases)

    def __iter__(self) -> Iterator[Phase]:
        return iter(self.phases)

    def __getitem__(self, index: int) -> Phase:
        return self.phases[index]

    def _names(self, phase: Phase) -> list[str]:
        return [self.labels.get(tensor, tensor) for tensor in phase.replacements]

    def _title(self) -> str:
        passes = "1 pass" if len(self) == 1 else f"{len(self):,} passes"
        return f"{passes} over the data (revision {self.revision})"

    def __repr__(self) -> str:
        lines = [self._title()]
        for number, phase in enumerate(self.phases[:_MOST_SHOWN], 1):
            lines.append(
                f"Phase {number}: {phase.replaced} of {len(phase.replacements)} replaced; "
                f"reads {', '.join(shortened(phase.inputs)) or 'no input'}"
            )
            lines += [f"  {name}" for name in shortened(self._names(phase))]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        heads = ("Phase", "Replaced", "Analyzer results", "Reads", "Tables ready")
        rows = [
            f'<tr><th style="vertical-align:top">{number}</th><td style="vertical-align:top">'
            f'<progress value="{phase.replaced}" max="{len(phase.replacements)}"></progress> '
            f"{phase.replaced} of {len(phase.replacements)}</td>"
            f"{_cell(self._names(phase))}{_cell(phase.inputs)}{_cell(phase.table_initializers)}</tr>"
            for number, phase in enumerate(self.phases[:_MOST_SHOWN], 1)
        ]
        head = "".join(f'<th style="text-align:left">{text}</th>' for text in heads)
        return (
            f"<table><caption>{self._title()}</caption><thead><tr>{head}</tr></thead>"
            f"<tbody>{''.join(rows)}</tbody></table>"
        )
