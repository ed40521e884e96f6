"""Puts in the analyzer cache's keys what tf.Transform leaves out, and no graph holds.

tf.Transform knows a combiner by its class alone, and does not ask how an input is parsed.
"""

import contextvars
import functools
import hashlib
import weakref
from collections.abc import Mapping, MutableMapping
from typing import Any

import tensorflow as tf
from tensorflow_transform import impl_helper
from tensorflow_transform.beam import analysis_graph_builder, beam_nodes, impl
from tensorflow_transform.tf_metadata import dataset_metadata

from phasor.tft import _analyzers, _features, _live
from phasor.tft._digests import warn_of_unknown
from phasor.tft._libraries import Libraries

_EXPAND = impl._AnalyzeDatasetCommon.expand
_TRACE = impl_helper.trace_preprocessing_function

# How the dataset that is being analyzed is parsed, from then until its graph is traced.
_dataset_parsing = contextvars.ContextVar[dict[str, str] | None]("parsing", default=None)
_parsing: MutableMapping[tf.Graph, dict[str, str]] = weakref.WeakKeyDictionary()


def parsing_of(graph: tf.Graph) -> dict[str, str]:
    """As `_features` gives it."""
    return _parsing.get(graph, {})


@functools.wraps(_EXPAND)
def _expand(self: Any, dataset: tuple[Any, ...]) -> Any:
    config = dataset[-1]
    if isinstance(config, dataset_metadata.DatasetMetadata):
        config = impl._InstanceDictInputToTFXIOInput(config.schema, None).tensor_adapter_config()
    token = _dataset_parsing.set(_features.of_representations(config.tensor_representations))
    try:
        return _EXPAND(self, dataset)
    finally:
        _dataset_parsing.reset(token)


@functools.wraps(_TRACE)
def _trace(preprocessing_fn: Any, input_specs: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
    traced = _TRACE(_live.keeping_objects(preprocessing_fn), input_specs, *args, **kwargs)
    parsing = _dataset_parsing.get()
    _parsing[traced[0]] = _features.of_specs(input_specs) if parsing is None else parsing
    return traced


class _Visitor(analysis_graph_builder._OptimizeVisitor):  # type: ignore[misc]
    """Only the steps up to a cached one count, so another `top_k` still finds its counts."""

    @functools.cached_property
    def _libraries(self) -> Libraries:
        return Libraries()

    def _make_next_hashed_path(self, parent_hashed_paths: list[Any], operation_def: Any) -> Any:
        is_spelled_out = isinstance(operation_def, beam_nodes.ExtractFromDict) or all(
            isinstance(field, str | int | float | None) for field in operation_def
        )
        if is_spelled_out or None in parent_hashed_paths:
            return super()._make_next_hashed_path(parent_hashed_paths, operation_def)
        digest = _analyzers.of_step(operation_def, self._libraries)
        warn_of_unknown({operation_def.label: digest})
        return hashlib.sha1(b"".join([*parent_hashed_paths, digest.encode()])).digest()


STAND_INS = {
    (impl._AnalyzeDatasetCommon, "expand"): _expand,
    (impl_helper, "trace_preprocessing_function"): _trace,
    (analysis_graph_builder, "_OptimizeVisitor"): _Visitor,
}
