"""From a preprocessing function to a graph with its signature."""

import dataclasses
import functools
import json
import pathlib
import tempfile
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf
from tensorflow_transform import analyzer_nodes, impl_helper, tf2_utils
from tensorflow_transform.tf_metadata import schema_utils

import phasor
from phasor._link import Json
from phasor._values import Path
from phasor.tft import _analyzers, _canonical, _captures, _features, _labels, _live
from phasor.tft._digests import warn_of_unknown
from phasor.tft._libraries import Libraries
from phasor.tft._outside import Outside

PreprocessingFn = Callable[[Any], Mapping[str, Any]]
# Or a Schema, or a DatasetMetadata.
FeatureSpec = Mapping[str, Any] | Any


@dataclasses.dataclass(frozen=True)
class Trace:
    graph: bytes = dataclasses.field(repr=False)
    """A serialized GraphDef."""
    signature: Json
    labels: Mapping[str, str] = dataclasses.field(default_factory=dict, repr=False)
    """What people call each replacement, such as "age: variance"."""

    def save(self, folder: Path) -> None:
        """Writes a bundle, which `phasor load` takes: graph.pb and signature.json."""
        path = pathlib.Path(folder)
        path.mkdir(parents=True, exist_ok=True)
        (path / "graph.pb").write_bytes(self.graph)
        text = json.dumps(self.signature, indent=2)
        (path / "signature.json").write_text(text + "\n", encoding="utf-8")


def specs_and_parsing(feature_spec: FeatureSpec) -> tuple[Mapping[str, Any], dict[str, str]]:
    if isinstance(feature_spec, Mapping):
        return feature_spec, _features.of_specs(feature_spec)
    schema = getattr(feature_spec, "schema", feature_spec)
    specs = schema_utils.schema_as_feature_spec(schema).feature_spec
    return specs, _features.of_schema(schema, specs)


def input_specs(feature_spec: Mapping[str, Any], v1: bool) -> Mapping[str, Any]:
    features = {k: spec for k, spec in feature_spec.items() if not isinstance(spec, tf.TypeSpec)}
    has_ragged = any(isinstance(spec, tf.io.RaggedFeature) for spec in features.values())
    if v1 and len(features) == len(feature_spec) and not has_ragged:
        return features
    return {**feature_spec, **impl_helper.get_type_specs_from_feature_specs(features)}


def trace(
    preprocessing_fn: PreprocessingFn,
    feature_spec: FeatureSpec,
    *,
    force_tf_compat_v1: bool = False,
) -> Trace:
    """Traces the function as tf.Transform does. It needs no daemon.

    `feature_spec` maps names to tf.io features or to batched tf.TypeSpecs, or is a Schema or a
    DatasetMetadata. It warns of contents that it cannot read: what depends on those is stale at
    each trace.
    """
    v1 = tf2_utils.use_tf_compat_v1(force_tf_compat_v1)
    specs, parsing = specs_and_parsing(feature_spec)
    with tempfile.TemporaryDirectory(prefix="phasor-") as folder:
        graph, inputs, outputs = impl_helper.trace_preprocessing_function(
            _live.keeping_objects(preprocessing_fn), input_specs(specs, v1), v1, folder
        )
        return describe(graph, inputs, outputs, parsing, Libraries())


def describe(
    graph: tf.Graph,
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    parsing: Mapping[str, str],
    libraries: Libraries,
    *,
    file_names: bool = True,
) -> Trace:
    """Of a graph that has just been traced, while its temporary files exist.

    `file_names` is false if whoever runs the analyzers stores vocabularies by their contents.
    """
    sinks = graph.get_collection(analyzer_nodes.TENSOR_REPLACEMENTS)
    for tensor in (sink.tensor for sink in sinks if sink.tensor.graph is not graph):
        raise phasor.UsageError(
            f"the analyzer of '{tensor.name}' is inside a tf.function, a condition or a loop; call "
            "it outside, and pass in its result"
        )
    base = _live.base_signature(graph, inputs)
    outside = Outside(graph, {sink.tensor.name for sink in sinks}, libraries)
    digests = outside.with_captures(_captures.digests(graph, base["captures"]))
    of_steps = functools.cache(
        lambda last: _analyzers.describe(graph, last, libraries, file_names=file_names)
    )
    replacements, of_analyzers = [], {}
    for tensor, result, _ in sinks:
        kind, of_analyzers[tensor.name] = of_steps(result.parent_operation)
        analyzer = f"{kind}[{result.value_index}] #{of_analyzers[tensor.name]}"
        needs = [need.name for need in _analyzers.needs(result)]
        replacements.append({"tensor": tensor.name, "needs": needs, "analyzer": analyzer})
    signature = {
        "inputs": base.pop("inputs"),
        "outputs": {key: _live.names_in(graph, value) for key, value in outputs.items()},
        "replacements": replacements,
        **base,
        "digests": {name: str(digest) for name, digest in digests.items()},
    }
    data = _live.serialize(graph)
    labels = _labels.of_sinks(data, sinks, signature)
    warn_of_unknown(digests | {labels[name]: x for name, x in of_analyzers.items()})
    data = _canonical.rewritten(
        data,
        inputs=signature["inputs"],
        parsing=parsing,
        replacements=labels,
        labels=labels,
        python_calls=outside.python_calls,
    )
    return Trace(data, {key: part for key, part in signature.items() if part}, labels)


def load(
    name: str,
    preprocessing_fn: PreprocessingFn,
    feature_spec: FeatureSpec,
    *,
    force_tf_compat_v1: bool = False,
    client: phasor.Client | None = None,
) -> phasor.Graph:
    """Traces the function and loads it as the graph `name`, whose `loaded` says what went stale."""
    traced = trace(preprocessing_fn, feature_spec, force_tf_compat_v1=force_tf_compat_v1)
    return (client.load if client else phasor.load)(name, traced.graph, signature=traced.signature)
