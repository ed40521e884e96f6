"""Stand-ins for tensorflow_transform.graph_tools, with its signatures and its exceptions.

tf.Transform's own walk still serves a caller's own translate_path_fn, which must see each live op,
and words the exception once Phasor has found an error.
"""

import contextlib
import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

import tensorflow as tf
from tensorflow.python.util import object_identity
from tensorflow_transform import analyzer_nodes, graph_tools, tf_utils

from phasor import errors
from phasor.tft import _analyzers, _live
from phasor.tft._answers import Answers, node_of
from phasor.tft._mirror import Mirrors

ORIGINALS = {
    name: getattr(graph_tools, name)
    for name in (
        "InitializableGraphAnalyzer",
        "get_analyzers_fingerprint",
        "get_dependent_inputs",
        "retrieve_sources",
    )
}
_WalkingAnalyzer = graph_tools._QuietInitializableGraphAnalyzer
_CACHE_HASH = graph_tools.describe_path_as_analyzer_cache_hash
_TARGET_TYPES = (tf.Tensor, tf.SparseTensor, tf.RaggedTensor, tf.Operation)
_UNSOUND_GRAPH = (
    errors.UnexpectedPlaceholderError,
    errors.UnexpectedTableError,
    errors.MissingFunctionError,
    errors.BadTableInitializerError,
    errors.InitializerNeedsPlaceholderError,
    errors.InitializerNeedsTableError,
    errors.CycleError,
)


def _raise_as_tft(error: errors.PhasorError, walk: Callable[[], object]) -> NoReturn:
    walk()
    raise ValueError(str(error)) from error  # tf.Transform would have overlooked it.


def _check_target(value: object, types: tuple[type, ...] = _TARGET_TYPES) -> None:
    if not isinstance(value, types):
        names = " or ".join(kind.__name__ for kind in types)
        raise TypeError(f"Expected {names}, got {value} of type {type(value)}")


class _Analyzer(graph_tools.InitializableGraphAnalyzer):  # type: ignore[misc]
    """A subclass only for isinstance(): the base's constructor would walk the graph."""

    _mirrors: Mirrors
    _sound_keys: bool

    def __init__(
        self,
        graph: tf.Graph,
        input_signature: Mapping[str, Any],
        replaced_tensors_ready: Iterable[tuple[Any, bool]],
        translate_path_fn: Callable[..., Any] | None = None,
    ) -> None:
        for value in input_signature.values():
            _check_target(value, (tf.Tensor, tf.__internal__.CompositeTensor))
        self._graph = graph
        self._input_signature = input_signature
        self._replaced = list(replaced_tensors_ready)
        self._translate = translate_path_fn
        replacements = {
            name: bool(ready)
            for value, ready in self._replaced
            for name in _live.names_in(graph, tf_utils.deref_tensor_or_op(value))
        }
        self._answers = Answers(self._mirrors, graph, input_signature, replacements)
        try:
            ready = self._answers.ready_initializers()
        except _UNSOUND_GRAPH as error:
            _raise_as_tft(error, lambda: self._walker)
        self._ready_table_initializers = [x for x in _live.initializers(graph) if x.name in ready]

    @functools.cached_property
    def _walker(self) -> Any:
        return _WalkingAnalyzer(self._graph, self._input_signature, self._replaced, self._translate)

    def _names(self, value: Any) -> list[str] | None:
        """None if some component is not this graph's."""
        _check_target(value)
        parts = _live.components(value)
        if all(getattr(part, "graph", None) is self._graph for part in parts):
            return [part.name for part in parts]
        return None

    def ready_to_run(self, tensor_or_op: Any) -> bool:
        names = self._names(tensor_or_op)
        if names is None:
            return self._walker.ready_to_run(tensor_or_op)
        try:
            return all(map(self._answers.ready, names))
        except _UNSOUND_GRAPH as error:
            _raise_as_tft(error, lambda: self._walker.ready_to_run(tensor_or_op))

    def get_unique_path(self, tensor: tf.Tensor) -> Any:
        _check_target(tensor, (tf.Tensor,))
        if self._translate not in (None, _CACHE_HASH) or self._names(tensor) is None:
            return self._walker.get_unique_path(tensor)
        try:
            if self._translate is None:
                self._answers.ready(tensor.name)
                return None
            return self._key(tensor)
        except _UNSOUND_GRAPH as error:
            _raise_as_tft(error, lambda: self._walker.get_unique_path(tensor))

    def _key(self, tensor: tf.Tensor) -> bytes | None:
        # build() cannot cache without a key, and tf.Transform has none for tf.switch_case.
        own = None if self._sound_keys else self._tft_key(tensor)
        return own or self._answers.sound_key(tensor.name)

    def _tft_key(self, tensor: tf.Tensor) -> bytes | None:
        key = self._answers.tft_key(tensor.name)
        if key is None and not self._answers.follows_analyzer(tensor.name):
            # A v1 loop's key depends on where tf.Transform's walk enters the loop.
            with contextlib.suppress(ValueError):
                return self._walker.get_unique_path(tensor)
        return key

    def get_dependent_inputs(self, tensor_or_op: Any) -> dict[str, Any]:
        return self._inputs_of_all([tensor_or_op])

    def _inputs_of_all(self, values: list[Any]) -> dict[str, Any]:
        targets: list[str] = []
        read: set[str] = set()
        for value in values:
            if (names := self._names(value)) is None:
                read.update(map(str, self._walker.get_dependent_inputs(value)))
            targets += names or []
        try:
            read |= self._answers.inputs(targets)
        except _UNSOUND_GRAPH as error:
            _raise_as_tft(error, lambda: list(map(self._walker.get_dependent_inputs, values)))
        return {name: value for name, value in self._input_signature.items() if str(name) in read}


def expect_needs(mirrors: Mirrors, graph: tf.Graph, sinks: list[Any]) -> list[list[tf.Tensor]]:
    """Returns what each analyzer reads, all of which the next question will take along."""
    needs = [_analyzers.needs(sink.future) for sink in sinks]
    names = (tensor.name for tensors in needs for tensor in tensors if tensor.graph is graph)
    mirrors.of(graph).expected = list(dict.fromkeys(names))
    return needs


def _sources(mirrors: Mirrors, graph: tf.Graph, nodes: Iterable[str], data_only: bool) -> Any:
    targets = list(dict.fromkeys(nodes))
    if not targets:
        return {}
    return mirrors.of(graph).ask(None, "sources", targets=targets, data_only=data_only)["sources"]


def _fingerprints(
    analyzer_type: type[_Analyzer], graph: tf.Graph, inputs: Mapping[str, Any]
) -> dict[str, Any]:
    mirrors = analyzer_type._mirrors
    sinks = graph.get_collection(analyzer_nodes.ALL_REPLACEMENTS)
    needs = expect_needs(mirrors, graph, sinks)
    analyzer = analyzer_type(graph, inputs, [(sink.tensor, False) for sink in sinks], _CACHE_HASH)
    key_of = analyzer._tft_key
    if any(sink.tensor.op._control_outputs for sink in sinks):
        # tf.Transform hashes straight through such an edge, and the workers will compare.
        key_of = analyzer._walker.get_unique_path
    try:
        keys = [set(map(key_of, tensors)) - {None} for tensors in needs]
    except _UNSOUND_GRAPH as error:
        everything = [tensor for tensors in needs for tensor in tensors]
        _raise_as_tft(error, lambda: list(map(analyzer._walker.get_unique_path, everything)))

    sources = _sources(mirrors, graph, map(node_of, mirrors.of(graph).expected), data_only=True)
    feeds: dict[str, list[str]] = {}
    for key, value in inputs.items():
        for name in _live.names_in(graph, value):
            feeds.setdefault(name, []).append(key)

    def source_keys(tensors: list[tf.Tensor]) -> set[str]:
        names = (name for tensor in tensors for name in sources.get(node_of(tensor.name), ()))
        return {key for name in names for key in feeds.get(name, ())}

    return {
        sink.tensor.name: graph_tools.AnalyzersFingerprint(source_keys(tensors), paths)
        for sink, tensors, paths in zip(sinks, needs, keys, strict=True)
    }


def stand_ins(mirrors: Mirrors, sound_keys: bool) -> dict[str, Any]:
    """Something for each of ORIGINALS."""

    class InitializableGraphAnalyzer(_Analyzer):
        _mirrors = mirrors
        _sound_keys = sound_keys

    def get_analyzers_fingerprint(
        graph: tf.Graph, structured_inputs: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Always tf.Transform's own values: Beam's workers recompute them, without Phasor."""
        return _fingerprints(InitializableGraphAnalyzer, graph, structured_inputs)

    def get_dependent_inputs(
        graph: tf.Graph, input_tensors: Mapping[str, Any], output_tensors: Any
    ) -> dict[str, Any]:
        sinks = graph.get_collection(analyzer_nodes.TENSOR_REPLACEMENTS)
        analyzer = InitializableGraphAnalyzer(
            graph, input_tensors, [(sink.tensor, False) for sink in sinks]
        )
        outputs = output_tensors if isinstance(output_tensors, list) else output_tensors.values()
        return analyzer._inputs_of_all(list(outputs))

    def retrieve_sources(
        sinks: Iterable[tf.Operation], ignore_control_dependencies: bool = False
    ) -> Any:
        by_graph: dict[tf.Graph, list[str]] = {}
        for op in sinks:
            by_graph.setdefault(op.graph, []).append(op.name)
        found = object_identity.ObjectIdentitySet()
        for graph, nodes in by_graph.items():
            sources = _sources(mirrors, graph, nodes, bool(ignore_control_dependencies))
            found.update(map(graph.get_tensor_by_name, set().union(*sources.values())))
        return found

    made = (
        InitializableGraphAnalyzer,
        get_analyzers_fingerprint,
        get_dependent_inputs,
        retrieve_sources,
    )
    return {stand_in.__name__: stand_in for stand_in in made}
