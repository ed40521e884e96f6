"""Finds what was changed in a library, whose version then no longer says what it does."""

import functools
import gc
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

# A patch may be a wrapper around a wrapper, as `staticmethod(functools.cache(f))` is.
_MOST_WRAPPERS = 3
_CACHED = type(functools.cache(len))
# It holds whichever type NumPy learned of last.
_LEFT_BY_A_LOOP = "numpy.ma.core.sctype"


class Patches:
    """It remembers what it has searched, so make one for each trace."""

    def __init__(self, owner: Callable[[object], str | None]) -> None:
        self._owner = owner
        self._found: dict[str, dict[str | None, str]] = {}

    def in_package(self, package: str) -> dict[str | None, str]:
        """Whose code is in this module, in those below it, or in their classes.

        For each owner, with None for the user, it names the first such member.
        """
        if package not in self._found:
            found = self._found[package] = {}
            for name, value in _members(package):
                for home in _homes(value):
                    top = home.partition(".")[0]
                    owner = self._owner(top) or self._owner(home)
                    # What Phasor puts into tf.Transform and Beam changes no result.
                    if top != "phasor" and not name.startswith(_LEFT_BY_A_LOOP):
                        found.setdefault(owner, name)
        return self._found[package]


def _homes(value: Any, wrappers: int = _MOST_WRAPPERS) -> Iterator[str]:
    """The modules whose code the value is, or wraps."""
    kind = type(value)
    inner = []
    if issubclass(kind, type):
        # Compiled and generated classes often name a module that does not exist.
        home = vars(value).get("__module__")
        if isinstance(home, str) and home in sys.modules:
            yield home
    elif kind is types.FunctionType:
        home = value.__globals__.get("__name__")
        # Libraries make functions from text, as `namedtuple` does.
        is_generated = value.__code__.co_filename.startswith("<") and home not in sys.modules
        if not is_generated and isinstance(home, str):
            yield home
        inner = [vars(value)["__wrapped__"]] if "__wrapped__" in vars(value) else []
    elif kind is types.BuiltinFunctionType or kind.__name__ == "cython_function_or_method":
        if value.__module__ in sys.modules:
            yield value.__module__
        inner = [getattr(value, "__self__", None)] if value.__module__ is None else []
    elif kind is _CACHED:  # What it has cached may well be the user's.
        inner = [value.__wrapped__]
    elif kind.__module__ == "unittest.mock":
        yield "__main__"
    elif callable(value) or hasattr(kind, "__get__"):
        inner = gc.get_referents(value)
    else:
        inner = [kind]
    for part in inner if wrappers > 0 else ():
        yield from _homes(part, wrappers - 1)


def _members(package: str) -> Iterator[tuple[str, object]]:
    """Each value once. Nothing is asked for an attribute, since that may import or fail."""
    below = f"{package}."
    spaces: list[tuple[str, object]] = [
        (name, module)
        for name, module in list(sys.modules.items())
        if (name == package or name.startswith(below)) and isinstance(module, types.ModuleType)
    ]
    seen = set()
    for prefix, space in spaces:
        for name, value in list(vars(space).items()):
            # The interactive prompt keeps its last value in `builtins._`.
            if id(value) not in seen and name != "_":
                seen.add(id(value))
                yield f"{prefix}.{name}", value
                if issubclass(type(value), type):
                    spaces.append((f"{prefix}.{name}", value))
