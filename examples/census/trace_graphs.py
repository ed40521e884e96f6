"""Traces preprocessing.py with tf.Transform, and writes graph.pb and signature.json.

The first version goes in this folder, and the second in changed/.
"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
from preprocessing import FEATURE_SPEC, Features, preprocess, preprocess_with_higher_cap
from tensorflow_transform import analyzer_nodes, impl_helper, nodes

# The combiners that preprocessing.py uses, with the attributes that decide their results.
COMBINER_PARAMETERS = {
    "NumPyCombiner": ["_fn"],
    "WeightedMeanAndVarCombiner": ["_compute_variance", "_compute_weighted"],
    "QuantilesCombiner": ["_num_quantiles", "_epsilon", "_has_weights", "_include_max_and_min"],
}


def steps_before(result: nodes.ValueNode) -> Iterator[nodes.OperationDef]:
    """The Beam steps that lead to an analyzer's result, the last one first."""
    pending = [result]
    while pending:
        operation = pending.pop().parent_operation
        yield operation.operation_def
        pending.extend(operation.inputs)


def describe(kind: str, parameters: dict[str, Any]) -> str:
    given = (
        f"{name.lstrip('_')}={getattr(value, '__name__', value)}"
        for name, value in parameters.items()
        if value is not None and value is not False
    )
    return f"{kind}({', '.join(given)})"


def describe_analyzer(result: nodes.ValueNode) -> str:
    """Says what is computed, with which parameters, and which of its results this is."""
    steps = list(steps_before(result))
    for step in steps:
        if isinstance(step, analyzer_nodes.CacheableCombineAccumulate):
            kind = type(step.combiner).__name__
            parameters = {name: getattr(step.combiner, name) for name in COMBINER_PARAMETERS[kind]}
            return f"{describe(kind.removesuffix('Combiner'), parameters)}[{result.value_index}]"
    # A vocabulary is a chain of steps. Their labels hold name scopes, which decide nothing.
    chain = (
        describe(type(step).__name__, step._asdict() | {"label": None})
        for step in reversed(steps)
        if not isinstance(step, analyzer_nodes.TensorSource)
    )
    return f"{' > '.join(chain)}[{result.value_index}]"


def replacement(sink: analyzer_nodes.TensorSink) -> dict[str, Any]:
    needs = [
        tensor.name
        for step in steps_before(sink.future)
        if isinstance(step, analyzer_nodes.TensorSource)
        for tensor in step.tensors
    ]
    return {"tensor": sink.tensor.name, "needs": needs, "analyzer": describe_analyzer(sink.future)}


def tensor_names(features: Features) -> dict[str, list[str]]:
    """A sparse feature is three tensors."""
    return {
        name: [tensor.name for tensor in tf.nest.flatten(feature, expand_composites=True)]
        for name, feature in features.items()
    }


def trace(function: Callable[[Features], Features], folder: Path) -> None:
    # Traced as a tf.function, the graph would hold the random path of a temporary vocabulary.
    graph, inputs, outputs = impl_helper.trace_preprocessing_function(
        function, FEATURE_SPEC, use_tf_compat_v1=True
    )
    sinks = graph.get_collection(analyzer_nodes.TENSOR_REPLACEMENTS)
    initializers = graph.get_collection(tf.compat.v1.GraphKeys.TABLE_INITIALIZERS)
    signature = {
        "inputs": tensor_names(inputs),
        "outputs": tensor_names(outputs),
        "replacements": [replacement(sink) for sink in sinks],
        "table_initializers": [initializer.name for initializer in initializers],
    }
    folder.mkdir(exist_ok=True)
    (folder / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString(deterministic=True))
    (folder / "signature.json").write_text(json.dumps(signature, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    here = Path(__file__).parent
    trace(preprocess, here)
    trace(preprocess_with_higher_cap, here / "changed")
