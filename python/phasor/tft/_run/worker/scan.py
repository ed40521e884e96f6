"""The transforms of a pass that are Phasor's own: reading the data, and merging combiners."""

import contextlib
import dataclasses
import json
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

import apache_beam as beam
import numpy as np
import tensorflow as tf
from tensorflow_transform.beam import analyzer_impls, impl

from phasor.tft._run.worker.columns import DataError, cause_of
from phasor.tft._run.worker.folds import Fold
from phasor.tft._run.worker.store import Entries, unpack

# Names among a pass's scratch entries.
MODEL, REFUSAL, READ, RESULT = "model", "refusal", "read-", "result-"

Reader = Callable[[Any, bool], Iterable[Mapping[str, Any]]]
"""Gives batches of features from a piece: eager tensors if asked, or else arrays."""

Task = tuple[Any, Mapping[int, str | None], int | None]
"""A piece; the branches that need it, each with the entry for its accumulator; and its number.

Elements are plain values, since Beam's coders would look for a class of ours by its name.
"""


@dataclasses.dataclass(frozen=True)
class Branch:
    """What one analyzer takes from the scan."""

    needs: tuple[str, ...]
    fold: Fold | None
    """Without one, it takes the batches themselves."""
    tag: str | None
    """Without one, its accumulators go to the main output, as (branch, accumulator)."""


@dataclasses.dataclass(frozen=True)
class Model:
    """Describes the saved graph that computes a pass's needs."""

    inputs: list[str]
    needs: list[str]
    is_v1: bool

    def load(self, folder: str) -> Callable[[Mapping[str, Any]], Iterable[Any]]:
        if self.is_v1:
            state = impl._RunMetaGraphDoFn._GraphStateCompatV1(folder, self.inputs, [], None)
            return lambda x: state.callable_get_outputs(*(x[k] for k in state.inputs_tensor_keys))
        model = tf.saved_model.load(folder)

        def run(features: Mapping[str, Any]) -> Iterable[Any]:
            fed = tf.nest.flatten([features[key] for key in self.inputs], expand_composites=True)
            return map(np.asarray, model.transform_fn(*fed))

        return run


class Scan(beam.DoFn):  # type: ignore[misc]
    """Reads a piece once for all analyzers, unless the store has all its accumulators."""

    def __init__(
        self,
        branches: Sequence[Branch],
        model: Model,
        read: Reader,
        store: Entries,
        scratch: Entries,
    ) -> None:
        self._branches = branches
        self._model = model
        self._read = read
        self._store = store
        self._scratch = scratch
        self._run: Callable[[Mapping[str, Any]], Iterable[Any]] | None = None

    def process(self, task: Any) -> Iterator[Any]:
        piece, entries, number = cast(Task, task)
        states, raw = {}, []
        for index, entry in entries.items():
            if (fold := self._branches[index].fold) is None:
                raw.append(self._branches[index])
            elif (stored := self._stored(entry)) is not None:
                yield from self._outputs(index, stored)
            else:
                states[index] = fold.start()
        if not states and not raw:
            return
        folds = [(i, x.fold, x.needs) for i in states if (x := self._branches[i]).fold]
        for values in self._batches(piece):
            for index, fold, needs in folds:
                states[index] = fold.add(states[index], tuple(values[x] for x in needs))
            for branch in raw:
                batch = tuple(values[x] for x in branch.needs)
                yield beam.pvalue.TaggedOutput(branch.tag, batch)
        for index, fold, _ in folds:
            elements = fold.elements(states.pop(index))
            if entry := entries[index]:
                self._store.write(entry, pickle.dumps(elements))
            yield from self._outputs(index, elements)
        if number is not None:
            self._scratch.write(f"{READ}{number}", b"")

    def _stored(self, entry: str | None) -> list[Any] | None:
        # An accumulator of the user's own class does not load once that class has moved.
        with contextlib.suppress(AttributeError, ImportError):
            if entry and (data := self._store.read(entry)):
                return list(pickle.loads(data))
        return None

    def _outputs(self, index: int, elements: list[Any]) -> Iterator[Any]:
        tag = self._branches[index].tag
        for element in elements:
            yield beam.pvalue.TaggedOutput(tag, element) if tag else (index, (index, element))

    def _batches(self, piece: Any) -> Iterator[dict[str, Any]]:
        try:
            for features in self._read(piece, not self._model.is_v1):
                yield self._compute(features, piece)
        except DataError as error:
            # Runners wrap an exception beyond recognition.
            self._scratch.write(REFUSAL, json.dumps(str(error)).encode())
            raise

    def _compute(self, features: Mapping[str, Any], piece: Any) -> dict[str, Any]:
        run = self._loaded()
        try:
            return dict(zip(self._model.needs, run(features), strict=True))
        except tf.errors.OpError as error:
            where = f"'{piece[0]}'" if isinstance(piece, tuple) else "the data"
            raise DataError(
                f"the preprocessing function fails on {where}: {cause_of(error)}"
            ) from error

    def _loaded(self) -> Callable[[Mapping[str, Any]], Iterable[Any]]:
        if self._run is None:
            if (data := self._scratch.read(MODEL)) is None:
                raise RuntimeError(
                    f"this worker cannot read '{self._scratch.folder}'; give a `store` on a file "
                    "system that all workers share"
                )
            self._folder = tempfile.TemporaryDirectory(prefix="phasor-")
            unpack(data, self._folder.name)
            self._run = self._model.load(self._folder.name)
        return self._run

    def teardown(self) -> None:
        if self._run is not None:
            self._run = None
            self._folder.cleanup()


class MergeCombiners(beam.CombineFn):  # type: ignore[misc]
    """Merges the accumulators of every combiner, each under its own key.

    An accumulator comes as (branch, accumulator), since a CombineFn is not told the key.
    """

    def __init__(self, combiners: Mapping[int, Any]) -> None:
        self._merges = {i: analyzer_impls._CombinerWrapper(x, True) for i, x in combiners.items()}

    def create_accumulator(self) -> Any:
        return None

    def add_input(self, merged: Any, element: Any) -> Any:
        index, accumulator = element
        merge = self._merges[index]
        so_far = merged[1] if merged else merge.create_accumulator()
        return index, merge.add_input(so_far, accumulator)

    def merge_accumulators(self, parts: Iterable[Any]) -> Any:
        merged = None
        for part in filter(None, parts):
            merged = self.add_input(merged, part)
        return merged

    def extract_output(self, merged: Any) -> Any:
        return self._merges[merged[0]].extract_output(merged[1])


def report(value: Any, name: str, scratch: Entries) -> None:
    """Hands a result to the process that runs the pipeline."""
    scratch.write(f"{RESULT}{name}", pickle.dumps(value))


def report_merged(merged: tuple[int, Any], scratch: Entries) -> None:
    report(list(merged[1]), f"merged-{merged[0]}", scratch)


def output_of(merged: tuple[int, Any], branch: int, index: int) -> list[Any]:
    return [merged[1][index]] if merged[0] == branch else []


def store_accumulators(elements: list[Any], coder: Any, entry: str, store: Entries) -> None:
    store.write(entry, pickle.dumps(list(map(coder.encode_cache, elements))))


class AdapterReader:
    """Reads features from one of a TFXIO's record batches."""

    def __init__(self, config: Any) -> None:
        self._config = config
        self._adapter: Any = None

    def __call__(self, batch: Any, eager: bool) -> Iterator[Mapping[str, Any]]:
        self._adapter = self._adapter or impl.TensorAdapter(self._config)
        yield self._adapter.ToBatchTensors(batch, eager)
