"""Puts analyzers' results into a trace, and makes functions of its parts.

A new trace would do the same, and takes several times as long.
"""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import wrap_function
from tensorflow.python.framework import func_graph
from tensorflow.python.ops import lookup_ops
from tensorflow.python.trackable import resource
from tensorflow_transform import annotators, tf2_utils, tf_utils

from phasor.tft import _live
from phasor.tft._live import node_of
from phasor.tft._run.recording import Recording, Table


@dataclasses.dataclass(frozen=True)
class _RealTable:
    resources: list[Any]
    objects: list[Any]
    size: tf.Tensor


def _constant(name: str, value: tf.Tensor) -> Any:
    node = tf.compat.v1.NodeDef(name=name, op="Const")
    node.attr["dtype"].type = value.dtype.as_datatype_enum
    node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value.numpy(), value.dtype))
    return node


class Binding:
    """`values` are by replacement. That of a file is its path."""

    def __init__(self, recording: Recording, values: Mapping[str, tf.Tensor]) -> None:
        self.recording = recording
        self._values = values
        self._real_tables: dict[str, _RealTable] = {}
        self._sizes = {table.size: table for table in recording.tables}
        self._handles = {
            id(made.resource_handle): (table, index)
            for table in recording.tables
            for index, made in enumerate(table.resources)
        }
        self._sinks = {node_of(sink.tensor.name): sink for sink in recording.sinks}
        self._captures = {inner.op.name: outer for outer, inner in recording.graph.captures}

    def _real(self, table: Table) -> _RealTable:
        if table.size not in self._real_tables:
            made, tracked = resource.ResourceTracker(), annotators.ObjectTracker()
            with (
                # Only inside a function does tf.Transform track what a table reads from.
                func_graph.FuncGraph("table").as_default(),
                tf.init_scope(),
                resource.resource_tracker_scope(made),
                annotators.object_tracker_scope(tracked),
            ):
                size = table.construct(self._values[table.file]).size()
            self._real_tables[table.size] = _RealTable(
                made.resources, tracked.trackable_objects, size
            )
        return self._real_tables[table.size]

    def _captured(self, outer: tf.Tensor) -> tf.Tensor:
        if id(outer) not in self._handles:
            return outer
        table, index = self._handles[id(outer)]
        return self._real(table).resources[index].resource_handle

    def _node(self, name: str) -> Any:
        if name in self._sizes:
            return _constant(name, self._real(self._sizes[name]).size)
        if name in self._sinks:
            sink = self._sinks[name]
            # A table has the file. The graph only waits for it.
            value = tf.constant("") if sink.is_asset_filepath else self._values[sink.tensor.name]
            return _constant(name, value)
        return self.recording.nodes[name]

    def _upstream(self, tensors: Iterable[tf.Tensor]) -> list[str]:
        return self.recording.upstream((x.name for x in tensors), self._sinks | self._sizes)

    def inputs_of(self, tensors: Iterable[tf.Tensor]) -> list[str]:
        """Sorted."""
        nodes = set(self._upstream(tensors))
        return sorted(
            key
            for key, value in self.recording.inputs.items()
            if any(part.op.name in nodes for part in _live.components(value))
        )

    def function(self, inputs: Iterable[str], outputs: Any, signature: Any = None) -> Any:
        """Takes the components of these inputs, and gives a structure like `outputs`."""
        old = self.recording.graph
        fed = [part for key in inputs for part in _live.components(self.recording.inputs[key])]
        fetched = tf.nest.flatten(outputs, expand_composites=True)
        names = self._upstream(fetched)
        nodes = [self._node(name) for name in names]
        graph = func_graph.FuncGraph("pruned")
        with graph.as_default():
            graph.inputs += [tf.compat.v1.placeholder(x.dtype, x.shape, x.op.name) for x in fed]
            given = {x.op.name: new for x, new in zip(fed, graph.inputs, strict=True)}
            for name in filter(self._captures.__contains__, names):
                given[name] = graph.capture(self._captured(self._captures[name]), name)
            for function in old._functions.values():
                graph._add_function(function)
            graph.outputs += _import([x for x in nodes if x.name not in given], given, fetched, old)
        for new, tensor in zip(graph.outputs, fetched, strict=True):
            new.set_shape(tensor.shape)
        graph.variables = old.variables
        graph.structured_outputs = tf.nest.pack_sequence_as(outputs, graph.outputs, True)
        graph.structured_input_signature = signature
        # The rest is as in WrappedFunction.prune(), which tf.Transform exports through.
        holder = wrap_function.VariableHolder(share_variables=True)
        function = wrap_function.WrappedFunction(graph, holder)
        function._num_positional_args = len(fed)
        function._arg_keywords = [tensor.op.name for tensor in fed]
        return function

    def evaluate(self, structure: Any) -> Any:
        """Computes the tensors in it from made-up inputs, as tf.Transform does for annotations."""
        parts = tf.nest.flatten(structure)
        tensors = [part for part in parts if tf.is_symbolic_tensor(part)]
        results = []
        if tensors:
            inputs = {key: self.recording.inputs[key] for key in self.inputs_of(tensors)}
            made_up = tf2_utils.supply_missing_inputs(inputs, batch_size=1) if inputs else {}
            results = self.function(inputs, tensors)(*tf.nest.flatten(made_up, True))
        computed = iter(results)
        values = [next(computed) if tf.is_symbolic_tensor(x) else tf.constant(x) for x in parts]
        return tf.nest.pack_sequence_as(structure, values)

    def module(self, function: Any, *, whole: bool) -> tf.Module:
        """What tf.Transform would save. Unless `whole`, it leaves out what no capture needs."""
        recording = self.recording
        captured = {id(tensor) for tensor in function.captured_inputs}
        tables = [
            real
            for table in recording.tables
            if (real := self._real(table) if whole else self._real_tables.get(table.size))
        ]
        resources = [made for table in tables for made in table.resources]
        objects = [made for table in tables for made in table.objects]
        captured -= {id(made.resource_handle) for made in resources}
        module = tf.Module()
        if whole or captured:
            own = set(map(id, recording.own_resources))
            objects += [made for made in recording.objects if id(made) in own]
            resources += [made for made in recording.resources if id(made) in own]
            for name, tracked in recording.module._trackable_children().items():
                setattr(module, name, tracked)
            module.created_variables = recording.variables
        module.trackable_objects = objects
        module.pruned_variables = function.variables
        module.transform_fn = function
        module.resources = resources
        module.initializers = [
            x._initializer
            for x in resources
            if isinstance(x, lookup_ops.InitializableLookupTableBase)
        ]
        module.assets = list(map(tf.saved_model.Asset, self._asset_paths(whole)))
        return module

    def _asset_paths(self, whole: bool) -> list[Any]:
        graph = self.recording.graph
        stand_ins = {
            id(path): tensor.deref().name
            for tensor, path in graph.get_collection(tf_utils._ASSET_REPLACEMENTS)
        }
        return [
            self._values[stand_ins[id(path)]] if id(path) in stand_ins else path
            for path in graph.get_collection(tf.compat.v1.GraphKeys.ASSET_FILEPATHS)
            if whole or id(path) not in stand_ins
        ]


def _import(
    nodes: list[Any], given: Mapping[str, tf.Tensor], fetched: list[tf.Tensor], old: tf.Graph
) -> list[tf.Tensor]:
    """Into the default graph, where the `given` tensors stand for the nodes of their names."""
    graph_def = tf.compat.v1.GraphDef(node=nodes, versions=old.graph_def_versions)
    read = {name for node in nodes for name in node.input if node_of(name) in given}
    inputs = {x: given[node_of(x)].op if x[0] == "^" else given[node_of(x)] for x in read}
    wanted = [tensor.name for tensor in fetched if tensor.op.name not in given]
    found = iter(tf.import_graph_def(graph_def, inputs, wanted, name="") or ())
    return [given[x.op.name] if x.op.name in given else next(found) for x in fetched]
