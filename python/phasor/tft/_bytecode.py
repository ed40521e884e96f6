"""Finds what a function's code takes from outside itself: globals, free variables and imports."""

import dataclasses
import dis
import functools
import itertools
import types
from collections.abc import Iterator


@dataclasses.dataclass(frozen=True)
class Global:
    name: str


@dataclasses.dataclass(frozen=True)
class Free:
    name: str


@dataclasses.dataclass(frozen=True)
class Import:
    """The arguments of `__import__`."""

    name: str
    members: tuple[str, ...] | None
    level: int


@dataclasses.dataclass(frozen=True)
class Reference:
    """Such as `own.keys.plain`: a root, and the attributes that the code takes of it at once."""

    root: Global | Free | Import
    path: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Uses:
    """Each in the order of the code, nested code included."""

    imports: tuple[Import, ...]
    references: tuple[Reference, ...]
    attributes: frozenset[str]
    """Every attribute name that is read, of anything."""


_READS_ATTRIBUTE = frozenset({"LOAD_ATTR", "LOAD_METHOD"})
_READS_GLOBAL = frozenset({"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"})
_READS_CELL = frozenset({"LOAD_DEREF", "LOAD_FROM_DICT_OR_DEREF"})


def _with_nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_nested(constant)


def _names(step: dis.Instruction) -> tuple[str, ...]:
    """Some instructions do the work of two, and have two names."""
    return step.argval if isinstance(step.argval, tuple) else (step.argval,)


def _bindings(steps: list[dis.Instruction]) -> Iterator[tuple[dis.Instruction, Reference]]:
    """Each instruction that stores what an import statement gives."""
    imported: Reference | None = None
    for i, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            imported = Reference(Import(step.argval, steps[i - 1].argval, steps[i - 2].argval))
        elif step.opname == "IMPORT_FROM":
            assert imported is not None and isinstance(imported.root, Import)
            # `import a.b.c as d` goes down, and `from a import b, c` starts afresh.
            above = () if imported.root.members else imported.path
            imported = Reference(imported.root, (*above, step.argval))
        else:
            continue
        if steps[i + 1].opname.startswith("STORE_"):
            yield steps[i + 1], imported


def _reads(
    code: types.CodeType, steps: list[dis.Instruction], aliases: dict[str, list[Reference]]
) -> Iterator[Reference]:
    """`aliases` says what each free or imported variable may hold."""
    # A cell is loaded as a local only to be handed to nested code.
    cells = {*code.co_freevars, *code.co_cellvars}
    for i, step in enumerate(steps):
        if step.opname in _READS_GLOBAL:
            yield Reference(Global(step.argval), _path_after(steps, i))
            continue
        if step.opname in _READS_CELL:
            names = [step.argval]
        elif "LOAD_FAST" in step.opname:
            names = list(_names(step)[step.opname.startswith("STORE_") :])
        else:
            continue
        for position, name in enumerate(names, 1):
            if step.opname in _READS_CELL or name not in cells:
                path = _path_after(steps, i) if position == len(names) else ()
                yield from (Reference(x.root, x.path + path) for x in aliases.get(name, ()))


@functools.lru_cache(maxsize=4096)
def uses(code: types.CodeType) -> Uses:
    """Scopes are not told apart, so a name that nested code shadows may add a reference."""
    bodies = [
        (body, [step for step in dis.get_instructions(body) if step.opname != "EXTENDED_ARG"])
        for body in _with_nested(code)
    ]
    imports: list[Import] = []
    references: list[Reference] = []
    aliases = {name: [Reference(Free(name))] for name in code.co_freevars}
    for store, imported in (binding for _, steps in bodies for binding in _bindings(steps)):
        assert isinstance(imported.root, Import)
        imports.append(imported.root)
        name = _names(store)[0]
        if store.opname in ("STORE_GLOBAL", "STORE_NAME") or name in code.co_freevars:
            references.append(imported)  # Other code can see it.
        else:
            aliases.setdefault(name, []).append(imported)
    attributes = set()
    for body, steps in bodies:
        references += _reads(body, steps, aliases)
        attributes |= {
            x.argval for x in steps if x.opname in {*_READS_ATTRIBUTE, "LOAD_SUPER_ATTR"}
        }
    return Uses(
        tuple(dict.fromkeys(imports)), tuple(dict.fromkeys(references)), frozenset(attributes)
    )


def _path_after(steps: list[dis.Instruction], i: int) -> tuple[str, ...]:
    # AutoGraph rewrites `np.sum` as `ag__.ld(np).sum`.
    before = [step.argval for step in steps[max(i - 3, 0) : i] if step.opname != "PUSH_NULL"]
    is_wrapped = before[-2:] == ["ag__", "ld"] and steps[i + 1].opname == "CALL"
    following = (steps[j] for j in range(i + 1 + is_wrapped, len(steps)))
    reads = itertools.takewhile(lambda step: step.opname in _READS_ATTRIBUTE, following)
    return tuple(step.argval for step in reads)
