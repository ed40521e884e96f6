"""Spells out the parameters of tf.Transform's own analyzers.

Stored results are filed under these spellings, so they must never change. Anything that is not
tf.Transform's own is refused, and left to `_reach`.
"""

import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from phasor.tft._digests import Unknown, UnreadableError, of_text

_PACKAGES = frozenset(
    {"builtins", "copyreg", "functools", "numpy", "tensorflow", "tensorflow_transform"}
)


def digest(value: object) -> str:
    """Raises UnreadableError for a value that tf.Transform does not make by itself."""
    return of_text(_spell(value, ()))


def joined(digests: Iterable[str]) -> str:
    """One digest for several. It is unknown if any of them is."""
    listed = list(digests)
    return next((x for x in listed if isinstance(x, Unknown)), None) or digest(listed)


def _check(module: object) -> None:
    if str(module).partition(".")[0] not in _PACKAGES:
        raise UnreadableError(f"comes from {module}")


def _spell(value: Any, outer: tuple[object, ...]) -> str:
    if not isinstance(value, type):
        _check(type(value).__module__)
    if value is None or isinstance(value, int | float | str | bytes | np.dtype | tf.DType):
        return repr(value)
    for depth, enclosing in enumerate(outer):
        if enclosing is value:
            return f"^{depth}"
    heading, parts = _parts(value)
    inner = (*outer, value)
    return f"({','.join([*heading, *(_spell(part, inner) for part in parts)])})"


def _parts(value: Any) -> tuple[list[str], Iterable[object]]:
    if isinstance(value, list | tuple):
        return [type(value).__name__], value
    if isinstance(value, dict):
        return ["dict"], value.items()
    if isinstance(value, types.MethodType):
        return [], [value.__func__, value.__self__]
    if isinstance(value, types.FunctionType):
        _check(value.__globals__.get("__name__"))
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return [], [value.__module__, value.__qualname__, cells]
    if isinstance(value, type):
        # A class that `exec` made calls itself built in.
        is_named = getattr(sys.modules.get(value.__module__), value.__name__, None) is value
        _check(value.__module__ if is_named else None)
        return [], [value.__module__, value.__qualname__]
    try:
        reduced = value.__reduce_ex__(4)
    except Exception as error:
        raise UnreadableError("cannot be pickled") from error
    if isinstance(reduced, str):
        _check(getattr(value, "__module__", None))
        return [], [reduced]
    return [], [list(part) if isinstance(part, Iterator) else part for part in reduced]
