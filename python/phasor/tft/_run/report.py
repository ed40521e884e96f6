"""What a run tells people: its progress, and what it computed."""

import contextlib
import dataclasses
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NotRequired, TypedDict

from phasor.plan import shortened


class Pass(TypedDict):
    phase: int
    """The first of the phases that it ran analyzers of, counted from 1."""
    columns: list[str]
    files: list[str]
    """Those that it read. Empty for a TFXIO."""
    seconds: NotRequired[float]
    """Absent in a dry run."""


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


@dataclasses.dataclass(frozen=True, repr=False)
class Analysis:
    """What a run did, or what a dry run found that it would do."""

    graph: str
    output: str
    dry_run: bool
    computed: list[str]
    """Replacement tensors."""
    reused: list[str]
    passes: list[Pass]
    labels: dict[str, str]
    """What people call each tensor, such as "age: variance"."""
    reasons: dict[str, str]
    """In a dry run, why each of `computed` would be."""

    def as_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def __repr__(self) -> str:
        verbs = ("would compute", "reuse") if self.dry_run else ("computed", "reused")
        counts = f"{_count(len(self.computed), 'result')} and {verbs[1]} {len(self.reused):,}"
        lines = [f"{self.graph}: {verbs[0]} {counts}"]
        names = [self.labels[tensor] for tensor in self.computed]
        if self.dry_run:
            width = max(map(len, names), default=0)
            reasons = (self.reasons[tensor] for tensor in self.computed)
            names = [f"{x:{width}}  {why}" for x, why in zip(names, reasons, strict=True)]
        lines += [f"  {name}" for name in shortened(names)]
        for done in self.passes:
            read = ", ".join(shortened(done["columns"], 8)) or "no column"
            files = f" from {_count(len(done['files']), 'file')}" if done["files"] else ""
            took = f" in {done['seconds']:.1f} s" if "seconds" in done else ""
            lines.append(f"Phase {done['phase']}: {read}{files}{took}")
        if not self.dry_run:
            lines.append(f"Wrote {shortened([self.output])[0]}")
        return "\n".join(lines)


class Progress:
    """One line on standard error, which each step overwrites."""

    _INTERVAL = 0.5

    def __init__(self, shown: bool | None) -> None:
        self._shown = sys.stderr.isatty() if shown is None else shown

    @contextlib.contextmanager
    def step(self, text: str, detail: Callable[[], str] = str) -> Iterator[None]:
        if not self._shown:
            yield
            return
        start, done = time.monotonic(), threading.Event()

        def draw() -> None:
            self.show(f"{text}{detail()} ({time.monotonic() - start:.0f} s)")

        def keep_drawing() -> None:
            while not done.wait(self._INTERVAL):
                draw()

        draw()
        thread = threading.Thread(target=keep_drawing, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            self.show("")

    def show(self, text: str) -> None:
        if self._shown:
            print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)
