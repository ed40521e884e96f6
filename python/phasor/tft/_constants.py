"""A digest of the plain data in a library's modules, which a program can overwrite."""

import sys
from collections.abc import Iterable, Iterator, Mapping

from phasor.tft._digests import of_text

_SCALARS = (type(None), bool, int, float, complex, str, bytes)
_IMMUTABLE = (tuple, frozenset)
_DEEPEST = 4
# The prompt's last value, and what depends on the order of imports.
_IGNORED = frozenset({"_", "ZLIB_RUNTIME_VERSION"})


def _text(value: object, kinds: tuple[type, ...], depth: int = _DEEPEST) -> str | None:
    """None unless it is made of scalars, in containers of these kinds."""
    if type(value) in _SCALARS:
        return repr(value)
    if type(value) not in kinds or not isinstance(value, Iterable) or depth == 0:
        return None
    items = value.items() if isinstance(value, dict) else value
    texts = [_text(item, kinds, depth - 1) for item in list(items)]
    parts = [text for text in texts if text is not None]
    if not parts or len(parts) < len(texts):
        return None
    return str(sorted(parts) if isinstance(value, set | frozenset) else parts)


def _of_space(space: Mapping[str, object], module: str | None) -> Iterator[object]:
    """With `module`, also of the classes that are defined in it."""
    for name, value in list(space.items()):
        if name.startswith("__") or name in _IGNORED:
            continue
        if issubclass(type(value), type):
            if module and vars(value).get("__module__") == module:
                yield from ((name, part) for part in _of_space(vars(value), None))
        # What is private and None, or a list or a dict, is a cache.
        elif name[0] == "_" and value is None:
            continue
        elif text := _text(value, _IMMUTABLE + (() if name[0] == "_" else (list, dict, set))):
            yield name, text


def digest(modules: Iterable[str]) -> str:
    """Of modules that are imported."""
    return of_text(str([(x, *_of_space(vars(sys.modules[x]), x)) for x in sorted(modules)]))
