"""What an analyzer reads and computes, from the Beam steps that tf.Transform records for it."""

import contextlib
import math
from typing import Any

import tensorflow as tf
import tensorflow_transform as tft
from tensorflow_transform import analyzer_nodes, nodes, tf_utils

from phasor.tft import _reach, _spelling
from phasor.tft._digests import Unknown, UnreadableError, unknown
from phasor.tft._libraries import Libraries

# These say nothing to a reader. Like every other parameter, they count in the digest.
_NOT_SHOWN = frozenset({"max_num_values", "num_features", "vocab_ordering_type", "input_dtype"})
# Results are stored under keys that name no release, and those are this one's.
_RELEASE = [] if tft.__version__ == "1.21.0" else [tft.__version__]
# Nor do they name its constants, of which this is the digest.
_CONSTANTS = "5a97a6904a7692b9e0df6d6cb5998d09"
# Where the code of tf.Transform's own analyzers is.
_BUILT_IN = tuple(
    f"tensorflow_transform.{name}"
    for name in ("analyzers", "experimental.analyzers", "beam.analyzer_impls", "info_theory")
)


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


def _parameters(
    graph: tf.Graph, step: Any, need_names: list[str], file_names: bool
) -> dict[str, Any]:
    if isinstance(step, analyzer_nodes.TensorSource):
        return {"needs": [need_names.index(tensor.name) for tensor in step.tensors]}
    if isinstance(step, analyzer_nodes.ExtractVocabularyReservedTokens):
        return {"reserved": list(tf_utils.fetch_vocabulary_reserved_tokens(graph, step.name))}
    if isinstance(step, analyzer_nodes.VocabularyOrderAndWrite) and not file_names:
        return _fields(step) | {"vocab_filename": ""}
    return _fields(step)


def _fields(step: Any) -> dict[str, Any]:
    # A step's label holds name scopes, which decide nothing.
    return {name: value for name, value in step._asdict().items() if name != "label"}


def _headline(steps: list[Any], parameters: list[dict[str, Any]]) -> str:
    kind = type(steps[0]).__name__.removesuffix("OrderAndWrite")
    shown: dict[str, Any] = {}
    for given in reversed(parameters):
        if worker := given.get("combiner", given.get("ptransform")):
            kind = type(worker).__name__.strip("_").removesuffix("Combiner")
            state = getattr(worker, "__dict__", {})
            given = {name: state[name] for name in state if name not in _reach.BEAM_LABELS}
        shown |= {name.lstrip("_"): value for name, value in given.items()}
    words = []
    for name, value in shown.items():
        text = getattr(value, "__name__", None) if name.endswith("fn") else value
        if isinstance(text, str | int | float) and text and text != -math.inf:
            words += [] if name in _NOT_SHOWN else [f"{name}={text}"]
    return f"{kind}({', '.join(words)})"


def _digest(value: list[Any], parameters: list[dict[str, Any]], libraries: Libraries) -> str:
    try:
        changes = libraries.patches(_BUILT_IN)
    except UnreadableError as error:
        return unknown(str(error))
    if (constants := libraries.constants(_BUILT_IN)) != _CONSTANTS:
        changes.append(constants)
    if all(given.get(name) is None for given in parameters for name in ("key_fn", "ptransform")):
        with contextlib.suppress(UnreadableError):
            return _spelling.digest(value + _RELEASE + changes)
    return _reach.digest(value + changes, libraries)


def of_step(step: Any, libraries: Libraries) -> str:
    """A digest of one Beam step and its parameters."""
    return _digest([type(step), _fields(step)], [_fields(step)], libraries)


def describe(
    graph: tf.Graph, last: nodes.OperationNode, libraries: Libraries, *, file_names: bool = True
) -> tuple[str, str]:
    """Such as "Quantiles(num_quantiles=4)", and a digest of every step up to the last.

    With `file_names`, the name of a vocabulary's file counts.
    """
    steps = _steps(last.outputs[0])
    need_names = [tensor.name for tensor in needs(last.outputs[0])]
    definitions = [step.operation_def for step in steps]
    parameters = [_parameters(graph, step, need_names, file_names) for step in definitions]
    wiring = [[(steps.index(x.parent_operation), x.value_index) for x in s.inputs] for s in steps]
    digest = _digest([list(map(type, definitions)), parameters, wiring], parameters, libraries)
    if isinstance(digest, Unknown):
        return type(definitions[0]).__name__, digest
    return _headline(definitions, parameters), digest[:16]
