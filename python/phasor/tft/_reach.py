"""A digest of all that a Python value can reach: state, code, and whatever that code names.

The user's code counts by its bytecode, and the library code that `_purity` lists by name and
version. Nothing is left out but what is listed here as ignored. Whatever cannot be read whole makes
the digest unknown. Equal programs give equal digests in any process, wherever their files are and
whatever their hash seed.
"""

import builtins
import collections
import copyreg
import functools
import hashlib
import inspect
import operator
import sys
import threading
import types
import typing
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any

import apache_beam as beam
import tensorflow as tf
from apache_beam.runners.common import DoFnSignature
from apache_beam.typehints.decorators import IOTypeHints
from tensorflow_transform.beam.experimental import PTransformAnalyzer

from phasor.tft import _bytecode, _purity, _settings
from phasor.tft._digests import UnreadableError, of_text, unknown
from phasor.tft._libraries import PYTHON, Libraries

# Where it was defined, what Python derives from the rest, and caches. Code that reads any of the
# special names among these is unknown.
_IGNORED_MEMBERS = frozenset(
    {"__module__", "__firstlineno__", "__doc__", "__dict__", "__weakref__", "__slotnames__"}
    | {"__annotations__", "__annotate__", "__annotate_func__", "__annotations_cache__"}
    | {"__static_attributes__", "_abc_impl"}
    | {"__builtins__", "__cached__", "__file__", "__loader__", "__path__", "__spec__"}
    | {"__package__", "__warningregistry__"}
    | {"ag_dnc_wrapper__", "autograph_info__"}  # TensorFlow leaves these on functions.
)
# Beam derives a signature from the code. Type hints only choose coders, and hold tracebacks.
_IGNORED_TYPES = (DoFnSignature, IOTypeHints)
# On Beam's own transforms, a label is for messages, and holds line numbers and addresses.
BEAM_LABELS = frozenset({"_label", "_user_label"})
# Beam adds these to what it applies. While they are empty, they say nothing.
_SET_WHEN_APPLIED = ("_resource_hints", "input_batch_converter", "output_batch_converter")

_SCALARS = (type(None), bool, float, complex, types.EllipsisType, types.NotImplementedType)
_LOCKS = (type(threading.Lock()), type(threading.RLock()))
_NATIVE_METHODS = (
    types.MethodDescriptorType,
    types.ClassMethodDescriptorType,
    types.WrapperDescriptorType,
)
_HEAP_TYPE = 1 << 9
# Only a text this short can be a word or a type's name that a library acts on.
_LONGEST_WORD = 32
# Sorting a set reads its members twice, so sets within sets could take for ever.
_MOST_SET_MEMBERS = 100_000


def digest(value: object, libraries: Libraries) -> str:
    try:
        return _Walk(libraries).digest(value)
    except UnreadableError as error:
        return unknown(str(error))
    except RecursionError:
        return unknown("is nested too deeply")
    except (Exception, SystemExit) as error:  # From the user's own pickling or imports.
        return unknown(f"raised {type(error).__name__} when read: {error}")


def _members(namespace: Mapping[str, Any]) -> tuple[tuple[str, Any], ...]:
    return tuple(
        (name, value)
        for name, value in namespace.items()
        if name not in _IGNORED_MEMBERS and type(value) not in _IGNORED_TYPES
    )


def _is_named(value: object, module: str, name: str) -> bool:
    try:
        return operator.attrgetter(name)(sys.modules[module]) is value
    except (AttributeError, KeyError):
        return False


class _Walk:
    def __init__(self, libraries: Libraries) -> None:
        self._libraries = libraries
        # Each object's number, and the object, lest its id be used again.
        self._seen: MutableMapping[int, tuple[int, object]] = {}
        self._count = 0
        self._set_members = 0
        self._owners: set[str] = set()
        self._attributes: set[str] = set()
        self._texts: set[str] = set()
        self._packages: set[str] = set()
        # The installed modules whose members it uses.
        self._homes: set[str] = set()
        # Installed modules that are passed around, of which code may take any member.
        self._modules: list[types.ModuleType] = []

    def digest(self, value: object) -> str:
        texts = [self._spell(value), *map(self._spell, self._codecs())]
        texts += map(self._spell, self._members_of_modules())
        texts += map(self._spell, _settings.values(self._packages))
        for reason in _purity.outside_reads(self._packages, self._attributes, self._texts):
            raise UnreadableError(reason)
        self._libraries.patches(_purity.may_run(self._packages))  # For the user's own.
        # Which of a large package's other modules are imported differs between processes.
        for modules in (_purity.standard_modules(), frozenset(self._homes & sys.modules.keys())):
            texts += [*self._libraries.patches(modules), self._libraries.constants(modules)]
        return of_text(f"{texts} {self._libraries.releases(self._owners)}")

    def _codecs(self) -> Iterator[object]:
        for name, function in _settings.added_codecs():
            is_plain = type(function) is types.FunctionType
            owner = is_plain and self._libraries.owner(function.__globals__.get("__name__"))
            if owner:  # Packages register theirs when imported, and most code never asks for them.
                self._owners.add(owner)
            else:
                yield name, function

    def _members_of_modules(self) -> Iterator[object]:
        """No one knows whose attribute `x.load` is, so it is taken to be each module's.

        Reading one member may bring more modules and attributes.
        """
        done: set[tuple[int, str]] = set()
        while left := {(i, x) for i in range(len(self._modules)) for x in self._attributes} - done:
            done |= left
            for i, name in sorted(left):
                if hasattr(self._modules[i], name):
                    yield name, getattr(self._modules[i], name)

    def _spell(self, value: Any) -> str:
        kind = type(value)
        if kind is str:
            if len(value) <= _LONGEST_WORD:
                self._texts.add(value)
            return repr(value)
        if kind is int:
            return hex(value)
        if kind in _SCALARS:
            return repr(value)
        if kind is bytes:
            if len(value) <= _LONGEST_WORD:
                self._texts.add(value.decode("latin-1"))
            return "#" + hashlib.sha256(value).hexdigest()
        # Whether two equal constants are one object depends on the compiler.
        if kind not in (tuple, frozenset, types.CodeType):
            if id(value) in self._seen:
                return f"^{self._seen[id(value)][0]}"
            self._count += 1
            self._seen[id(value)] = (self._count, value)
        text = ",".join([self._spell(part) for part in self._parts(value)])
        return f"({text if len(text) < 64 else '#' + of_text(text)})"

    def _parts(self, value: Any) -> Iterable[object]:
        kind = type(value)
        if kind in (tuple, list):
            return (kind.__name__, *value)
        if kind in (dict, types.MappingProxyType):
            return (kind.__name__, *value.items())
        if kind in (set, frozenset):
            return (kind.__name__, *self._in_order(value))
        if kind is types.CodeType:
            return self._code(value)
        if kind is types.FunctionType:
            return self._function(value)
        if issubclass(kind, type):
            return self._class(value)
        if issubclass(kind, types.ModuleType):
            return self._module(value)
        return self._descriptor(value) or self._if_installed(value) or self._instance(value)

    def _in_order(self, members: Iterable[object]) -> list[object]:
        def alone(member: object) -> str:
            if type(member) in (str, bytes, int):
                return repr(member)
            self._set_members += type(member) is not tuple
            if self._set_members > _MOST_SET_MEMBERS:
                raise UnreadableError("holds too many objects in sets")
            seen, count = self._seen, self._count
            self._seen = collections.ChainMap({}, seen)
            try:
                return self._spell(member)
            finally:
                self._seen, self._count = seen, count

        return sorted(members, key=alone)

    def _installed(self, module: str, name: str) -> tuple[object, ...]:
        owner = self._libraries.owner(module)
        assert owner is not None
        if not _purity.is_pure(module, name, owner == PYTHON):
            used = f"{module}.{name}".removesuffix(".").removeprefix("builtins.")
            raise UnreadableError(f"uses {used}, which may depend on more than its arguments")
        self._owners.add(owner)
        if name and not _purity.is_hooked(module):
            self._homes.add(module)
        package = module.partition(".")[0]
        self._packages.add(package.lstrip("_") if owner == PYTHON else package)
        # A package that was upgraded after its import still runs as the old version.
        top = sys.modules.get(package)
        version = vars(top).get("__version__") if top and owner != PYTHON else None
        return (f"installed {module} {name} {version if isinstance(version, str) else ''}",)

    def _if_installed(self, value: Any) -> tuple[object, ...]:
        """Empty unless it is a callable that an installed module holds under its own name."""
        module = getattr(value, "__module__", None) if callable(value) else None
        if not isinstance(module, str) or self._libraries.owner(module) is None:
            return ()
        name = getattr(value, "__qualname__", None)
        is_named = isinstance(name, str) and _is_named(value, module, name)
        return self._installed(module, str(name)) if is_named else ()

    def _code(self, code: types.CodeType) -> Iterable[object]:
        """All but its place in the file and the names of its variables."""
        count = code.co_argcount + code.co_kwonlyargcount
        takes_keywords = code.co_flags & inspect.CO_VARKEYWORDS
        # A caller's keyword can choose only between two parameters or more.
        parameters = code.co_varnames[:count] if count > 1 or takes_keywords else ()
        shape = (code.co_posonlyargcount, code.co_argcount, code.co_kwonlyargcount, parameters)
        flags = code.co_flags & ~inspect.CO_NESTED
        constants = code.co_consts
        return (
            "code",
            code.co_code,
            code.co_exceptiontable,
            constants,
            code.co_names,
            shape,
            flags,
        )

    def _function(self, function: Any) -> Iterable[object]:
        home = function.__globals__.get("__name__")
        state = (function.__defaults__, function.__kwdefaults__, _members(vars(function)))
        # A file that was run without being imported may bear an installed module's name.
        is_at_home = getattr(sys.modules.get(home), "__dict__", None) is function.__globals__
        if not is_at_home or self._libraries.owner(home) is None:
            return ("function", function.__name__, function.__code__, state, *self._used(function))
        if named := self._if_installed(function):
            return named
        if home == "functools" and hasattr(function, "registry"):
            return ("singledispatch", *function.registry.items())
        # A library made it, perhaps around the user's function.
        cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
        code = function.__code__
        return (*self._installed(home, code.co_qualname), code.co_code, state, cells)

    def _used(self, function: Any) -> Iterator[object]:
        """The values that the user's function names."""
        uses = _bytecode.uses(function.__code__)
        self._attributes |= uses.attributes
        space = function.__globals__
        # First, since an import may change what the other names hold.
        imported = {
            x: builtins.__import__(x.name, space, None, x.members or (), x.level)
            for x in uses.imports
        }
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        of_modules: set[str] = set()
        for reference in uses.references:
            match reference.root:
                case _bytecode.Free(name):
                    value = cells[name].cell_contents
                case _bytecode.Global(name) if name in space:
                    value = space[name]
                case _bytecode.Global("hash" | "id") if function.__name__ == "__hash__":
                    continue
                case _bytecode.Global(name) if name in function.__builtins__:
                    value = function.__builtins__[name]
                case _bytecode.Global(name):
                    raise UnreadableError(f"uses '{name}', which is not defined yet")
                case _bytecode.Import() as statement:
                    value = imported[statement]
            depth = 0
            while depth < len(reference.path) and isinstance(value, types.ModuleType):
                value = self._member(value, reference.path[depth])
                depth += 1
            of_modules.update(reference.path[:depth])
            yield (depth, value)
        for name in filter(_purity.is_introspection, uses.attributes - of_modules):
            raise UnreadableError(f"uses '{name}'")

    def _member(self, module: types.ModuleType, name: str) -> object:
        if (owner := self._libraries.owner(module.__name__)) is not None:
            self._owners.add(owner)
            return getattr(module, name)
        if name not in vars(module):
            raise UnreadableError(f"uses {module.__name__}.{name}, which is not defined yet")
        return vars(module)[name]

    def _module(self, module: types.ModuleType) -> Iterable[object]:
        """A module that is passed around, and not only asked for a member."""
        if self._libraries.owner(module.__name__) is not None:
            self._modules.append(module)
            return self._installed(module.__name__, "")
        members = dict(_members(vars(module)))
        del members["__name__"]
        kind = () if type(module) is types.ModuleType else type(module)
        return ("module", kind, *sorted(members.items()))

    def _class(self, cls: type) -> Iterable[object]:
        owner = self._libraries.owner(cls.__module__)
        is_native = not cls.__flags__ & _HEAP_TYPE
        if owner and (is_native or _is_named(cls, cls.__module__, cls.__qualname__)):
            return self._installed(cls.__module__, cls.__qualname__)
        if is_native:
            raise UnreadableError(f"uses the compiled class {cls.__qualname__}")
        return ("class", cls.__name__, type(cls), cls.__bases__, *_members(vars(cls)))

    def _descriptor(self, value: Any) -> tuple[object, ...]:
        """Empty unless it is one of the things that pickling does not take apart."""
        kind = type(value)
        if kind is types.MethodType:
            return ("method", value.__func__, value.__self__)
        if issubclass(kind, staticmethod | classmethod):
            return (kind, value.__func__)
        if issubclass(kind, property):
            state = _members(getattr(value, "__dict__", {}))
            return (kind, value.fget, value.fset, value.fdel, state)
        if kind is functools.cached_property:
            return (kind, value.func, value.attrname)
        if kind is functools.singledispatchmethod:
            return (kind, value.dispatcher)
        if kind in (types.MemberDescriptorType, types.GetSetDescriptorType):
            return ("slot", value.__objclass__, value.__name__)
        if kind in (types.BuiltinMethodType, types.MethodWrapperType, *_NATIVE_METHODS):
            holder = value.__objclass__ if kind in _NATIVE_METHODS else value.__self__
            if holder is None or isinstance(holder, types.ModuleType):
                return ()
            if kind in _NATIVE_METHODS and not self._libraries.owner(holder.__module__):
                raise UnreadableError(f"uses the compiled method {value.__qualname__}")
            self._attributes.add(value.__name__)
            return ("native", holder, value.__name__)
        if kind in (typing.TypeVar, typing.ParamSpec, *_LOCKS):
            return (kind.__name__,)
        if issubclass(kind, tf.Tensor | tf.Variable):
            if not hasattr(value, "numpy") or value.dtype in (tf.resource, tf.variant):
                raise UnreadableError("holds a tensor that has no value")
            with tf.init_scope():
                return ("tensor", value.dtype.name, value.numpy())
        if issubclass(kind, tf.types.experimental.PolymorphicFunction):
            return (kind, value.python_function, value.input_signature)
        return ()

    def _instance(self, value: Any) -> Iterable[object]:
        kind = type(value)
        is_own = self._libraries.owner(kind.__module__) is None
        # The class comes first: if it is impure, its pickling is not even run.
        yield kind
        if is_own:  # Its own pickling may leave out what it uses.
            yield self._state(value, object.__getstate__(value))
            for base in (dict, list, tuple, set, frozenset):
                if isinstance(value, base):
                    yield base(value)
        try:
            reducer = copyreg.dispatch_table.get(kind)
            reduced: str | Sequence[Any] = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception as error:
            raise UnreadableError(f"holds a {kind.__name__}, which cannot be pickled") from error
        if isinstance(reduced, str):
            yield self._by_name(value, reduced, is_own)
            return
        yield (reduced[0], reduced[1], self._state(value, reduced[2] if len(reduced) > 2 else None))
        yield tuple(tuple(part) if isinstance(part, Iterator) else part for part in reduced[3:])

    def _by_name(self, value: Any, name: str, is_own: bool) -> object:
        """For an object that pickles as a global's name."""
        module = getattr(value, "__module__", None) or type(value).__module__
        is_native = isinstance(value, types.BuiltinFunctionType)
        if self._libraries.owner(module) and (is_native or _is_named(value, module, name)):
            return self._installed(module, name)
        if hasattr(value, "__wrapped__"):
            return _members(vars(value))  # Such as functools.cache makes.
        if is_own:
            return name
        raise UnreadableError(f"uses {name}, whose code is hidden")

    def _state(self, value: object, state: object) -> object:
        if type(state) is not dict:
            return () if state is None else state
        is_beams = self._libraries.owner(type(value).__module__) == "apache_beam"
        ignored = set(BEAM_LABELS) if is_beams and isinstance(value, beam.PTransform) else set()
        if isinstance(value, beam.PTransform | beam.DoFn):
            ignored |= {name for name in _SET_WHEN_APPLIED if not state.get(name)}
        if isinstance(value, PTransformAnalyzer):  # tf.Transform sets it to a temporary folder.
            ignored.add("_base_temp_dir")
        return tuple(
            (name, part)
            for name, part in state.items()
            if name not in ignored and type(part) not in _IGNORED_TYPES
        )
