"""Notices when the user's code asks for the value or the shape of a tensor while it is traced.

tf.Transform traces again once it has results, and then those have values and exact shapes. Code
that asks may build another graph the second time, of which the first trace says nothing.
"""

import contextlib
import inspect
import sys
import types
from collections.abc import Iterator

import tensorflow as tf
from tensorflow.python.framework import tensor_util

# These ask only to choose between two ways of computing the same.
_LIBRARIES = frozenset({"tensorflow", "tensorflow_transform", "keras", "tf_keras", "phasor"})
_OF_VALUES = (
    tensor_util.constant_value,
    tensor_util.constant_value_as_shape,
    tf.Tensor.__getattr__,
    tf.Tensor.__array__,
    tf.Tensor.__bool__,
)
_OF_SHAPES = (tf.Tensor.shape.fget, tf.Tensor.get_shape)
_START = sys.monitoring.events.PY_START
_TOOLS = range(6)


def has_open_shape(tensor: tf.Tensor) -> bool:
    """Whether more than its number of rows is unknown."""
    return not tensor.shape[1:].is_fully_defined()


class Peeks:
    """The tensors that the user's code has asked about."""

    def __init__(self) -> None:
        self.values: list[tf.Tensor] = []
        self.shapes: list[tf.Tensor] = []

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        lists = {inspect.unwrap(x).__code__: self.values for x in _OF_VALUES}
        lists |= {inspect.unwrap(x).__code__: self.shapes for x in _OF_SHAPES}

        def on_start(code: types.CodeType, _: int) -> None:
            frame = sys._getframe(1)
            caller = frame.f_back.f_globals.get("__name__", "") if frame.f_back else ""
            is_other_attribute = (
                code.co_name == "__getattr__" and "numpy" not in frame.f_locals["name"]
            )
            if caller.partition(".")[0] not in _LIBRARIES and not is_other_attribute:
                tensor = frame.f_locals[code.co_varnames[0]]
                if tf.is_symbolic_tensor(tensor):
                    lists[code].append(tensor)

        tool = next(x for x in reversed(_TOOLS) if sys.monitoring.get_tool(x) is None)
        sys.monitoring.use_tool_id(tool, "phasor")
        try:
            sys.monitoring.register_callback(tool, _START, on_start)
            for code in lists:
                sys.monitoring.set_local_events(tool, code, _START)
            yield
        finally:
            for code in lists:
                sys.monitoring.set_local_events(tool, code, 0)
            sys.monitoring.register_callback(tool, _START, None)
            sys.monitoring.free_tool_id(tool)
