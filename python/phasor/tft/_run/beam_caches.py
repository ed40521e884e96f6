"""Spares Beam from working out the same things again for each transform.

A vocabulary takes dozens of transforms, and this is over a quarter of their cost.
"""

import contextlib
import functools
import types
from collections.abc import Iterator
from typing import Any
from unittest import mock

import apache_beam as beam
from apache_beam.transforms import core

_ARGUMENTS_OF = core.get_function_args_defaults


@contextlib.contextmanager
def cached(pipeline: beam.Pipeline) -> Iterator[None]:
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
        mock.patch.dict(vars(pipeline.options), views),
    ):
        yield
