"""One trace of a preprocessing function in TF2 mode, with all that saving it takes."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from unittest import mock

import tensorflow as tf
from tensorflow.python.trackable import resource
from tensorflow_transform import (
    analyzer_nodes,
    annotators,
    graph_context,
    impl_helper,
    tf2_utils,
    tf_utils,
)

from phasor.tft import _live
from phasor.tft._live import node_of
from phasor.tft._run import checks
from phasor.tft._run.peeks import Peeks, has_open_shape
from phasor.tft._trace import PreprocessingFn

_CONSTRUCT_AND_LOOK_UP = tf_utils.construct_and_lookup_table
_LOOK_UP = tf_utils.lookup_table


@dataclasses.dataclass(frozen=True)
class Table:
    """One that tf.Transform made from a stand-in for an analyzer's file."""

    file: str
    """The replacement."""
    construct: Callable[[tf.Tensor], Any]
    resources: list[Any]
    objects: list[Any]
    """Those that it has tracked."""
    size: str
    """The node that gives its size."""


class Recording:
    """With `values`, those replacements are constants from the start, as in tf.Transform."""

    def __init__(
        self,
        preprocessing_fn: PreprocessingFn,
        specs: Mapping[str, Any],
        folder: str,
        values: Mapping[str, tf.Tensor] | None = None,
    ) -> None:
        self.module = tf.Module()
        self.tables: list[Table] = []
        self.variables: list[tf.Variable] = []
        self.returned: Mapping[str, Any] = {}
        """The outputs as the function gave them, which is how annotations know them."""
        self._peeks = Peeks()
        self._has_own_lookup = False
        self._stated_order: checks.ControlInputs = {}
        resources, objects = resource.ResourceTracker(), annotators.ObjectTracker()
        self.resources, self.objects = resources.resources, objects.trackable_objects

        def traced(inputs: Any) -> Any:
            with self._peeks.watching():
                self.returned = _live.keeping_objects(preprocessing_fn)(inputs)
            self._stated_order = checks.stated_order(tf.compat.v1.get_default_graph())
            return self.returned

        context = graph_context.TFGraphContext(self.module, folder, values)
        with (
            resource.resource_tracker_scope(resources),
            annotators.object_tracker_scope(objects),
            tf.variable_creator_scope(self._create_variable),
            mock.patch.object(tf_utils, "construct_and_lookup_table", self._construct_and_look_up),
            mock.patch.object(tf_utils, "lookup_table", self._look_up),
        ):
            function = impl_helper.get_traced_transform_fn(traced, specs, context)
            self.function = function.get_concrete_function()
        self.graph = self.function.graph
        self.inputs = tf2_utils.get_structured_inputs_from_func_graph(self.graph)
        self.outputs = self.function.structured_outputs
        self.sinks = self.graph.get_collection(analyzer_nodes.ALL_REPLACEMENTS)
        # Code that peeks must meet the same phases as in tf.Transform.
        if self._stated_order and not self.peeks:
            checks.untie(self.graph, self._stated_order)
            vars(self).pop("nodes", None)

    def _create_variable(self, create: Callable[..., tf.Variable], **arguments: Any) -> tf.Variable:
        self.variables.append(create(**arguments))
        return self.variables[-1]

    def _construct_and_look_up(self, construct: Any, file: Any, keys: Any) -> Any:
        resources, objects = len(self.resources), len(self.objects)
        result, size = _CONSTRUCT_AND_LOOK_UP(construct, file, keys)
        if tf_utils._get_asset_analyzer_output_and_control_dependency(file)[1] is not None:
            # The size is that of the stand-in's table, so it too must wait for the analyzer.
            with tf.control_dependencies([tf.identity(file)]):
                size = tf.identity(size, "table_size")
            made = self.resources[resources:], self.objects[objects:]
            self.tables.append(Table(file.name, construct, *made, size.op.name))
        return result, size

    def _look_up(self, lookup_fn: Any, file: Any, keys: Any) -> Any:
        self._has_own_lookup |= tf.is_symbolic_tensor(file)
        return _LOOK_UP(lookup_fn, file, keys)

    @functools.cached_property
    def nodes(self) -> dict[str, Any]:
        """The NodeDefs, by name."""
        graph_def = tf.compat.v1.GraphDef.FromString(_live.serialize(self.graph))
        return {node.name: node for node in graph_def.node}

    def upstream(self, tensors: Iterable[str], stops: Mapping[str, Any]) -> list[str]:
        """The nodes that compute these tensors, without those above any of the `stops`."""
        found = list(dict.fromkeys(map(node_of, tensors)))
        seen = set(found)
        for name in found:
            for source in map(node_of, () if name in stops else self.nodes[name].input):
                if source not in seen:
                    seen.add(source)
                    found.append(source)
        return found

    @functools.cached_property
    def peeks(self) -> bool:
        """Whether the graph may hold something that Python has made of a stand-in's value."""
        stand_ins = {node_of(sink.tensor.name) for sink in self.sinks}
        open_shapes = [
            x
            for x in self._peeks.shapes
            if has_open_shape(x) or (x.op.name in stand_ins and not x.shape.is_fully_defined())
        ]
        asked = (x.name for x in self._peeks.values + open_shapes if x.graph is self.graph)
        is_asked = not stand_ins.isdisjoint(self.upstream(asked, {}))
        return is_asked or self._has_own_lookup or any(map(self._is_size_used, self.tables))

    def _is_size_used(self, table: Table) -> bool:
        """A stand-in's size is a constant, which finds its way into static shapes.

        tf.Transform itself only makes the largest id of it, for the schema.
        """
        readers = self.graph.get_operation_by_name(table.size).outputs[0].consumers()
        for op_type in ("Sub", "Maximum"):
            if [reader.type for reader in readers] == [op_type]:
                readers = readers[0].outputs[0].consumers()
        return bool(readers)

    @property
    def own_resources(self) -> list[Any]:
        """The resources and tracked objects that are not made from stand-ins."""
        stand_ins = {id(made) for table in self.tables for made in table.resources + table.objects}
        return [made for made in self.resources + self.objects if id(made) not in stand_ins]

    @functools.cached_property
    def takes_values(self) -> bool:
        """Whether results can be put into this graph, with the outcome that a new trace has."""
        files = (sink.tensor for sink in self.sinks if sink.is_asset_filepath)
        # tf.Transform only waits for a stand-in file, through an Identity that nothing reads.
        readers = (reader for file in files for reader in file.consumers())
        is_read = any(x.type != "Identity" or x.outputs[0].consumers() for x in readers)
        return not (self.peeks or is_read or _live.initializers(self.graph))
