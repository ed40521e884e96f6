"""Makes the models of the group `models`, and times TensorFlow's jobs on them.

Usage: tensorflow_models.py make FOLDER SCALE SEED
       tensorflow_models.py time FOLDER load|freeze|save_again

`time` prints a name and a number on each line. Importing TensorFlow is never counted.
"""

import gc
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

FLOAT, RESOURCE, STRING = (t.as_datatype_enum for t in (tf.float32, tf.resource, tf.string))


def make_mobilenet(folder: Path, seed: int) -> None:
    """The second has one layer fine-tuned and another changed."""
    import keras

    keras.utils.set_random_seed(seed)
    model = keras.applications.MobileNetV2(weights=None)
    model.export(folder / "mobilenet", verbose=False)
    tuned = model.get_layer("block_3_project")
    tuned.set_weights([weight + 0.5 for weight in tuned.get_weights()])
    model.get_layer("block_9_expand_BN").epsilon *= 2
    model.export(folder / "mobilenet-next", verbose=False)


def make_trained(folder: Path, seed: int) -> None:
    """Two thirds of its checkpoint are Adam's slots."""
    import tf_keras as keras

    keras.utils.set_random_seed(seed)
    layers = keras.layers
    model = keras.Sequential([keras.Input((20, 20, 3)), layers.Conv2D(12, 3)])
    for layer in layers.BatchNormalization(), layers.ReLU(), layers.Flatten():
        model.add(layer)
    for units in 200, 50, 10:
        model.add(layers.Dense(units, activation="relu"))
    model.compile("adam", "mse")
    model.train_on_batch(np.ones((4, 20, 20, 3)), np.ones((4, 10)))
    model.save(folder / "trained")


def make_large(folder: Path, size: int, seed: int) -> None:
    """Half of it is one variable. The second differs in one number."""
    random = np.random.default_rng(seed)
    net = tf.Module()
    net.tables = [
        tf.Variable(random.random((size // share // 1024, 256), np.float32))
        for share in [2] + [32] * 16
    ]
    net.unused = tf.Variable(1.0)
    serve = tf.function(
        lambda ids: {"y": tf.add_n([tf.gather(table, ids) for table in net.tables])}
    ).get_concrete_function(tf.TensorSpec([None], tf.int32))
    tf.saved_model.save(net, str(folder / "large"), serve)
    net.tables[-1][0, 0].assign(2.0)
    tf.saved_model.save(net, str(folder / "large-next"), serve)


class Body:
    """Writes a function with one float result, since tracing 10,000 would take minutes."""

    def __init__(self, graph: Any, name: str) -> None:
        self.function = graph.library.function.add(signature={"name": name, "is_stateful": True})
        self.function.signature.output_arg.add(name="y", type=FLOAT)

    def argument(self, name: str, dtype: int) -> str:
        self.function.signature.input_arg.add(name=name, type=dtype)
        return name

    def add(self, name: str, op: str, inputs: list[str], **attrs: Any) -> None:
        self.function.node_def.add(name=name, op=op, input=inputs, attr=attrs)

    def constant(self, name: str, value: Any) -> str:
        tensor = tf.make_tensor_proto(value)
        self.add(name, "Const", [], value={"tensor": tensor}, dtype={"type": tensor.dtype})
        return f"{name}:output:0"


def call(function: str, types: list[int]) -> dict[str, Any]:
    return {
        "f": {"func": {"name": function}},
        "Tin": {"list": {"type": types}},
        "Tout": {"list": {"type": [FLOAT]}},
    }


def make_chain(path: Path, functions: int, variables: int, last: float) -> None:
    """A model as TensorFlow 2 lays one out, which calls each function and adds each variable."""
    model = saved_model_pb2.SavedModel(saved_model_schema_version=1)
    meta = model.meta_graphs.add(meta_info_def={"tags": ["serve"]})
    graph, floats = meta.graph_def, {"type": FLOAT}
    serve, restore = Body(graph, "serve"), Body(graph, "restore")
    value = serve.argument("x", FLOAT)
    for i in range(functions):
        layer = Body(graph, f"layer_{i}")
        factor = layer.constant("factor", last if i == functions - 1 else float(i))
        layer.add("mul", "Mul", [layer.argument("x", FLOAT), factor], T=floats)
        layer.function.ret["y"] = "mul:z:0"
        serve.add(f"call_{i}", "PartitionedCall", [value], **call(f"layer_{i}", [FLOAT]))
        value = f"call_{i}:output:0"

    names = [f"weight_{i}" for i in range(variables)]
    listed = [restore.constant("keys", names), restore.constant("slices", [""] * variables)]
    types = {"list": {"type": [FLOAT] * variables}}
    restore.add("read", "RestoreV2", [restore.argument("path", STRING), *listed], dtypes=types)
    for i, name in enumerate(names):
        attrs = {"dtype": floats, "shape": {"shape": {}}, "shared_name": {"s": name.encode()}}
        graph.node.add(name=name, op="VarHandleOp", attr=attrs)
        inputs = [restore.argument(name, RESOURCE), f"read:tensors:{i}"]
        restore.add(f"set_{i}", "AssignVariableOp", inputs, dtype=floats)
        serve.add(f"read_{i}", "ReadVariableOp", [serve.argument(name, RESOURCE)], dtype=floats)
        serve.add(f"add_{i}", "AddV2", [value, f"read_{i}:value:0"], T=floats)
        value = f"add_{i}:z:0"
    serve.function.ret["y"] = value
    restore.function.ret["y"] = restore.constant("done", 0.0)

    for function, first, dtype in ("serve", "x", FLOAT), ("restore", "path", STRING):
        graph.node.add(name=first, op="Placeholder", attr={"dtype": {"type": dtype}})
        attrs = call(function, [dtype] + [RESOURCE] * variables)
        inputs = [first, *names]
        graph.node.add(name=function, op="StatefulPartitionedCall", input=inputs, attr=attrs)
    meta.saver_def.filename_tensor_name, meta.saver_def.restore_op_name = "path:0", "restore"
    meta.saver_def.save_tensor_name = "path:0"
    signature = meta.signature_def["serving_default"]
    signature.inputs["x"].name, signature.outputs["y"].name = "x:0", "serve:0"

    values = [tf.constant(0.0)] * (variables - 1) + [tf.constant(last)]
    (path / "variables").mkdir(parents=True)
    prefix = str(path / "variables" / "variables")
    tf.raw_ops.SaveV2(
        prefix=prefix, tensor_names=names, shape_and_slices=[""] * variables, tensors=values
    )
    (path / "saved_model.pb").write_bytes(model.SerializeToString())


def make(folder: Path, scale: float, seed: int) -> None:
    make_mobilenet(folder, seed)
    make_trained(folder, seed)
    make_large(folder, int(2e9 * scale), seed)
    for size, share in ("quarter", scale / 4), ("full", scale):
        for suffix, last in ("", -1.0), ("-next", -2.0):
            make_chain(folder / f"functions-{size}{suffix}", int(10_000 * share), 1, last)
            make_chain(folder / f"variables-{size}{suffix}", 1, int(100_000 * share), last)


def seconds(work: Callable[[], object]) -> float:
    gc.collect()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def time_job(folder: Path, job: str) -> dict[str, float]:
    def load(name: str) -> Any:
        return tf.saved_model.load(str(folder / name))

    def freeze() -> None:
        model = load("mobilenet")
        frozen = convert_variables_to_constants_v2(model.signatures["serving_default"])
        (folder / "frozen-by-peer.pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())

    def save_again() -> None:
        model, kept = load("trained"), tf.Module()
        serve = model.signatures["serving_default"]
        kept.weights = list(serve.variables)
        tf.saved_model.save(kept, str(folder / "saved-by-peer"), serve)

    tf.constant(0)  # Starts the runtime.
    imported = peak_bytes()
    jobs = {"freeze": freeze, "load": lambda: load("mobilenet"), "save_again": save_again}
    return {"seconds": seconds(jobs[job]), "bytes": float(peak_bytes() - imported)}


if __name__ == "__main__":
    if sys.argv[1] == "make":
        make(Path(sys.argv[2]), float(sys.argv[3]), int(sys.argv[4]))
    else:
        for name, figure in time_job(Path(sys.argv[2]), sys.argv[3]).items():
            print(name, figure)
