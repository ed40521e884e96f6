"""Cuts what Beam's local runner spends on each transform, of which a vocabulary has dozens."""

import contextlib
import functools
import types
from collections.abc import Iterator
from typing import Any
from unittest import mock

import apache_beam as beam
from apache_beam.runners.portability.fn_api_runner import execution
from apache_beam.transforms import core

_ARGUMENTS_OF = core.get_function_args_defaults
_DESCRIBE_STAGE = execution.BundleContextManager._build_process_bundle_descriptor


def _describe_stage(manager: Any) -> Any:
    """Beam keeps a copy of the whole pipeline's collections for each stage, which is quadratic."""
    components = manager.execution_context.pipeline_components
    ends = (end for x in manager.stage.transforms for end in (x.inputs, x.outputs))
    own = {name: components.pcollections[name] for end in ends for name in end.values()}
    narrowed = types.SimpleNamespace(
        pcollections=own,
        coders=components.coders,
        windowing_strategies=components.windowing_strategies,
        environments=components.environments,
    )
    with mock.patch.object(manager.execution_context, "pipeline_components", narrowed):
        return _DESCRIBE_STAGE(manager)


@contextlib.contextmanager
def reduced(pipeline: beam.Pipeline) -> Iterator[None]:
    """While the pipeline is built and run in this process."""
    by_function: dict[object, Any] = {}

    def arguments_of(method: Any) -> Any:
        if not isinstance(method, types.MethodType):
            return _ARGUMENTS_OF(method)
        if method.__func__ not in by_function:
            by_function[method.__func__] = _ARGUMENTS_OF(method)
        return tuple(map(list, by_function[method.__func__]))

    # Each view builds an argument parser. Views share their values, so one of a kind is enough.
    views = {"view_as": functools.cache(pipeline.options.view_as)}
    with (
        mock.patch.object(core, "get_function_args_defaults", arguments_of),
        mock.patch.object(
            execution.BundleContextManager, "_build_process_bundle_descriptor", _describe_stage
        ),
        mock.patch.dict(vars(pipeline.options), views),
    ):
        yield
