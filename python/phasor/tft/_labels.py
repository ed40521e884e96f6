"""Names each analyzer result as people would: by its feature and what it is, as "age: variance"."""

import collections
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import tensorflow as tf
from tensorflow_transform import analyzer_nodes, analyzers

from phasor.tft import _analyzers
from phasor.tft._live import node_of

_NUMBER = re.compile(r"_\d+$")
# What these combiners compute if they have two results, whatever the user has named them.
_PAIRS = {
    analyzers.WeightedMeanAndVarCombiner: "mean_and_variance",
    analyzers.NumPyCombiner: "min_and_max",
}
_PER_KEY_BUCKETS = ("bucket boundaries", "bucket scales", "bucket shifts", "bucket count")


def _scope(tensor: str) -> str:
    """The analyzer's own name scope, such as "mean_and_var"."""
    scopes = [x for x in tensor.split("/")[:-1] if not x.startswith("temporary_analyzer_output")]
    return _NUMBER.sub("", scopes[-1]) if scopes else "result"


def _what(sink: Any) -> str:
    operation, index = sink.future.parent_operation, sink.future.value_index
    step = operation.operation_def
    match step:
        case analyzer_nodes.VocabularyCount():
            return "distinct values" if "Unfiltered" in step.label else "vocabulary size"
        case analyzer_nodes.VocabularyOrderAndWrite():
            source = operation.inputs[0].parent_operation.operation_def
            is_table = isinstance(source, analyzer_nodes.CacheableCombinePerKeyFormatLarge)
            return "values by key" if is_table else "vocabulary"
        case analyzer_nodes.ScaleAndFlattenPerKeyBucketBouandaries():
            return _PER_KEY_BUCKETS[index]
    count, suffix = step.num_outputs, ""
    if isinstance(step, analyzer_nodes.CacheableCombinePerKeyFormatKeys):
        if index == 0:
            return "keys"
        count, index, suffix = count - 1, index - 1, " by key"
    combiner = getattr(operation.inputs[0].parent_operation.operation_def, "combiner", None)
    scope = (count == 2 and _PAIRS.get(type(combiner))) or _scope(sink.tensor.name)
    words = scope.split("_and_")
    if len(words) == count:
        return words[index].removesuffix("_per_key") + suffix
    return f"{scope} {index + 1}{suffix}"


def _nearest_outputs(
    nodes: Mapping[str, Any], outputs: Mapping[str, list[str]], needs: Mapping[str, list[str]]
) -> dict[str, str]:
    """For each node, the output that it is the fewest steps away from."""

    def sources(node: str) -> Iterator[str]:
        for source in needs.get(node, nodes[node].input):
            # A vocabulary is tied to its lookups by an Identity's control edge. Other control
            # edges tie everything together.
            if not source.startswith("^") or nodes[node_of(source)].op == "Identity":
                yield node_of(source)

    nearest = {node_of(x): key for key in sorted(outputs, reverse=True) for x in outputs[key]}
    queue = collections.deque(sorted(nearest, key=nearest.__getitem__))
    while queue:
        node = queue.popleft()
        for source in sources(node):
            if source not in nearest:
                nearest[source] = nearest[node]
                queue.append(source)
    return nearest


def _first_input(
    nodes: Mapping[str, Any], start: Sequence[str], inputs: Mapping[str, str]
) -> str | None:
    queue = list(dict.fromkeys(map(node_of, start)))
    seen = set(queue)
    for node in queue:
        if node in inputs:
            return inputs[node]
        fresh = dict.fromkeys(x for x in map(node_of, nodes[node].input) if x not in seen)
        seen.update(fresh)
        queue += fresh
    return None


def of_sinks(graph: bytes, sinks: Sequence[Any], signature: Mapping[str, Any]) -> dict[str, str]:
    """By tensor. The feature is an output that uses the result, or else an input that it reads."""
    nodes = {node.name: node for node in tf.compat.v1.GraphDef.FromString(graph).node}
    needs = {
        node_of(sink.tensor.name): [need.name for need in _analyzers.needs(sink.future)]
        for sink in sinks
    }
    nearest = _nearest_outputs(nodes, signature["outputs"], needs)
    inputs = {node_of(x): key for key, names in signature["inputs"].items() for x in names}
    # A result that nothing uses belongs with the others of its analyzer.
    by_needs = {tuple(needs[node]): nearest[node] for node in needs if node in nearest}
    labels, counts = {}, collections.Counter[str]()
    for sink in sinks:
        node = node_of(sink.tensor.name)
        feature = nearest.get(node) or by_needs.get(tuple(needs[node]))
        label = f"{feature or _first_input(nodes, needs[node], inputs) or node}: {_what(sink)}"
        counts[label] += 1
        labels[sink.tensor.name] = label if counts[label] == 1 else f"{label} ({counts[label]})"
    return labels
