"""The process-wide state that the libraries listed in `_purity` consult."""

import calendar
import codecs
import csv
import encodings
import functools
import gc
import locale
import types
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from phasor.tft._digests import UnreadableError

_DIALECT = (
    *("delimiter", "doublequote", "escapechar", "lineterminator"),
    *("quotechar", "quoting", "skipinitialspace", "strict"),
)


def values(packages: Collection[str]) -> Iterator[object]:
    """For code that uses these top-level packages. Any code may format a number or an array."""
    yield locale.setlocale(locale.LC_NUMERIC), locale.setlocale(locale.LC_TIME)
    yield tuple(np.get_printoptions().items())
    if "calendar" in packages:
        yield int(calendar.firstweekday())
    if "csv" in packages:
        for name in sorted(csv.list_dialects()):
            yield name, *(getattr(csv.get_dialect(name), field) for field in _DIALECT)


@functools.cache
def _codec_registries() -> tuple[list[Any], dict[str, Any]]:
    """Python has no call that lists them, so they are found by what they hold."""
    search, strict = encodings.search_function, codecs.strict_errors
    holders = gc.get_referrers(search, strict)
    searches = [x for x in holders if type(x) is list and x[0] is search]
    handlers = [x for x in holders if type(x) is dict and {"strict", "surrogatepass"} <= x.keys()]
    if len(searches) != 1 or len(handlers) != 1:
        raise UnreadableError("may use a codec, and Python's registry of them is hidden")
    return searches[0], handlers[0]


def added_codecs() -> Iterator[tuple[str, Any]]:
    """The search functions and error handlers that `str.encode` and its like may call."""
    searches, handlers = _codec_registries()
    yield from (("", search) for search in searches[1:])
    for name, handler in sorted(handlers.items()):
        is_pythons = isinstance(handler, types.BuiltinFunctionType) and handler.__self__ is None
        if not is_pythons:
            yield name, handler
