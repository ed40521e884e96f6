"""Digests of what a graph reads but does not hold: captured values, tables, variables and files.

Where the contents cannot be read, as for Python code that the graph calls, the digest is new each
time, so that nothing which depends on them is ever reused.
"""

import hashlib
import itertools
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from phasor.tft import _live
from phasor.tft._spelling import digest, is_unknown, unknown

# Each op, and which of its inputs names files.
_FILE_READERS = {
    "InitializeTableFromTextFile": 1,
    "InitializeTableFromTextFileV2": 1,
    "ReadFile": 0,
    "TextLineDataset": 0,
    "TFRecordDataset": 0,
    "TFRecordDatasetV2": 0,
    "FixedLengthRecordDataset": 0,
    "FixedLengthRecordDatasetV2": 0,
    "CSVDataset": 0,
    "CSVDatasetV2": 0,
}
_OPAQUE = frozenset(
    {"PyFunc", "PyFuncStateless", "EagerPyFunc", "Variable", "VariableV2", "VarHandleOp"}
    | {"MatchingFiles", "MatchingFilesDataset"}
)
_OUTSIDE = _OPAQUE | _FILE_READERS.keys()
_TABLE_TYPES = tuple(
    itertools.product(
        (tf.string, tf.int64, tf.int32),
        (tf.int64, tf.string, tf.float32, tf.int32, tf.float64, tf.bool),
    )
)


def _of_array(array: Any) -> str:
    array = np.asarray(array)
    hasher = hashlib.sha256(f"{array.dtype} {array.shape}".encode())
    if array.dtype == object:
        items = array.ravel().tolist()
        hasher.update(np.fromiter(map(len, items), np.int64, len(items)).tobytes())
        hasher.update(b"".join(items))
    else:
        hasher.update(array.tobytes())
    return hasher.hexdigest()[:32]


def _joined(digests: Iterable[str]) -> str:
    listed = list(digests)
    return unknown() if any(map(is_unknown, listed)) else digest(listed)


def _of_file(path: bytes) -> str:
    hasher = hashlib.sha256()
    try:
        with tf.io.gfile.GFile(path, "rb") as file:
            while piece := file.read(1 << 20):
                hasher.update(piece)
    except tf.errors.OpError:
        return unknown()
    return hasher.hexdigest()[:32]


def _of_table(handle: tf.Tensor, readers: Iterable[tf.Operation]) -> str:
    finds = (op for op in readers if op.type == "LookupTableFindV2")
    stated = [(op.get_attr("Tin"), op.get_attr("Tout")) for op in finds]
    for key_type, value_type in stated[:1] or _TABLE_TYPES:
        # An export with the wrong types would abort the process, but a lookup checks them.
        try:
            tf.raw_ops.LookupTableFindV2(
                table_handle=handle,
                keys=tf.zeros([0], key_type),
                default_value=tf.zeros([], value_type),
            )
        except tf.errors.InvalidArgumentError:
            continue
        exported = tf.raw_ops.LookupTableExportV2(
            table_handle=handle, Tkeys=key_type, Tvalues=value_type
        )
        keys, values = (tensor.numpy() for tensor in exported)
        if keys.ndim != 1:
            break
        order = np.argsort(keys)
        return _joined([_of_array(keys[order]), _of_array(values[order])])
    return unknown()


def _of_capture(outer: Any, inner: tf.Tensor, variables: dict[int, tf.Variable]) -> str:
    if not hasattr(outer, "numpy") or outer.dtype == tf.variant:
        return unknown()
    if outer.dtype != tf.resource:
        return _of_array(outer.numpy())
    try:
        with tf.init_scope():
            if id(outer) in variables:
                return _of_array(variables[id(outer)].numpy())
            return _of_table(outer, inner.consumers())
    except tf.errors.FailedPreconditionError:
        # A table that is made inside a function is captured empty, and the graph fills it.
        fillers = {getattr(item, "op", item) for item in _live.initializers(inner.graph)}
        return unknown() if fillers.isdisjoint(inner.consumers()) else "filled by the graph"
    except tf.errors.OpError:
        return unknown()


def of_captures(graph: tf.Graph, names: Collection[str]) -> dict[str, str]:
    """Of those arguments of a function's graph."""
    known = {inner.name: (outer, inner) for outer, inner in getattr(graph, "captures", ())}
    variables = {id(v.handle): v for v in getattr(graph, "variables", ())}
    return {
        name: _of_capture(*known[name], variables) if name in known else unknown() for name in names
    }


class _Outside:
    """Finds the ops of one graph that read files or call Python, themselves or in a function."""

    def __init__(self, graph: tf.Graph, replacements: Collection[str]) -> None:
        self._graph = graph
        self._replacements = replacements
        self._bodies = dict(_live.function_bodies(graph))
        self._captured = {inner.ref(): outer for outer, inner in getattr(graph, "captures", ())}
        self._by_function: dict[str, list[str]] = {}

    def digests(self) -> dict[str, str]:
        library = itertools.chain.from_iterable(map(self._op_types, self._graph._functions))
        enters_functions = not _OUTSIDE.isdisjoint(library)
        found: dict[str, list[str]] = {}
        for op in self._graph.get_operations():
            if enters_functions or op.type in _OUTSIDE:
                for tensor, text in self._of_op(op):
                    found.setdefault(tensor.name, []).append(text)
        return {name: _joined(texts) for name, texts in found.items()}

    def _op_types(self, function: str) -> Iterator[str]:
        if function in self._bodies:
            return (op.type for op in self._bodies[function].get_operations())
        definition = self._graph._functions[function].cached_definition
        return (node.op for node in definition.node_def)

    def _of_op(self, op: tf.Operation) -> Iterator[tuple[tf.Tensor, str]]:
        """Each digest comes with a tensor that the op reads or makes."""
        anchor = [*op.outputs, *op.inputs][:1]
        if op.type in _OPAQUE:
            yield from ((tensor, unknown()) for tensor in anchor)
        elif op.type in _FILE_READERS:
            names = op.inputs[_FILE_READERS[op.type]]
            yield from ((names, text) for text in self._of_files(names, must_exist=True))
        elif texts := [x for name in _functions_of(op) for x in self._of_function(name)]:
            for argument in op.inputs:
                texts += self._of_files(argument, must_exist=False)
            # A digest on an initializer's own output would not reach its table's readers.
            strings = [tensor for tensor in op.inputs if self._value(tensor) is not None]
            yield from ((tensor, _joined(texts)) for tensor in anchor + strings)

    def _of_function(self, name: str) -> list[str]:
        """Empty if it reads nothing outside. A file that an argument names is the caller's."""
        if name not in self._by_function:
            self._by_function[name] = []
            texts = []
            if name in self._graph._functions and not _OUTSIDE.isdisjoint(self._op_types(name)):
                texts = ["reads" if name in self._bodies else unknown()]
            for op in self._bodies[name].get_operations() if name in self._bodies else ():
                texts += [text for _, text in self._of_op(op)]
            self._by_function[name] = texts
        return self._by_function[name]

    def _value(self, tensor: tf.Tensor) -> Any:
        if tensor.dtype != tf.string or self._is_replaced(tensor):
            return None
        return tf.get_static_value(self._captured.get(tensor.ref(), tensor))

    def _is_replaced(self, tensor: tf.Tensor) -> bool:
        return tensor.graph is self._graph and tensor.name in self._replacements

    def _of_files(self, names: tf.Tensor, must_exist: bool) -> list[str]:
        value = self._value(names)
        if value is None:
            return [unknown()] if must_exist and self._is_constant(names) else []
        paths = np.ravel(np.asarray(value, object)).tolist()
        return [_of_file(path) for path in paths if must_exist or _is_file(path)]

    def _is_constant(self, tensor: tf.Tensor) -> bool:
        """A name that comes from the data or from an analyzer stands for its file."""
        pending, seen = [tensor], set()
        while pending:
            tensor = pending.pop()
            is_fed = tensor.op.type == "Placeholder" and tensor.ref() not in self._captured
            if is_fed or self._is_replaced(tensor):
                return False
            if tensor.op not in seen:
                seen.add(tensor.op)
                pending += tensor.op.inputs
        return True


def _is_file(path: bytes) -> bool:
    try:
        return bool(path) and tf.io.gfile.exists(path) and not tf.io.gfile.isdir(path)
    except (tf.errors.OpError, UnicodeError):
        return False


def _functions_of(op: tf.Operation) -> Iterator[str]:
    for attr in op.op_def.attr:
        if attr.type == "func":
            yield op.get_attr(attr.name).name
        elif attr.type == "list(func)":
            yield from (function.name for function in op.get_attr(attr.name))


def of_outside_reads(graph: tf.Graph, replacements: Collection[str]) -> dict[str, str]:
    """Of the files that the graph reads, its own variables, and the Python that it calls."""
    return _Outside(graph, replacements).digests()


def merged(first: dict[str, str], second: dict[str, str]) -> dict[str, str]:
    both = first.keys() & second.keys()
    return first | second | {name: _joined([first[name], second[name]]) for name in both}
