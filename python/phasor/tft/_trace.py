"""From a preprocessing function to a graph with its signature."""

import dataclasses
import json
import pathlib
import re
import tempfile
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf
from tensorflow_transform import analyzer_nodes, impl_helper, tf2_utils
from tensorflow_transform.tf_metadata import schema_utils

import phasor
from phasor._link import Json
from phasor._values import Path
from phasor.tft import _analyzers, _contents, _live, _spelling

PreprocessingFn = Callable[[Any], Mapping[str, Any]]
# Or a Schema, or a DatasetMetadata.
FeatureSpec = Mapping[str, Any] | Any

_LOAD_SUFFIX = re.compile(rb"_load_(\d+)(?:_(\d+))?$")


@dataclasses.dataclass(frozen=True)
class Trace:
    graph: bytes = dataclasses.field(repr=False)
    """A serialized GraphDef."""
    signature: Json

    def save(self, folder: Path) -> None:
        """Writes a bundle, which `phasor load` takes: graph.pb and signature.json."""
        path = pathlib.Path(folder)
        path.mkdir(parents=True, exist_ok=True)
        (path / "graph.pb").write_bytes(self.graph)
        text = json.dumps(self.signature, indent=2)
        (path / "signature.json").write_text(text + "\n", encoding="utf-8")


def _input_specs(feature_spec: FeatureSpec, v1: bool) -> Mapping[str, Any]:
    if not isinstance(feature_spec, Mapping):
        schema = getattr(feature_spec, "schema", feature_spec)
        feature_spec = schema_utils.schema_as_feature_spec(schema).feature_spec
    features = {k: spec for k, spec in feature_spec.items() if not isinstance(spec, tf.TypeSpec)}
    has_ragged = any(isinstance(spec, tf.io.RaggedFeature) for spec in features.values())
    if v1 and len(features) == len(feature_spec) and not has_ragged:
        return features
    return {**feature_spec, **impl_helper.get_type_specs_from_feature_specs(features)}


def _renumber_loads(graph_def: Any) -> None:
    """Each load of a SavedModel adds a counter of the process to its resources' shared names."""
    nodes = (node for function in graph_def.library.function for node in function.node_def)
    names = [node.attr["shared_name"] for node in nodes if "shared_name" in node.attr]
    found = [(name, match) for name in names if (match := _LOAD_SUFFIX.search(name.s))]
    counters = {match[0]: (int(match[1]), int(match[2] or 0)) for _, match in found}
    ranks = {suffix: i for i, suffix in enumerate(sorted(counters, key=counters.__getitem__))}
    for name, match in found:
        name.s = b"%s_load_%d" % (name.s[: match.start()], ranks[match[0]])


def _without_accidents(graph: bytes, sinks: list[Any]) -> bytes:
    """Takes out what differs from one trace to the next, and would count."""
    graph_def = tf.compat.v1.GraphDef.FromString(graph)
    _renumber_loads(graph_def)
    # In TF2 mode a vocabulary's stand-in is a constant that names a random file.
    stand_ins = {sink.tensor.op.name for sink in sinks if sink.tensor.op.type == "Const"}
    for node in graph_def.node:
        if node.name in stand_ins:
            node.attr["value"].tensor.string_val[:] = [b""]
    if not graph_def.library.function:
        graph_def.ClearField("library")
    return graph_def.SerializeToString(deterministic=True)


def trace(
    preprocessing_fn: PreprocessingFn,
    feature_spec: FeatureSpec,
    *,
    force_tf_compat_v1: bool = False,
) -> Trace:
    """Traces the function as tf.Transform does. It needs no daemon.

    `feature_spec` maps names to tf.io features or to batched tf.TypeSpecs, or is a Schema or a
    DatasetMetadata. It warns of contents that it cannot read: what depends on those goes stale at
    each load.
    """
    v1 = tf2_utils.use_tf_compat_v1(force_tf_compat_v1)
    with tempfile.TemporaryDirectory(prefix="phasor-") as folder:
        graph, inputs, outputs = impl_helper.trace_preprocessing_function(
            preprocessing_fn, _input_specs(feature_spec, v1), v1, folder
        )
        sinks = graph.get_collection(analyzer_nodes.TENSOR_REPLACEMENTS)
        base = _live.base_signature(graph, inputs)
        digests = _contents.merged(
            _contents.of_captures(graph, base["captures"]),
            _contents.of_outside_reads(graph, {sink.tensor.name for sink in sinks}),
        )
    unread = [name for name, digest in digests.items() if _spelling.is_unknown(digest)]
    replacements = []
    for sink in sinks:
        analyzer, known = _analyzers.describe(graph, sink.future)
        needs = [tensor.name for tensor in _analyzers.needs(sink.future)]
        replacements.append({"tensor": sink.tensor.name, "needs": needs, "analyzer": analyzer})
        unread += [] if known else [sink.tensor.name]
    if unread:
        warnings.warn(
            f"Phasor cannot read what is behind {', '.join(unread[:5])}, so results that depend "
            "on it go stale at each load",
            stacklevel=2,
        )
    signature = {
        "inputs": base.pop("inputs"),
        "outputs": {key: _live.names_in(graph, value) for key, value in outputs.items()},
        "replacements": replacements,
        **base,
        "digests": digests,
    }
    data = _without_accidents(_live.serialize(graph), sinks)
    return Trace(data, {key: part for key, part in signature.items() if part})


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
