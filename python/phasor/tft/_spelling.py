"""Spells out a Python value, so that equal parameters read alike in any process."""

import enum
import hashlib
import sys
import sysconfig
import types
import uuid
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

_UNKNOWN = "unknown-"
# What Beam keeps on a transform for its messages, line numbers included.
_BOOKKEEPING = frozenset({"_label", "_user_label", "_type_hints", "label"})
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def unknown() -> str:
    """Stands for what cannot be read. It equals nothing else, so no result is reused."""
    return _UNKNOWN + uuid.uuid4().hex


def is_unknown(text: str) -> bool:
    return text.startswith(_UNKNOWN)


def digest(value: object) -> str:
    """128 bits in hex, or `unknown()`. The user's functions and classes count by their code."""
    try:
        text = _Speller().spell(value)
    except Exception:  # Whatever an object's own pickling may raise, or too deep a nesting.
        return unknown()
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _is_installed(module_name: str | None) -> bool:
    """Whether code belongs to Python or a library, and so is known by its name."""
    module = sys.modules.get(module_name or "")
    if module is None or module_name == "__main__":
        return False
    file = getattr(module, "__file__", None)
    return not file or "-packages/" in file or file.startswith(_STANDARD_LIBRARY)


def _names_read(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_read(constant)


class _Speller:
    def __init__(self) -> None:
        self._open: list[object] = []

    def spell(self, value: object) -> str:
        if value is None or isinstance(
            value, int | float | complex | str | bytes | enum.Enum | np.dtype | tf.DType
        ):
            return repr(value)
        for depth, outer in enumerate(self._open):
            if outer is value:
                return f"^{depth}"
        self._open.append(value)
        parts = self._parts(value)
        self._open.pop()
        return f"({','.join(parts)})"

    def _parts(self, value: Any) -> list[str]:
        if isinstance(value, list | tuple):
            return [type(value).__name__, *map(self.spell, value)]
        if isinstance(value, set | frozenset):
            return ["set", *sorted(map(self.spell, value))]
        if isinstance(value, dict):
            return ["dict", *map(self.spell, value.items())]
        return list(map(self.spell, self._identity(value)))

    def _identity(self, value: Any) -> list[object]:
        if isinstance(value, types.ModuleType):
            return [value.__name__]
        if isinstance(value, types.CodeType):
            return [value.co_code, value.co_names, value.co_consts]
        if isinstance(value, types.FunctionType):
            return self._function(value)
        if isinstance(value, types.MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, staticmethod | classmethod):
            return [value.__func__]
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, type):
            return self._class(value)
        reduced = value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return [reduced]
        maker, arguments, *rest = reduced
        if rest and isinstance(rest[0], dict):
            rest[0] = {key: part for key, part in rest[0].items() if key not in _BOOKKEEPING}
        return [maker, arguments, *(list(x) if isinstance(x, Iterator) else x for x in rest)]

    def _function(self, function: types.FunctionType) -> list[object]:
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        if _is_installed(function.__globals__.get("__name__")):
            return [function.__module__, function.__qualname__, cells]
        names = list(dict.fromkeys(_names_read(function.__code__)))
        read = [function.__globals__[name] for name in names if name in function.__globals__]
        # Of the user's other modules, the attributes that the code may name.
        modules = [x for x in read + cells if isinstance(x, types.ModuleType)]
        own = [vars(module) for module in modules if not _is_installed(module.__name__)]
        read += [members[name] for members in own for name in names if name in members]
        return [function.__code__, function.__defaults__, function.__kwdefaults__, cells, read]

    def _class(self, cls: type) -> list[object]:
        if _is_installed(cls.__module__):
            return [cls.__module__, cls.__qualname__]
        members = {
            name: member
            for name, member in vars(cls).items()
            if name not in _BOOKKEEPING
            and not isinstance(member, types.MemberDescriptorType)
            and (callable(member) or not name.startswith(("__", "_abc_")))
        }
        return [cls.__bases__, members]
