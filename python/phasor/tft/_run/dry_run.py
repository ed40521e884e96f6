"""Says what a run would compute and why, from a temporary copy of the graph."""

import contextlib
import os
from collections.abc import Iterator

import phasor
from phasor.plan import shortened
from phasor.tft._run import report
from phasor.tft._run.run import Run, Work


@contextlib.contextmanager
def _copy(work: Work, name: str) -> Iterator[phasor.Graph | None]:
    """With its results. None if there is no such graph yet."""
    backup = os.path.join(work.storage.new_local(), "backup")
    try:
        work.client.graph(name).backup(backup)
    except phasor.UnknownGraphError:
        yield None
        return
    with work.client.temporary() as copy:
        copy.restore(backup)
        yield copy


def _data_digests(signature: dict[str, dict[str, list[str]]]) -> dict[str, object]:
    digests = signature.get("digests", {})
    return {name: digests.get(tensors[0]) for name, tensors in signature.get("inputs", {}).items()}


class _Reasons:
    """Make it after the load, and before anything counts as replaced."""

    def __init__(self, work: Work, run: Run, last: phasor.Graph) -> None:
        self._work, self._run = work, run
        before, now = _data_digests(last.signature()), _data_digests(work.signature(work.trace))
        self._new_data = {name for name in now if before.get(name, now[name]) != now[name]}
        self._changed = {x["target"] for x in run.graph.diff(last)["changed_analyzers"]}

    def of(self, tensor: str, needs: list[str], analyzer: str) -> str:
        work, graph = self._work, self._run.graph
        inputs = {name for names in self._run.inputs_of(needs).values() for name in names}
        if tensor in self._run.lost:
            return "its stored result is missing or damaged"
        if "#unknown-" in analyzer:
            return "its code cannot be read"
        if columns := work.data.columns(inputs & self._new_data):
            return f"other data in {', '.join(shortened(columns, 4))}"
        for need in needs:
            for upstream in graph.why(need)["waits_for"]:
                return f"it reads {work.trace.labels[upstream]}"
        return "it is new, or its code changed" if tensor in self._changed else "it has no result"


def foresee(work: Work, name: str) -> tuple[list[report.Pass], dict[str, str]]:
    """The passes, and the reason for each result that they would compute."""
    with _copy(work, name) as copy, copy or work.client.temporary() as graph:
        run = Run(work, graph)
        jobs = run.next_jobs()
        explain = _Reasons(work, run, work.client.graph(name)).of if copy else None
        reasons = {
            x["tensor"]: explain(**x) if explain else "this is the first run"
            for x in work.trace.signature.get("replacements", ())
            if x["tensor"] not in run.tensors
        }
        passes, computed = [], set()
        while jobs:
            passes.append(run.foresee(jobs))
            computed |= {job["tensor"] for job in jobs}
            jobs = run.remaining_jobs()
    return passes, {tensor: why for tensor, why in reasons.items() if tensor in computed}
