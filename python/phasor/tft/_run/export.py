"""The output of a run: what decides it, and how it is written."""

import json
import os
import tempfile
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf
import tensorflow_transform as tft
from tensorflow_transform import analyzer_nodes, annotators, common, tf_utils
from tensorflow_transform.beam import context
from tensorflow_transform.tf_metadata import metadata_io

from phasor.tft import _captures, _live, _outside
from phasor.tft._digests import of_text, unknown
from phasor.tft._run import results
from phasor.tft._run.programs import Program, Values
from phasor.tft._run.worker.store import packed

_MODEL = tft.TFTransformOutput.TRANSFORM_FN_DIR
_METADATA = tft.TFTransformOutput.TRANSFORMED_METADATA_DIR
_KEYS = tf.compat.v1.GraphKeys
# Bookkeeping, and what fingerprints or the results already cover.
_IGNORED_COLLECTIONS = {
    *(analyzer_nodes.TENSOR_REPLACEMENTS, analyzer_nodes.ALL_REPLACEMENTS),
    *(common.ANALYZER_COLLECTION, common.MAPPER_COLLECTION, tf_utils._ASSET_REPLACEMENTS),
    *(_KEYS.COND_CONTEXT, _KEYS.WHILE_CONTEXT, _KEYS.SAVEABLE_OBJECTS),
    *(("__varscope",), ("__variable_store",)),
}


def entry_name(
    program: Program, fingerprints: Callable[[list[str]], list[str]], values: Mapping[str, Any]
) -> str:
    """The store's name for the export. It is made of the daemon's fingerprints and values.

    Outputs alone would not do: annotations and assets live in the graph's collections.
    """
    keys = {x.name: key for key, value in program.returned.items() for x in _live.components(value)}
    stand_ins = {id(x) for _, x in program.graph.get_collection(tf_utils._ASSET_REPLACEMENTS)}
    targets: list[str] = []

    def describe(item: Any) -> Any:
        if isinstance(item, str | bytes):
            path = os.fsencode(item)
            return (item, _outside.of_file(path)) if _outside.is_file(path) else item
        if item is None or isinstance(item, int):
            return item
        if isinstance(item, list | tuple):
            return list(map(describe, item))
        if isinstance(item, tf.Operation) or tf.is_symbolic_tensor(item):
            targets.append(item.name)
            shape = str(getattr(item, "shape", None))
            return keys.get(item.name), shape, "global_sentinel" in item.name
        if isinstance(item, tf.Variable):
            return _captures.of_array(item) if tf.executing_eagerly() else unknown("")
        if isinstance(item, tf.saved_model.Asset):
            return describe(item.asset_path)
        if not isinstance(item, tf.Tensor):
            return unknown("is in a collection")
        if id(item) in stand_ins:
            return None
        return (
            describe(item.numpy())
            if item.shape == [] and item.dtype == tf.string
            else _captures.of_array(item)
        )

    # A collection whose key is no string is never exported.
    names = {x for x in program.graph.collections if isinstance(x, str)} - _IGNORED_COLLECTIONS
    tracked = (x for top in program.tracked for x in tf.train.TrackableView(top).descendants())
    parts = [
        (tf.__version__, tft.__version__, type(program).__name__),
        None if context.Context.get_save_options() is None else unknown("has save options"),
        [(key, tf.type_spec_from_value(x)) for key, x in sorted(program.inputs.items())],
        [(key, tf.type_spec_from_value(x)) for key, x in program.outputs.items()],
        describe([_live.components(x) for x in program.outputs.values()]),
        [(results.file_name(sink), values[sink.tensor.name]) for sink in program.sinks],
        [(name, describe(program.graph.get_collection(name))) for name in sorted(names)],
        describe([x for x in tracked if isinstance(x, tf.saved_model.Asset)]),
    ]
    return of_text(f"export 1 {parts} {fingerprints(targets)}")


def build(program: Program, values: Values, folder: str) -> bytes:
    """What WriteTransformFn writes, as one entry. `folder` is for temporary files."""
    output = tempfile.mkdtemp(dir=folder)
    assets = annotators.get_asset_annotations(program.graph)
    annotators.clear_asset_annotations(program.graph)
    schema = program.export(values, os.path.join(output, _MODEL))
    metadata_io.write_metadata(tft.DatasetMetadata(schema), os.path.join(output, _METADATA))
    if assets:
        with open(os.path.join(output, _METADATA, tft.TFTransformOutput.ASSET_MAP), "w") as file:
            json.dump(assets, file)
    return packed(output)
