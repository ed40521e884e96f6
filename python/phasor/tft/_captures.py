"""Digests of what a traced function captures: constants, variables and tables."""

import hashlib
import itertools
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from phasor.tft import _live, _outside
from phasor.tft._digests import unknown
from phasor.tft._spelling import joined

_TABLE_TYPES = tuple(
    itertools.product(
        (tf.string, tf.int64, tf.int32),
        (tf.int64, tf.string, tf.float32, tf.int32, tf.float64, tf.bool),
    )
)


def of_array(array: Any) -> str:
    array = np.asarray(array)
    hasher = hashlib.sha256(f"{array.dtype} {array.shape}".encode())
    if array.dtype == object:
        items = array.ravel().tolist()
        hasher.update(np.fromiter(map(len, items), np.int64, len(items)).tobytes())
        hasher.update(b"".join(items))
    else:
        hasher.update(array.tobytes())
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
        return joined([of_array(keys[order]), of_array(values[order])])
    return unknown("is a resource of an unknown kind")


def _variable_type(handle: tf.Tensor) -> tf.DType | None:
    described = getattr(handle, "_handle_data", None)
    if described is None or len(described.shape_and_type) != 1:
        return None
    dtype = tf.as_dtype(described.shape_and_type[0].dtype)
    return dtype if dtype.is_numpy_compatible else None


def _of_capture(outer: Any, inner: tf.Tensor) -> str:
    if not hasattr(outer, "numpy") or outer.dtype == tf.variant:
        return unknown("is captured, and has no value")
    if outer.dtype != tf.resource:
        return of_array(outer.numpy())
    try:
        with tf.init_scope():
            if dtype := _variable_type(outer):
                return of_array(tf.raw_ops.ReadVariableOp(resource=outer, dtype=dtype).numpy())
            return _of_table(outer, inner.consumers())
    except tf.errors.FailedPreconditionError:
        # A table that is made inside a function is captured empty, and the graph fills it.
        fillers = {getattr(item, "op", item) for item in _live.initializers(inner.graph)}
        if fillers.isdisjoint(inner.consumers()):
            return unknown("is not initialized")
        return "filled by the graph"
    except tf.errors.OpError:
        return unknown("is a resource that is gone, or of an unknown kind")


def digests(graph: tf.Graph, names: Collection[str]) -> dict[str, str]:
    """Of those arguments of a function's graph."""
    known = {inner.name: (outer, inner) for outer, inner in getattr(graph, "captures", ())}
    files = dict(_live.table_files(graph))

    def digest(name: str) -> str:
        if name not in known:
            return unknown("is no input or capture")
        contents = _of_capture(*known[name])
        # TensorFlow shares a table by its file's name, so it may hold what the file once did.
        file = files.get(id(known[name][0]))
        return contents if file is None else joined([contents, _outside.of_file(file)])

    return {name: digest(name) for name in names}
