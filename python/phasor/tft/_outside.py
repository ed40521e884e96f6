"""Digests of what a graph's ops read from outside it: files, Python code and other state."""

import dataclasses
import functools
import hashlib
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry
from tensorflow.python.ops import script_ops

from phasor.tft import _live, _reach
from phasor.tft._digests import unknown
from phasor.tft._libraries import Libraries
from phasor.tft._spelling import joined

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
PYTHON_CALLS = frozenset({"PyFunc", "PyFuncStateless", "EagerPyFunc"})
# Stateful ops that the graph describes in full. Any draw of a random op is as good as another.
_SELF_CONTAINED = re.compile(
    r"""Assert | CheckNumerics(V2)? | Print(V2)? | Debug\w+ | WriteFile
    | If | Case | While | StatefulPartitionedCall | DeviceIndex | GuaranteeConst | DeepCopy | Empty
    | \w*HashTable\w* | TensorArray\w* | Stack(V2)? | TemporaryVariable | MutexV2 | Dummy\w+
    | \w+Sparse(To|From)TensorsMap | CudnnRNN\w* | Anonymous\w+ | Iterator(V2)? | OneShotIterator
    | (Tensor|TensorSlice|SparseTensorSlice|List|Range|Reduce|GroupByReducer|Random)Dataset
    | DatasetToSingleElement | Random(Crop|Gamma|Poisson|Shuffle|StandardNormal|Uniform)(V2|Int)?
    | \w*TruncatedNormal | Multinomial | Stateless\w+ | (All|Uniform|LogUniform)CandidateSampler
    | SampleDistortedBoundingBox(V2)?""",
    re.VERBOSE,
)
# These read files or servers, though they are not marked stateful or take a handle.
_UNMARKED = re.compile(
    r"""MatchingFiles | GenerateVocabRemapping | ImmutableConst | Snapshot\w*Dataset\w*
    | DataServiceDataset\w*""",
    re.VERBOSE,
)
_CACHES = frozenset({"CacheDataset", "CacheDatasetV2"})
# These hand on the strings of their first input unchanged.
_CARRIERS = frozenset(
    {"Identity", "Reshape", "ExpandDims", "Squeeze", "EnsureShape", "RepeatDataset"}
)
_GATHERERS = frozenset({"Pack", "TensorSliceDataset", "TensorDataset"})
# Each op that calls a function once, and which of its inputs is the first argument.
_CALLS = {"PartitionedCall": 0, "StatefulPartitionedCall": 0}
_CALLS |= {"If": 1, "StatelessIf": 1, "Case": 1, "StatelessCase": 1}
_DATASET_CALLS = re.compile(r"\w*(Map|Interleave)Dataset(V\d)?")


@functools.cache
def _is_opaque(op_type: str) -> bool:
    definition = op_def_registry.get(op_type)
    if definition is None or _UNMARKED.fullmatch(op_type):
        return True
    # A handle's contents are digested where it comes from.
    resource = tf.resource.as_datatype_enum
    borrows = any(given.is_ref or given.type == resource for given in definition.input_arg)
    return definition.is_stateful and not borrows and not _SELF_CONTAINED.fullmatch(op_type)


@functools.cache
def _reads_outside(op_type: str) -> bool:
    known = op_type in _FILE_READERS or op_type in PYTHON_CALLS or op_type in _CACHES
    return known or _is_opaque(op_type)


def of_file(path: bytes) -> str:
    hasher = hashlib.sha256()
    try:
        with tf.io.gfile.GFile(path, "rb") as file:
            while piece := file.read(1 << 20):
                hasher.update(piece)
    except (tf.errors.OpError, UnicodeError):
        return unknown(f"reads '{path.decode(errors='replace')}', which cannot be opened")
    return hasher.hexdigest()[:32]


def is_file(path: bytes) -> bool:
    try:
        return bool(path) and tf.io.gfile.exists(path) and not tf.io.gfile.isdir(path)
    except (tf.errors.OpError, UnicodeError):
        return False


def _paths(value: Any) -> list[bytes]:
    return [] if value is None else np.ravel(np.asarray(value, object)).tolist()


@dataclasses.dataclass
class _Reads:
    """What a function reads from outside."""

    digests: list[str] = dataclasses.field(default_factory=list)
    file_arguments: set[int] = dataclasses.field(default_factory=set)
    """The arguments that name files, which only the caller can digest."""


class Outside:
    """Finds the ops of one graph that read from outside it, themselves or in a function."""

    def __init__(
        self, graph: tf.Graph, replacements: Collection[str], libraries: Libraries
    ) -> None:
        self._graph = graph
        self._replacements = replacements
        self._libraries = libraries
        self._bodies = dict(_live.function_bodies(graph))
        self._captured = {inner.ref(): outer for outer, inner in getattr(graph, "captures", ())}
        self._by_function: dict[str, _Reads] = {}
        self.python_calls: dict[bytes, str] = {}
        """The digest of the Python function behind each token."""

        library = (kind for name in graph._functions for kind in self._op_types(name))
        enters_functions = any(map(self._is_reader, library))
        found: dict[str, list[str]] = {}
        for op in graph.get_operations():
            if enters_functions or self._is_reader(op.type):
                for tensor, text in self._of_op(op, _Reads()):
                    found.setdefault(tensor.name, []).append(text)
        self.digests = {name: joined(texts) for name, texts in found.items()}
        """By tensor."""

    def with_captures(self, captures: dict[str, str]) -> dict[str, str]:
        both = captures.keys() & self.digests.keys()
        return captures | self.digests | {x: joined([captures[x], self.digests[x]]) for x in both}

    def _is_reader(self, op_type: str) -> bool:
        return op_type not in self._graph._functions and _reads_outside(op_type)

    def _op_types(self, function: str) -> Iterator[str]:
        if function in self._bodies:
            return (op.type for op in self._bodies[function].get_operations())
        return (node.op for node in self._nodes(function))

    def _nodes(self, function: str) -> Any:
        return self._graph._functions[function].cached_definition.node_def

    def _of_op(self, op: tf.Operation, caller: _Reads) -> Iterator[tuple[tf.Tensor, str]]:
        """Each digest comes with a tensor that the op reads or makes."""
        anchor = [*op.outputs, *op.inputs][:1]
        if op.type in PYTHON_CALLS:
            text = self._of_python(op.get_attr("token"))
            yield from ((tensor, text) for tensor in anchor)
        elif op.type in _FILE_READERS:
            names = op.inputs[_FILE_READERS[op.type]]
            yield from ((names, text) for text in self._of_files(names, caller))
        elif op.type in _CACHES and self._value(op.inputs[1]) == b"":
            return  # It is kept in memory.
        elif self._is_reader(op.type):
            yield from ((tensor, unknown(f"uses the op {op.type}")) for tensor in anchor)
        elif texts := self._of_call(op, caller):
            # A digest on an initializer's own output would not reach its table's readers.
            strings = [tensor for tensor in op.inputs if self._value(tensor) is not None]
            yield from ((tensor, joined(texts)) for tensor in anchor + strings)

    def _of_python(self, token: bytes) -> str:
        if token not in self.python_calls:
            function = script_ops._py_funcs.get(token.decode())
            self.python_calls[token] = (
                _reach.digest(function, self._libraries)
                if function is not None
                else unknown("calls a Python function of another process")
            )
        return self.python_calls[token]

    def _of_call(self, op: tf.Operation, caller: _Reads) -> list[str]:
        callees = [self._of_function(name) for name in self._functions_of(op)]
        texts = [text for callee in callees for text in callee.digests]
        if not texts:
            return []
        for argument in op.inputs:
            texts += map(of_file, filter(is_file, _paths(self._value(argument))))
        positions = sorted({i for callee in callees for i in callee.file_arguments})
        if not positions:
            return texts
        if op.type in _CALLS or op.type in self._graph._functions:
            naming = [op.inputs[_CALLS.get(op.type, 0) + i] for i in positions]
        elif _DATASET_CALLS.fullmatch(op.type):
            naming = [tensor for tensor in op.inputs if tensor.dtype in (tf.string, tf.variant)]
        else:
            return [unknown("reads a file whose name is computed")]
        # A constant argument's files are there already.
        naming = [tensor for tensor in naming if self._value(tensor) is None]
        return texts + [text for tensor in naming for text in self._of_files(tensor, caller)]

    def _functions_of(self, op: tf.Operation) -> Iterator[str]:
        if op.type in self._graph._functions:
            yield op.type
            return
        for attr in op.op_def.attr:
            if attr.type == "func":
                yield op.get_attr(attr.name).name
            elif attr.type == "list(func)":
                yield from (function.name for function in op.get_attr(attr.name))

    def _of_function(self, name: str) -> _Reads:
        if name in self._by_function:
            return self._by_function[name]
        reads = self._by_function[name] = _Reads()
        if name in self._bodies:
            if any(map(self._is_reader, self._op_types(name))):
                reads.digests.append("reads")
            for op in self._bodies[name].get_operations():
                reads.digests += [text for _, text in self._of_op(op, reads)]
        elif name in self._graph._functions and any(
            map(self._imported_node_reads, self._nodes(name))
        ):
            reads.digests.append(unknown("calls an imported function that reads outside"))
        return reads

    def _imported_node_reads(self, node: Any) -> bool:
        named = (x.name for value in node.attr.values() for x in [value.func, *value.list.func])
        callees = map(self._of_function, [node.op, *named])
        return self._is_reader(node.op) or any(callee.digests for callee in callees)

    def _value(self, tensor: tf.Tensor) -> Any:
        if tensor.dtype != tf.string or self._is_replaced(tensor):
            return None
        return tf.get_static_value(self._captured.get(tensor.ref(), tensor))

    def _is_replaced(self, tensor: tf.Tensor) -> bool:
        return tensor.graph is self._graph and tensor.name in self._replacements

    def _of_files(self, names: tf.Tensor, caller: _Reads) -> Iterable[str]:
        """An analyzer's file needs no digest: its name stands for the analyzer's result."""
        op = names.op
        if self._is_replaced(names):
            return []
        # Before folding: in TF2 mode an analyzer's stand-in is a constant.
        if op.type in _CARRIERS or op.type in _GATHERERS:
            sources = op.inputs if op.type in _GATHERERS else op.inputs[:1]
            return [text for source in sources for text in self._of_files(source, caller)]
        if (value := self._value(names)) is not None:
            return list(map(of_file, _paths(value)))
        arguments = [] if names.graph is self._graph else names.graph.inputs
        if positions := {i for i, argument in enumerate(arguments) if argument is names}:
            caller.file_arguments |= positions
            return []
        return [unknown("reads a file whose name is computed, or comes from the data")]
