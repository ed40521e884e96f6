"""What an analyzer reads and computes, from the Beam steps that tf.Transform records for it."""

import math
from typing import Any

import tensorflow as tf
from tensorflow_transform import analyzer_nodes, nodes, tf_utils

from phasor.tft import _spelling

# These say nothing to a reader. Like every other parameter, they count in the digest.
_NOT_SHOWN = frozenset({"max_num_values", "num_features", "vocab_ordering_type", "input_dtype"})


def _steps(result: nodes.ValueNode) -> list[nodes.OperationNode]:
    """Each once, the last first."""
    steps = [result.parent_operation]
    for step in steps:
        for value in step.inputs:
            if value.parent_operation not in steps:
                steps.append(value.parent_operation)
    return steps


def needs(result: nodes.ValueNode) -> list[tf.Tensor]:
    """Each once."""
    found = {}
    for step in _steps(result):
        if isinstance(step.operation_def, analyzer_nodes.TensorSource):
            found.update({tensor.name: tensor for tensor in step.operation_def.tensors})
    return list(found.values())


def _parameters(graph: tf.Graph, step: Any, need_names: list[str]) -> dict[str, Any]:
    if isinstance(step, analyzer_nodes.TensorSource):
        return {"needs": [need_names.index(tensor.name) for tensor in step.tensors]}
    if isinstance(step, analyzer_nodes.ExtractVocabularyReservedTokens):
        return {"reserved": list(tf_utils.fetch_vocabulary_reserved_tokens(graph, step.name))}
    # A label holds name scopes, which decide nothing.
    return {name: value for name, value in step._asdict().items() if name != "label"}


def _headline(steps: list[Any], parameters: list[dict[str, Any]]) -> str:
    kind = type(steps[0]).__name__.removesuffix("OrderAndWrite")
    shown: dict[str, Any] = {}
    for given in reversed(parameters):
        if worker := given.get("combiner", given.get("ptransform")):
            kind = type(worker).__name__.strip("_").removesuffix("Combiner")
            given = getattr(worker, "__dict__", {})
        shown |= {name.lstrip("_"): value for name, value in given.items()}
    words = []
    for name, value in shown.items():
        text = getattr(value, "__name__", None) if name.endswith("fn") else value
        if isinstance(text, str | int | float) and text and text != -math.inf:
            words += [] if name in _NOT_SHOWN else [f"{name}={text}"]
    return f"{kind}({', '.join(words)})"


def describe(graph: tf.Graph, result: nodes.ValueNode) -> tuple[str, bool]:
    """Such as "Quantiles(num_quantiles=4)[0] #5be1...", and whether all of it could be read.

    The index says which of the analyzer's results this is. The digest covers every step.
    """
    steps = _steps(result)
    need_names = [tensor.name for tensor in needs(result)]
    definitions = [step.operation_def for step in steps]
    parameters = [_parameters(graph, step, need_names) for step in definitions]
    wiring = [[(steps.index(x.parent_operation), x.value_index) for x in s.inputs] for s in steps]
    digest = _spelling.digest([[type(step) for step in definitions], parameters, wiring])
    known = not _spelling.is_unknown(digest)
    kind = _headline(definitions, parameters) if known else type(definitions[0]).__name__
    return f"{kind}[{result.value_index}] #{digest[:16] if known else digest}", known
