"""Reads a live tf.Graph: its bytes, and the parts of a signature that it knows by itself."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import tensorflow as tf
from tensorflow.python.client import pywrap_tf_session
from tensorflow.python.framework import c_api_util
from tensorflow.python.trackable import resource
from tensorflow_transform import annotators, graph_context, tf_utils

from phasor._link import Json

# A collection whose key is no string is never exported.
_KEPT = object()


def keeping_objects(preprocessing_fn: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Has the traced graph own what `make_and_track_object` makes.

    tf.Transform drops those objects with the trace, and their tables before they are digested.
    """

    def keeping(inputs: Any) -> Any:
        if not tf.inside_function():
            return preprocessing_fn(inputs)
        module, made = (
            graph_context.TFGraphContext.get_module_to_export(),
            resource.ResourceTracker(),
        )
        tf.compat.v1.add_to_collection(_KEPT, (made, annotators._OBJECT_TRACKER, module))
        with resource.resource_tracker_scope(made):
            return preprocessing_fn(inputs)

    return keeping


def table_files(graph: tf.Graph) -> Iterator[tuple[int, bytes]]:
    """Of each table that was filled from a file of the user: its handle's id, and the path."""
    stand_ins = {path.numpy() for _, path in graph.get_collection(tf_utils._ASSET_REPLACEMENTS)}
    for made, *_ in graph.get_collection(_KEPT):
        for table in made.resources:
            file = getattr(getattr(table, "_initializer", None), "_filename", None)
            path = tf.get_static_value(getattr(file, "asset_path", file))
            if isinstance(path, bytes) and path not in stand_ins:
                yield id(table.resource_handle), path


def node_of(tensor: str) -> str:
    """Takes a tensor's name, or any input of a NodeDef."""
    return tensor.removeprefix("^").partition(":")[0]


def components(value: Any) -> list[Any]:
    """A sparse or ragged value is several tensors."""
    if isinstance(value, tf.Tensor | tf.Operation):
        return [value]
    return tf.nest.flatten(value, expand_composites=True)


def names_in(graph: tf.Graph, value: Any) -> list[str]:
    """Leaves out components that are eager, or another graph's."""
    return [part.name for part in components(value) if getattr(part, "graph", None) is graph]


def function_bodies(graph: tf.Graph) -> Iterator[tuple[str, tf.Graph]]:
    """A function that was imported as a FunctionDef has no live body."""
    for name, function in graph._functions.items():
        if (body := getattr(function, "graph", None)) is not None:
            yield name, body


def initializers(graph: tf.Graph) -> list[Any]:
    """A table that was initialized eagerly leaves None in the collection."""
    listed = graph.get_collection(tf.compat.v1.GraphKeys.TABLE_INITIALIZERS)
    return [initializer for initializer in listed if initializer is not None]


def base_signature(graph: tf.Graph, inputs: Mapping[str, Any]) -> Json:
    tensors = {str(key): names for key, x in inputs.items() if (names := names_in(graph, x))}
    fed = {name for names in tensors.values() for name in names}
    arguments = getattr(graph, "inputs", ())
    return {
        "inputs": tensors,
        "table_initializers": list(dict.fromkeys(item.name for item in initializers(graph))),
        "captures": [tensor.name for tensor in arguments if tensor.name not in fed],
        "function_graph": graph.building_function,
    }


def _unsorted_controls(graph: tf.Graph) -> dict[str, list[str]]:
    found = {}
    for op in graph.get_operations():
        if len(controls := op.control_inputs) > 1:
            names = ["^" + control.name for control in controls]
            if names != sorted(names):
                found[op.name] = names
    return found


def _reorder(nodes: Any, controls: Mapping[str, list[str]]) -> None:
    for node in nodes:
        names = controls.get(node.name)
        if names and sorted(names) == node.input[-len(names) :]:
            node.input[-len(names) :] = names


def serialize(graph: tf.Graph) -> bytes:
    """A GraphDef whose control inputs are in the live order, which tf.Transform's keys hash.

    TensorFlow writes them sorted. Where that is their order anyway, Python never parses the bytes.
    """
    with graph._lock, c_api_util.tf_buffer() as buffer, graph._c_graph.get() as c_graph:
        pywrap_tf_session.TF_GraphToGraphDef(c_graph, buffer)
        data = pywrap_tf_session.TF_GetBuffer(buffer)
    top = _unsorted_controls(graph)
    inner = {name: _unsorted_controls(body) for name, body in function_bodies(graph)}
    if not top and not any(inner.values()):
        return data
    graph_def = tf.compat.v1.GraphDef.FromString(data)
    if top:
        _reorder(graph_def.node, top)
    for function in graph_def.library.function:
        if controls := inner.get(function.signature.name):
            _reorder(function.node_def, controls)
    return graph_def.SerializeToString()
