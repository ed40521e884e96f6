"""An analyzer's result as the daemon holds it: small numbers themselves, all else by reference."""

import hashlib
import os
import re
from typing import Any

import numpy as np
import tensorflow as tf
from apache_beam.io.filesystems import FileSystems
from tensorflow_transform import analyzer_nodes

from phasor.errors import UsageError
from phasor.tft._run.worker.store import Entries, open_file

_MOST_NUMBERS = 1024
# An entry of the store, and for a file its name.
_REFERENCE = re.compile(r"store:([0-9a-f]{64})(?:/([^/\0]+))?")


def file_name(sink: Any) -> str | None:
    """That of a vocabulary, whose result does not depend on it."""
    step = sink.future.parent_operation.operation_def
    if not isinstance(step, analyzer_nodes.VocabularyOrderAndWrite):
        return None
    return str(step.vocab_filename + (".tfrecord.gz" if step.file_format != "text" else ""))


def _put(data: bytes, store: Entries) -> str:
    name = hashlib.sha256(data).hexdigest()
    store.write(name, data)
    return f"store:{name}"


def encode(sink: Any, result: Any, label: str, store: Entries) -> Any:
    """From what the analyzer's Beam step gave, to JSON."""
    try:
        tensor = tf.constant(result, sink.tensor.dtype)
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"the result '{label}' does not have the type that its analyzer states: {error}"
        ) from error
    if sink.is_asset_filepath:
        path = os.fsdecode(tensor.numpy())
        with open_file(path) as file:
            reference = _put(file.read(), store)
        return reference if file_name(sink) else f"{reference}/{FileSystems.split(path)[1]}"
    array = np.asarray(tensor)
    if array.dtype.kind in "biuf" and 0 < array.size <= _MOST_NUMBERS and np.isfinite(array).all():
        return array.tolist()
    return _put(tf.make_tensor_proto(array, tensor.dtype).SerializeToString(), store)


def decode(sink: Any, value: Any, store: Entries, folder: str) -> tf.Tensor | None:
    """None if the result is missing or damaged. A file is written below the local `folder`."""
    if not isinstance(value, str):
        if value is None or sink.is_asset_filepath:
            return None
        try:
            return tf.constant(np.array(value, sink.tensor.dtype.as_numpy_dtype))
        except (TypeError, ValueError, OverflowError):
            return None
    reference = _REFERENCE.fullmatch(value)
    if reference is None or (data := store.read(reference[1])) is None:
        return None
    if not sink.is_asset_filepath:
        return tf.io.parse_tensor(data, sink.tensor.dtype)
    path = os.path.join(folder, reference[1], file_name(sink) or reference[2])
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(data)
    return tf.constant(os.fsencode(path))
