"""Finds the user's code inside a library, whose version then no longer says what it does."""

import functools
import gc
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

# A patch may be a wrapper around a wrapper, as `staticmethod(functools.cache(f))` is.
_MOST_WRAPPERS = 3
_CACHED = type(functools.cache(len))


class Patches:
    """It remembers what it has searched, so make one for each trace."""

    def __init__(self, owner: Callable[[object], str | None]) -> None:
        self._owner = owner
        self._found: dict[str, str | None] = {}

    def first_in(self, package: str) -> str | None:
        """The name of a patched member of this module, of those below it, or of their classes."""
        if package not in self._found:
            patched = (name for name, value in _members(package) if self._is_users(value))
            self._found[package] = next(patched, None)
        return self._found[package]

    def _is_users_module(self, name: object) -> bool:
        if not isinstance(name, str):
            return False
        top = name.partition(".")[0]
        # What `install()` puts into tf.Transform changes no result.
        return top != "phasor" and not self._owner(top) and not self._owner(name)

    def _is_users(self, value: Any, wrappers: int = _MOST_WRAPPERS) -> bool:
        kind = type(value)
        if issubclass(kind, type):
            # Compiled and generated classes often name a module that does not exist.
            home = vars(value).get("__module__")
            return isinstance(home, str) and home in sys.modules and self._is_users_module(home)
        if kind is types.FunctionType:
            home = value.__globals__.get("__name__")
            # Libraries make functions from text, as `namedtuple` does.
            is_generated = value.__code__.co_filename.startswith("<") and home not in sys.modules
            if not is_generated and self._is_users_module(home):
                return True
            inner = [vars(value)["__wrapped__"]] if "__wrapped__" in vars(value) else []
        elif kind is _CACHED:  # What it has cached may well be the user's.
            inner = [value.__wrapped__]
        elif kind.__module__ == "unittest.mock":
            return True
        elif callable(value) or hasattr(kind, "__get__"):
            inner = gc.get_referents(value)
        else:
            inner = [kind]
        return wrappers > 0 and any(self._is_users(x, wrappers - 1) for x in inner)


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
