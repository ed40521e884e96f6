"""Serves a SavedModel in each of TensorFlow's loaders. Answers are by signature, then by output."""

import ctypes
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import tensorflow as tf
from runtime import session, v1
from tensorflow.python.saved_model.loader_impl import parse_saved_model


def signatures_of(folder):
    found = parse_saved_model(str(folder)).meta_graphs[0].signature_def
    return {key: signature for key, signature in found.items() if not key.startswith("__")}


def in_session(folder, feeds):
    with session(tf.Graph()) as running:
        v1.saved_model.load(running, ["serve"], str(folder))
        return {
            key: running.run(
                {name: info.name for name, info in signature.outputs.items()},
                {info.name: feeds[name] for name, info in signature.inputs.items()},
            )
            for key, signature in signatures_of(folder).items()
        }


def in_python(folder, feeds):
    model = tf.saved_model.load(str(folder))
    return {
        key: function(
            **{name: tf.constant(feeds[name]) for name in function.structured_input_signature[1]}
        )
        for key, function in model.signatures.items()
    }


class Port(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


class CApi:
    """TensorFlow's C API, whose loader is the one that TensorFlow Serving uses."""

    def __init__(self):
        self.library = ctypes.CDLL(str(Path(tf.__file__).parent / "libtensorflow_cc.so.2"))
        self.status = self("NewStatus")

    def __call__(self, name, *arguments, gives=c_void_p):
        function = getattr(self.library, "TF_" + name)
        function.restype = gives
        result = function(*arguments)
        return c_void_p(result) if gives is c_void_p else result

    def checked(self, name, *arguments):
        result = self(name, *arguments, self.status)
        assert self("Message", self.status, gives=c_char_p) == b""
        return result

    def port(self, graph, tensor):
        node, _, index = tensor.partition(":")
        return Port(self("GraphOperationByName", graph, node.encode()), int(index or 0))

    def tensor(self, value, dtype):
        array = np.array(value, tf.as_dtype(dtype).as_numpy_dtype)
        shape = (c_int64 * array.ndim)(*array.shape)
        tensor = self("AllocateTensor", dtype, shape, array.ndim, c_size_t(array.nbytes))
        ctypes.memmove(self("TensorData", tensor), array.ctypes.data, array.nbytes)
        return tensor

    def array(self, tensor, dtype):
        rank = self("NumDims", tensor, gives=c_int)
        shape = [self("Dim", tensor, i, gives=c_int64) for i in range(rank)]
        size = self("TensorByteSize", tensor, gives=c_size_t)
        data = ctypes.string_at(self("TensorData", tensor), size)
        return np.frombuffer(data, tf.as_dtype(dtype).as_numpy_dtype).reshape(shape)


def in_cxx(folder, feeds):
    """Takes only numbers and bools."""
    api = CApi()
    graph, tags = api("NewGraph"), (c_char_p * 1)(b"serve")
    loaded = api.checked(
        "LoadSessionFromSavedModel",
        api("NewSessionOptions"),
        None,
        bytes(folder),
        tags,
        1,
        graph,
        None,
    )

    def fetch(signature, output):
        inputs, count = signature.inputs.items(), len(signature.inputs)
        ports = (Port * count)(*(api.port(graph, info.name) for _, info in inputs))
        values = (c_void_p * count)(*(api.tensor(feeds[name], info.dtype) for name, info in inputs))
        result = c_void_p()
        fed, fetched = (
            (ports, values, count),
            (byref(api.port(graph, output.name)), byref(result), 1),
        )
        api.checked("SessionRun", loaded, None, *fed, *fetched, None, 0, None)
        return api.array(result, output.dtype)

    answers = {
        key: {name: fetch(signature, output) for name, output in signature.outputs.items()}
        for key, signature in signatures_of(folder).items()
    }
    api.checked("DeleteSession", loaded)
    return answers


def served(folder, feeds):
    """The answers, as lists, once all three loaders are seen to give the same."""
    python, *others = (
        tf.nest.map_structure(lambda value: np.asarray(value).tolist(), serve(folder, feeds))
        for serve in (in_python, in_session, in_cxx)
    )
    assert others == [python, python]
    return python
