"""Builds and runs the Beam pipeline of one pass.

One scan reads the data for every analyzer. One more transform merges all the combiners. Each
later step is tf.Transform's own transform.
"""

import contextlib
import dataclasses
import json
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.internal.cloudpickle import cloudpickle
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions
from tensorflow_transform import analyzer_nodes, nodes
from tensorflow_transform.beam import common

from phasor.errors import BadFileError, UsageError
from phasor.tft._run import beam_overhead, worker
from phasor.tft._run.data import Data
from phasor.tft._run.worker import scan
from phasor.tft._run.worker.folds import fold_of
from phasor.tft._run.worker.store import Entries

type Step = nodes.OperationNode
EntryNames = Callable[[Step], Sequence[str] | None]
"""For a step that accumulates, the entry of each piece of data. None if they are not stored."""

# Beam's default, DirectRunner, would download Prism.
_LOCAL_RUNNER = "FnApiRunner"


def beam_options(given: Any) -> PipelineOptions:
    """From PipelineOptions, a dict of them, or a list of flags."""
    if isinstance(given, PipelineOptions):
        return given
    if isinstance(given, Mapping):
        return PipelineOptions([], **given)
    return PipelineOptions(given.split() if isinstance(given, str) else list(given or ()))


def _is_source(value: nodes.ValueNode) -> bool:
    return isinstance(value.parent_operation.operation_def, analyzer_nodes.TensorSource)


def _parent(step: Step) -> Step:
    return step.inputs[0].parent_operation


def has_accumulators(step: Step) -> bool:
    """Whether what it gives for each piece of the data can be stored, and merged later."""
    return bool(fold_of(step.operation_def) or step.operation_def.cache_coder)


def accumulating_steps(sinks: Sequence[Any]) -> list[Step]:
    """For each analyzer, the step that makes its accumulators, or else the first."""
    found: dict[Step, None] = {}
    for sink in sinks:
        chain = [sink.future.parent_operation]
        while not _is_source(chain[-1].inputs[0]):
            chain.append(_parent(chain[-1]))
        found[next(filter(has_accumulators, chain), chain[-1])] = None
    return list(found)


def source_of(step: Step) -> Any:
    """The TensorSource above it."""
    while step.inputs:
        step = _parent(step)
    return step.operation_def


def needs_of(step: Step) -> tuple[str, ...]:
    return tuple(tensor.name for tensor in source_of(step).tensors)


@contextlib.contextmanager
def _for_workers_without_phasor() -> Iterator[None]:
    cloudpickle.register_pickle_by_value(worker)
    try:
        yield
    finally:
        cloudpickle.unregister_pickle_by_value(worker)


@dataclasses.dataclass(frozen=True)
class Pass:
    sinks: Sequence[Any]
    graph: Any
    data: Data
    model: scan.Model
    entry_names: EntryNames
    store: Entries
    scratch: Entries
    """Has the model, and gets the results."""

    def run(self, options: PipelineOptions) -> list[Any]:
        """What Beam gave for each sink."""
        try:
            runner = options.view_as(StandardOptions).runner or _LOCAL_RUNNER
            pipeline = beam.Pipeline(runner, options)
        except ValueError as error:
            raise UsageError(f"Beam refuses the pipeline options: {error}") from error
        is_in_process = not options.get_all_options(drop_default=True)
        with beam_overhead.reduced(pipeline) if is_in_process else _for_workers_without_phasor():
            builder = _Builder(self, pipeline)
            readers = [builder.report(index, sink.future) for index, sink in enumerate(self.sinks)]
            try:
                # The check that it skips turns the whole pipeline into a proto and back.
                result = pipeline.run(test_runner_api=False)
                state = result.wait_until_finish()
            except Exception:
                if refusal := self.scratch.read(scan.REFUSAL):
                    raise BadFileError(json.loads(refusal)) from None
                raise
        if state not in (None, "DONE"):
            raise RuntimeError(f"the Beam pipeline ended as {state}")
        return [read() for read in readers]


class _Builder:
    def __init__(self, work: Pass, pipeline: beam.Pipeline) -> None:
        self.pipeline = pipeline
        self._work = work
        fields = dataclasses.fields(common.ConstructBeamPipelineVisitor.ExtraArgs)
        arguments = dict.fromkeys(field.name for field in fields) | {
            "base_temp_dir": work.scratch.path("files"),
            "pipeline": pipeline,
            "graph": work.graph,
        }
        self._visitor = common.ConstructBeamPipelineVisitor(
            common.ConstructBeamPipelineVisitor.ExtraArgs(**arguments)
        )
        self._branches: list[scan.Branch] = []
        # For each piece, the branches that need it. Data without pieces counts as one.
        self._wanted: list[dict[int, str | None]] = [{} for _ in range(len(work.data.pieces) or 1)]
        self._combiners: dict[Step, int] = {}
        self._built: dict[Step, Sequence[Any]] = {}
        connections = [self._plan(step) for step in accumulating_steps(work.sinks)]
        self._scanned = self._scan()
        for connect in filter(None, connections):
            connect()
        self._merged = self._merge() if self._combiners else None

    def _branch(self, step: Step, *, tagged: bool = True) -> int:
        index = len(self._branches)
        tag = f"branch{index}" if tagged else None
        self._branches.append(scan.Branch(needs_of(step), fold_of(step.operation_def), tag))
        return index

    def _batches(self, branch: int) -> Any:
        return self._scanned[self._branches[branch].tag]

    def _plan(self, step: Step) -> Callable[[], None] | None:
        """Adds the step's branches, and returns what connects it once the scan exists."""
        entries = self._work.entry_names(step)
        if entries and fold_of(step.operation_def) is None:
            return self._plan_piece_by_piece(step, entries)
        is_combiner = isinstance(step.operation_def, analyzer_nodes.CacheableCombineAccumulate)
        branch = self._branch(step, tagged=not is_combiner)
        for index, wanted in enumerate(self._wanted):
            wanted[branch] = entries[index] if entries else None
        if is_combiner:
            self._combiners[step] = branch
            return None

        def connect() -> None:
            batches = self._batches(branch)
            is_folded = self._branches[branch].fold is not None
            self._built[step] = (batches,) if is_folded else self._apply_from_source(step, batches)

        return connect

    def _plan_piece_by_piece(self, step: Step, entries: Sequence[str]) -> Callable[[], None]:
        """The user's cacheable PTransform is applied to each piece that has no entry."""
        store, coder = self._work.store, step.operation_def.cache_coder
        stored, branches = [], {}
        for index, entry in enumerate(entries):
            if data := store.read(entry):
                stored += pickle.loads(data)
            else:
                branches[index] = self._branch(step)
                self._wanted[index][branches[index]] = None

        def connect() -> None:
            label = step.operation_def.label
            encoded = self.pipeline | f"{label}[stored]" >> beam.Create(stored)
            parts = [encoded | f"{label}[decode]" >> beam.Map(coder.decode_cache)]
            for index, branch in branches.items():
                (part,) = self._apply_from_source(step, self._batches(branch), f"[{index}]")
                keep = beam.Map(scan.store_accumulators, coder, entries[index], store)
                listed = part | f"{label}[list {index}]" >> beam.combiners.ToList()
                _ = listed | f"{label}[store {index}]" >> keep
                parts.append(part)
            self._built[step] = (parts | f"{label}[all]" >> beam.Flatten(),)

        return connect

    def _apply_from_source(self, step: Step, batches: Any, suffix: str = "") -> Sequence[Any]:
        is_first = _is_source(step.inputs[0])
        inputs = (batches,) if is_first else self._apply_from_source(_parent(step), batches, suffix)
        definition = step.operation_def._replace(label=step.operation_def.label + suffix)
        return tuple(self._visitor.visit(definition, tuple(inputs)))

    def _scan(self) -> Any:
        work = self._work
        if work.data.pieces:
            pairs = enumerate(zip(work.data.pieces, self._wanted, strict=True))
            tasks = self.pipeline | "Pieces" >> beam.Create(
                [(dataclasses.astuple(piece), wanted, number) for number, (piece, wanted) in pairs]
            ).with_output_types(Any)
        else:
            batches = self.pipeline | "Read" >> work.data.source(work.model.inputs)
            tasks = batches | "Tasks" >> beam.Map(lambda *task: task, self._wanted[0], None)
        reader = work.data.reader(work.model.inputs)
        step = scan.Scan(self._branches, work.model, reader, work.store, work.scratch)
        tags = [branch.tag for branch in self._branches if branch.tag]
        return tasks | "Scan" >> beam.ParDo(step).with_outputs(*tags, main="combiners")

    def _merge(self) -> Any:
        accumulators = self._scanned["combiners"]
        if not self._work.data.pieces:  # With no batch at all, each still has a result.
            empty = [(branch, (branch, None)) for branch in self._combiners.values()]
            seeds = self.pipeline | "Empty" >> beam.Create(empty).with_output_types(Any)
            accumulators = (accumulators, seeds) | "WithEmpty" >> beam.Flatten()
        combiners = {i: step.operation_def.combiner for step, i in self._combiners.items()}
        merged = accumulators | "Merge" >> beam.CombinePerKey(scan.MergeCombiners(combiners))
        _ = merged | "Report" >> beam.Map(scan.report_merged, self._work.scratch)
        return merged

    def _combiner_behind(self, step: Step) -> int | None:
        """Its branch, if the step hands out a combiner's results."""
        if isinstance(step.operation_def, analyzer_nodes.ExtractCombineMergeOutputs):
            return self._combiners[_parent(_parent(step))]
        return None

    def _collection(self, value: nodes.ValueNode) -> Any:
        step = value.parent_operation
        if step not in self._built:
            label = step.operation_def.label
            if (branch := self._combiner_behind(step)) is not None:
                self._built[step] = [
                    self._merged | f"{label}[{i}]" >> beam.FlatMap(scan.output_of, branch, i)
                    for i in range(len(step.outputs))
                ]
            else:
                inputs = tuple(map(self._collection, step.inputs))
                self._built[step] = tuple(self._visitor.visit(step.operation_def, inputs))
        return self._built[step][value.value_index]

    def report(self, index: int, value: nodes.ValueNode) -> Callable[[], Any]:
        """Has the pipeline report a value. Returns what reads it afterwards."""
        step = value.parent_operation
        if (branch := self._combiner_behind(step)) is not None:
            return lambda: self._read(f"merged-{branch}", step, len(step.outputs))[
                value.value_index
            ]
        collection = self._collection(value)
        if isinstance(step.operation_def, analyzer_nodes.PTransform):
            collection = collection | f"List[{index}]" >> beam.combiners.ToList()
            _ = collection | f"Report[{index}]" >> self._reporting(index)
            return lambda: self._read(str(index), step, 1)[0]
        _ = collection | f"Report[{index}]" >> self._reporting(index)
        return lambda: self._read(str(index), step)

    def _reporting(self, index: int) -> beam.PTransform:
        return beam.Map(scan.report, str(index), self._work.scratch)

    def _read(self, name: str, step: Step, count: int | None = None) -> Any:
        scratch = self._work.scratch
        if (data := scratch.read(scan.RESULT + name)) is None:
            raise UsageError(
                f"no result has reached '{scratch.folder}'; give a `store` on a file system that "
                "all workers share"
            )
        result = pickle.loads(data)
        if count is not None and len(result) != count:
            label = step.operation_def.label
            raise UsageError(f"the analyzer {label} must give {count} values, not {len(result)}")
        return result
