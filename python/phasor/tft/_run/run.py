"""Carries out the jobs that the daemon hands out, a pass at a time."""

import dataclasses
import functools
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import phasor
from phasor import answers
from phasor.tft import _analyzers
from phasor.tft._digests import of_text, unknown
from phasor.tft._libraries import Libraries
from phasor.tft._run import pipeline, report, results
from phasor.tft._run.data import Data
from phasor.tft._run.programs import Program, Values
from phasor.tft._run.storage import Storage
from phasor.tft._run.worker import scan
from phasor.tft._run.worker.store import packed
from phasor.tft._trace import Trace, describe


@dataclasses.dataclass(frozen=True)
class Work:
    """What a run is about."""

    client: phasor.Client
    program: Program
    trace: Trace
    """It knows nothing of the data."""
    data: Data
    storage: Storage
    libraries: Libraries

    @functools.cached_property
    def data_digests(self) -> dict[str, str]:
        """By input."""
        return {name: self.data.digest(name) for name in self.trace.signature["inputs"]}

    def signature(self, trace: Trace, more: Mapping[str, str] | None = None) -> dict[str, Any]:
        """The trace's, with a digest of the data behind each input, and `more` by tensor."""
        digests = dict(trace.signature.get("digests", {}))
        inputs = trace.signature["inputs"].items()
        of_data = {x: self.data_digests[name] for name, tensors in inputs for x in tensors}
        for tensor, digest in (*of_data.items(), *(more or {}).items()):
            digests[tensor] = digest + digests.get(tensor, "")
        return {**trace.signature, "digests": digests}

    def real_fingerprints(self, values: Values, tensors: Collection[str]) -> dict[str, str]:
        """Of these replacements, in a new trace that has the results of the phases before."""
        again = self.program.again(values)
        trace = describe(
            again.graph,
            again.inputs,
            again.outputs,
            self.data.parsing,
            self.libraries,
            file_names=False,
        )
        with self.client.temporary(trace.graph, signature=self.signature(trace)) as graph:
            return {name: str(x) for name, x in graph.fingerprint(tensors).items()}


class Run:
    """Loads the work into a graph, and keeps up with that graph's results."""

    def __init__(self, work: Work, graph: phasor.Graph) -> None:
        self.graph = graph
        self.sinks = {sink.tensor.name: sink for sink in work.program.sinks}
        self.values: dict[str, Any] = {}
        """The results, as the daemon holds them."""
        self.tensors: dict[str, Any] = {}
        """The same, as the graph takes them."""
        self.lost: set[str] = set()
        """Results that the daemon had, but that the store has not."""
        self._work = work
        self._initializers: list[str] = []
        # If the function peeks: each later result's fingerprint in a trace that has those before.
        self._real: dict[str, str] = {}
        self._confirmed = 1
        self._load()
        phases = self._ask("plan")["phases"]
        self._phase = {x: i for i, phase in enumerate(phases, 1) for x in phase["replacements"]}
        self.phase_count = len(phases)
        if work.program.peeks and self.phase_count > 1:
            self._real = {x: unknown("") for x, phase in self._phase.items() if phase > 1}
            self._load()

    def _load(self) -> None:
        signature = self._work.signature(self._work.trace, self._real)
        self._revision = self.graph.load(self._work.trace.graph, signature=signature)["revision"]

    def _confirm_next_phase(self) -> bool:
        """Returns whether keys have changed."""
        pending = (phase for name, phase in self._phase.items() if name not in self.tensors)
        phase = min(pending, default=0)
        if not self._real or phase <= self._confirmed:
            return False
        tensors = [name for name in self.sinks if self._phase[name] == phase]
        self._real |= self._work.real_fingerprints(self._results_before(phase), tensors)
        self._confirmed = phase
        self._load()
        return True

    def _ask(self, method: str, **params: Any) -> Any:
        answer = self.graph.ask(method, **params)
        if answer["revision"] != self._revision:
            raise phasor.ConflictError(
                f"something else changed the graph '{self.graph.name}' during the run; run again, "
                "or give each pipeline a name of its own"
            )
        return answer

    def fingerprints(self, targets: list[str]) -> list[str]:
        found = self._ask("fingerprint", targets=list(set(targets)))["fingerprints"]
        return [found[target] for target in targets]

    def _edit(self, edits: Sequence[dict[str, Any]]) -> None:
        if edits:
            line = [{"expect_revision": self._revision}, *edits]
            self._revision = self.graph.edit([line])[0]["revision"]

    def _forget(self, tensors: Iterable[str]) -> None:
        self._edit([{"reset": tensor} for tensor in tensors])

    def is_finished(self) -> bool:
        """Whether the daemon has a result for every replacement, be it in the store or not."""
        self.values = self._ask("value", targets=list(self.sinks))["values"]
        return None not in self.values.values()

    def next_jobs(self) -> list[answers.Job]:
        """What the next pass runs. First it has the daemon forget each result that is lost."""
        storage = self._work.storage
        while True:
            runnable = self._ask("runnable")
            for error in runnable["errors"]:
                raise phasor.errors.error_of(error)
            self.is_finished()
            known, self.tensors = self.tensors, {}
            pending = {*runnable["replacements"], *self._blocked(runnable)}
            for name in self.sinks.keys() - pending:
                tensor = known.get(name)
                if tensor is None:
                    value = self.values[name]
                    tensor = results.decode(self.sinks[name], value, storage.entries, storage.local)
                self.tensors[name] = tensor
            lost = [name for name, tensor in self.tensors.items() if tensor is None]
            if lost:
                self.lost.update(lost)
                self._forget(lost)
                self.tensors = {}
            elif not self._confirm_next_phase():
                break
        self._initializers = runnable["table_initializers"]
        jobs: list[answers.Job] = runnable["jobs"]
        if self._work.program.peeks and jobs:
            return [job for job in jobs if self._phase[job["tensor"]] == self.phase_of(jobs)]
        return jobs

    def _results_before(self, phase: int) -> Values:
        """Python that peeks must see the results of the earlier phases, and no others."""
        if not self._work.program.peeks:
            return self.tensors
        return {name: x for name, x in self.tensors.items() if self._phase[name] < phase}

    def _blocked(self, runnable: answers.Runnable) -> list[str]:
        """Those without a value, but for any that `advance` has marked replaced without one."""
        if runnable["replaced"] == sum(value is not None for value in self.values.values()):
            return [name for name, value in self.values.items() if value is None]
        ready = self._ask("ready", targets=list(self.sinks))["ready"]
        return [name for name in self.sinks if ready[name] is not True]

    def phase_of(self, jobs: Sequence[answers.Job]) -> int:
        return min(self._phase[job["tensor"]] for job in jobs)

    def inputs_of(self, needs: Iterable[str]) -> dict[str, list[str]]:
        inputs: dict[str, list[str]] = self._ask("inputs", targets=list(set(needs)))["inputs"]
        return inputs

    def _entry_names(self, jobs: Sequence[answers.Job]) -> dict[pipeline.Step, list[str]]:
        """The store's names for the accumulators of the first phase, piece by piece.

        Later phases have none: what they read changes with the results before them.
        """
        work = self._work
        sinks = [self.sinks[job["tensor"]] for job in jobs if self._phase[job["tensor"]] == 1]
        steps = list(filter(pipeline.has_accumulators, pipeline.accumulating_steps(sinks)))
        if not steps or not work.data.pieces:
            return {}
        needs = {need for step in steps for need in pipeline.needs_of(step)}
        inputs = self.inputs_of(needs)
        with work.client.temporary(work.trace.graph, signature=work.trace.signature) as dataless:
            fingerprints = dataless.fingerprint(needs)
        names = {}
        for step in steps:
            own = pipeline.needs_of(step)
            how = _analyzers.describe(work.program.graph, step, work.libraries)[1]
            read = sorted({name for need in own for name in inputs[need]})
            head = f"accumulator 1 {how} {[fingerprints[need] for need in own]}"
            names[step] = [
                # Even a need that reads no column is computed for each batch of rows.
                of_text(f"{head} {[work.data.piece_digest(x, piece) for x in read] or piece}")
                for piece in work.data.pieces
            ]
        return names

    def foresee(self, jobs: Sequence[answers.Job]) -> report.Pass:
        """What running these jobs would read. They then count as replaced."""
        data, stored = self._work.data, self._work.storage.entries.names()
        names = self._entry_names(jobs)
        steps = pipeline.accumulating_steps([self.sinks[job["tensor"]] for job in jobs])
        files = [
            piece.path
            for index, piece in enumerate(data.pieces)
            if any(step not in names or names[step][index] not in stored for step in steps)
        ]
        inputs = self.inputs_of(need for job in jobs for need in job["needs"]).values()
        self._edit([{"replace": {"tensor": job["tensor"]}} for job in jobs])
        return self._summary(jobs, {name for names in inputs for name in names}, files)

    def remaining_jobs(self) -> list[answers.Job]:
        """As `next_jobs`, for a dry run, whose results have no values to check."""
        jobs: list[answers.Job] = self._ask("runnable")["jobs"]
        return jobs

    def _summary(self, jobs: Any, inputs: Iterable[str], files: list[str]) -> report.Pass:
        is_read = bool(files) or not self._work.data.pieces
        columns = self._work.data.columns(inputs) if is_read else []
        return {"phase": self.phase_of(jobs), "columns": columns, "files": [*dict.fromkeys(files)]}

    def carry_out(
        self, jobs: Sequence[answers.Job], options: Any, progress: report.Progress
    ) -> report.Pass:
        """Runs one pass, and records its results in one durable revision."""
        work, start = self._work, time.monotonic()
        store, scratch = work.storage.entries, work.storage.new_scratch()
        # Replacements that have one key have one result.
        distinct = list({job["key"]: job for job in jobs}.values())
        sinks = [self.sinks[job["tensor"]] for job in distinct]

        def pieces_read() -> list[int]:
            notes = (x.removeprefix(scan.READ) for x in scratch.names() if x.startswith(scan.READ))
            return sorted(int(note) for note in notes if note.isdigit())

        def detail() -> str:
            total = len(work.data.pieces)
            return f", {len(pieces_read()):,} of {total:,} parts read" if total else ""

        title = f"Phase {self.phase_of(jobs)} of {self.phase_count}: {len(jobs):,} results"
        with progress.step(title, detail):
            needs = list(dict.fromkeys(need for job in distinct for need in job["needs"]))
            folder = work.storage.new_local()
            model = work.program.save_pass(
                needs, self._initializers, self._results_before(self.phase_of(jobs)), folder
            )
            scratch.write(scan.MODEL, packed(folder))
            names = self._entry_names(distinct).get
            graph = work.program.graph
            outcomes = pipeline.Pass(sinks, graph, work.data, model, names, store, scratch).run(
                options
            )
            work.data.check_unchanged()
            edits = []
            for job, sink, outcome in zip(distinct, sinks, outcomes, strict=True):
                value = results.encode(sink, outcome, work.trace.labels[job["tensor"]], store)
                edits.append(
                    {"replace": {"tensor": job["tensor"], "key": job["key"], "value": value}}
                )
            self._edit(edits)
        files = [work.data.pieces[number].path for number in pieces_read()]
        return {**self._summary(jobs, model.inputs, files), "seconds": time.monotonic() - start}
