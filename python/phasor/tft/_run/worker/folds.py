"""The first step of tf.Transform's analyzers, run over one piece of data outside Beam.

Beam's cost grows with the number of its transforms, so one transform runs all of these. What they
give for a piece is its accumulator, which can be stored.
"""

import collections
import functools
from collections.abc import Callable, Iterable
from typing import Any

import apache_beam as beam
from tensorflow_transform import analyzer_nodes
from tensorflow_transform.beam import analyzer_impls as impls

Batch = tuple[Any, ...]


class Fold:
    """Runs a CombineFn over the batches. Like each fold, it gives what Beam's step would."""

    def __init__(self, combine: beam.CombineFn) -> None:
        self.combine = combine

    def start(self) -> Any:
        return self.combine.create_accumulator()

    def add(self, state: Any, batch: Batch) -> Any:
        return self.combine.add_input(state, batch)

    def elements(self, state: Any) -> list[Any]:
        return [self.combine.extract_output(self.combine.compact(state))]


class FoldByKey(Fold):
    def __init__(self, combine: beam.CombineFn, split: Callable[[Batch], Iterable[Any]]) -> None:
        super().__init__(combine)
        self._split = split

    def start(self) -> Any:
        return collections.defaultdict(self.combine.create_accumulator)

    def add(self, state: Any, batch: Batch) -> Any:
        for key, value in self._split(batch):
            state[key] = self.combine.add_input(state[key], value)
        return state

    def elements(self, state: Any) -> list[Any]:
        return [(key, Fold.elements(self, value)[0]) for key, value in state.items()]


class CountTokens(Fold):
    """As Beam's Count.PerElement, without a call for each token."""

    def __init__(self) -> None:
        pass

    def start(self) -> Any:
        return collections.Counter()

    def add(self, state: Any, batch: Batch) -> Any:
        state.update(impls._flatten_value_to_list(batch))
        return state

    def elements(self, state: Any) -> list[Any]:
        return list(state.items())


def _of_vocabulary(ordering: int) -> Fold | None:
    kinds = impls._VocabOrderingType
    match ordering:
        case kinds.FREQUENCY:
            return CountTokens()
        case kinds.WEIGHTED_FREQUENCY:
            weights = impls._flatten_value_and_weights_to_list_of_tuples
            return FoldByKey(beam.CombineFn.maybe_from_callable(sum, False), weights)
        case kinds.MUTUAL_INFORMATION | kinds.WEIGHTED_MUTUAL_INFORMATION:
            weighted = ordering == kinds.WEIGHTED_MUTUAL_INFORMATION
            labels = impls._flatten_to_key_and_means_accumulator_list
            return FoldByKey(
                impls._WeightedMeanCombineFn((None,), weighted),
                functools.partial(labels, compute_weighted=weighted),
            )
    return None


def fold_of(step: Any) -> Fold | None:
    """None for a step that only Beam can run."""
    match step:
        case analyzer_nodes.CacheableCombineAccumulate():
            return Fold(impls._CombinerWrapper(step.combiner, False))
        case analyzer_nodes.CacheableCombinePerKeyAccumulate():
            combine = impls._CombinerWrapper(step.combiner, False)
            return FoldByKey(combine, impls._split_inputs_by_key)
        case analyzer_nodes.VocabularyAccumulate():
            return _of_vocabulary(step.vocab_ordering_type)
    return None
