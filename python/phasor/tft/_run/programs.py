"""A traced preprocessing function, which saves its passes and its export. One class a TF mode."""

import functools
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import tensorflow as tf
from tensorflow_transform import analyzer_nodes, impl_helper, schema_inference
from tensorflow_transform.beam import impl
from tensorflow_transform.saved import saved_transform_io

from phasor.errors import UsageError
from phasor.tft import _analyzers, _live
from phasor.tft._run.binding import Binding
from phasor.tft._run.peeks import has_open_shape
from phasor.tft._run.recording import Recording
from phasor.tft._run.worker.scan import Model
from phasor.tft._trace import PreprocessingFn

Values = Mapping[str, tf.Tensor]
"""Results, by replacement. That of a file is its path."""

_KEYS = tf.compat.v1.GraphKeys


class Program(Protocol):
    graph: tf.Graph
    inputs: Mapping[str, Any]
    outputs: Mapping[str, Any]
    returned: Mapping[str, Any]
    """The outputs, as annotations know them."""
    sinks: Sequence[Any]
    peeks: bool
    """Whether a new trace, with results in place of their stand-ins, may be another graph."""
    tracked: list[Any]
    """The user's objects that are saved with it."""

    def again(self, values: Values) -> Recording:
        """A new trace, with these results."""

    def save_pass(
        self, needs: Sequence[str], initializers: Sequence[str], values: Values, folder: str
    ) -> Model: ...

    def export(self, values: Values, folder: str) -> Any:
        """Saves the transform_fn, and returns the schema of its outputs."""


def check(program: Program) -> None:
    """Refuses what tf.Transform does."""
    if not isinstance(program.outputs, dict) or not program.outputs:
        raise UsageError("the preprocessing function must return a dict of one tensor or more")
    if variables := program.graph.get_collection(_KEYS.TRAINABLE_VARIABLES):
        raise UsageError(
            f"the preprocessing function holds the trainable variable '{variables[0].name}'; make "
            "it with trainable=False"
        )


def _needs_of(sinks: Sequence[Any]) -> list[tf.Tensor]:
    return [need for sink in sinks for need in _analyzers.needs(sink.future)]


def _has_open_schema(outputs: Mapping[str, Any]) -> bool:
    """Whether knowing the results beforehand could make any shape in the schema more exact."""

    def is_open(output: Any) -> bool:
        if isinstance(output, tf.SparseTensor):
            return output.shape.rank != 2 and has_open_shape(output)
        return has_open_shape(getattr(output, "flat_values", output))

    return any(map(is_open, outputs.values()))


def _annotations(recording: Recording) -> dict[str, Any]:
    """What tf.Transform's metadata function returns, before it is evaluated."""
    inference, graph = schema_inference, recording.graph
    keys = inference._get_tensor_value_to_key_map(recording.returned)
    ranges = inference._get_schema_overrides(
        graph,
        keys,
        inference._TF_METADATA_TENSOR_COLLECTION,
        [
            inference._TF_METADATA_TENSOR_MIN_COLLECTION,
            inference._TF_METADATA_TENSOR_MAX_COLLECTION,
        ],
    )
    extras = inference._get_schema_overrides(
        graph,
        keys,
        inference._TF_METADATA_EXTRA_ANNOTATION,
        [
            inference._TF_METADATA_EXTRA_ANNOTATION_TYPE_URL,
            inference._TF_METADATA_EXTRA_ANNOTATION_PROTO,
        ],
        inference._TF_METADATA_EXTRA_ANNOTATION_GLOBAL,
    )
    sparse = inference._get_sparse_output_annotations_v2(graph, keys)
    return {**ranges, **extras, inference._METADATA_SPARSE_OUTPUT_OVERRIDES_FIELD: [sparse]}


class ProgramV2:
    def __init__(self, function: PreprocessingFn, specs: Mapping[str, Any], folder: str) -> None:
        self._record = functools.partial(Recording, function, specs, folder)
        self._first = first = self._record(None)
        self.graph, self.inputs, self.outputs = first.graph, first.inputs, first.outputs
        self.returned, self.sinks, self.peeks = first.returned, first.sinks, first.peeks
        self.tracked = [first.module, *first.own_resources]
        self._last: tuple[Values, Recording] = {}, first

    def _bind(self, values: Values) -> Binding:
        return Binding(self._first if self._first.takes_values else self.again(values), values)

    def again(self, values: Values) -> Recording:
        known, recording = self._last
        if known.keys() != values.keys() or any(known[x] is not values[x] for x in values):
            recording = self._record(values)
            self._last = dict(values), recording
        if [x.tensor.name for x in recording.sinks] != [x.tensor.name for x in self.sinks]:
            raise UsageError(
                "the preprocessing function calls other analyzers each time it is traced; call "
                "them in a fixed order"
            )
        return recording

    def save_pass(
        self, needs: Sequence[str], initializers: Sequence[str], values: Values, folder: str
    ) -> Model:
        binding = self._bind(values)
        # Another trace may name a need otherwise.
        pairs = zip(_needs_of(self.sinks), _needs_of(binding.recording.sinks), strict=True)
        by_name = {first.name: now for first, now in pairs}
        tensors = [by_name[need] for need in needs]
        inputs = binding.inputs_of(tensors)
        module = binding.module(binding.function(inputs, tensors), whole=False)
        tf.saved_model.save(module, folder, signatures={})
        return Model(inputs, list(needs), is_v1=False)

    def export(self, values: Values, folder: str) -> Any:
        def whole(binding: Binding) -> Any:
            traced = binding.recording
            signature = traced.function.structured_input_signature
            return binding.function(sorted(traced.inputs), traced.outputs, signature)

        function = whole(binding := self._bind(values))
        if binding.recording is self._first and _has_open_schema(function.structured_outputs):
            function = whole(binding := Binding(self.again(values), values))
        annotations = binding.evaluate(_annotations(binding.recording))
        schema = schema_inference.infer_feature_schema_v2(
            function.structured_outputs, lambda: annotations, evaluate_schema_overrides=True
        )
        options = impl.Context.get_save_options()
        tf.saved_model.save(binding.module(function, whole=True), folder, options=options)
        return schema


class ProgramV1:
    peeks = False

    def __init__(self, function: PreprocessingFn, specs: Mapping[str, Any], folder: str) -> None:
        self._folder = folder
        traced = impl_helper.trace_preprocessing_function(function, specs, use_tf_compat_v1=True)
        self.graph, self.inputs, self.outputs = traced
        self.returned = self.outputs
        self.sinks = self.graph.get_collection(analyzer_nodes.TENSOR_REPLACEMENTS)
        self.tracked: list[Any] = []

    def again(self, values: Values) -> Recording:
        raise AssertionError("tf.Transform traces only once in this mode")

    def _save(self, outputs: Any, initializers: list[Any], values: Values, folder: str) -> None:
        """As tf.Transform does: once with placeholders, and then with constants in their place."""
        unbound = os.path.join(tempfile.mkdtemp(dir=self._folder), "unbound")
        listed = self.graph.get_collection_ref(_KEYS.TABLE_INITIALIZERS)
        sinks = self.graph.get_collection_ref(analyzer_nodes.TENSOR_REPLACEMENTS)
        all_listed, listed[:], sinks[:] = listed[:], initializers, []
        with self.graph.as_default(), tf.compat.v1.Session() as session:
            session.run(tf.compat.v1.global_variables_initializer())
            saved_transform_io.write_saved_transform_from_session(
                session, self.inputs, outputs, unbound
            )
        listed[:], sinks[:] = all_listed, self.sinks
        bindings = [
            impl._TensorBinding(values[x.name].numpy(), x.name, x.dtype.as_datatype_enum, is_file)
            for x, _, is_file in self.sinks
            if x.name in values
        ]
        bound = impl._replace_tensors_with_constant_values(unbound, self._folder, *bindings)
        shutil.copytree(bound, folder, dirs_exist_ok=True)

    def save_pass(
        self, needs: Sequence[str], initializers: Sequence[str], values: Values, folder: str
    ) -> Model:
        tensors = list(map(self.graph.get_tensor_by_name, needs))
        # The loader gives the outputs in the order of their keys.
        outputs = {f"{index:09}": tensor for index, tensor in enumerate(tensors)}
        ready = [x for x in _live.initializers(self.graph) if x.name in initializers]
        self._save(outputs, ready, values, folder)
        inputs = impl.graph_tools.get_dependent_inputs(self.graph, self.inputs, outputs)
        return Model(sorted(inputs), list(needs), is_v1=True)

    def export(self, values: Values, folder: str) -> Any:
        outputs = dict(sorted(self.outputs.items()))
        self._save(outputs, _live.initializers(self.graph), values, folder)
        return impl._infer_metadata_from_saved_model_v1(folder).schema
