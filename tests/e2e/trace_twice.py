"""Traces some pipelines and saves some models with the real TensorFlow, twice each.

Usage: trace_twice.py FOLDER...

Each FOLDER gets a subfolder for each of them. The process's counters run on from one FOLDER to the
next, so the same code gets other function names and capture names each time.
"""

import json
import sys
import tempfile
from pathlib import Path

import tensorflow as tf
import tensorflow_transform as tft
from tensorflow_transform import analyzer_nodes, graph_tools, impl_helper, nodes

COLUMNS = {"x": tf.float32, "y": tf.float32, "word": tf.string}


def preprocess(record, extra_feature=False):
    x, y, word = record["x"], record["y"], record["word"]
    with tf.init_scope():
        pairs = tf.lookup.KeyValueTensorInitializer(["a", "b"], [1.0, 2.0])
        weights = tf.lookup.StaticHashTable(pairs, 0.0)

    @tf.function(autograph=False)
    def checked(value):
        return tf.add_n([tf.debugging.check_numerics(value * k, "bad") for k in (1, 2, 3, 4)])

    @tf.function(autograph=False)
    def weigh(keys):
        return weights.lookup(keys)

    features = {"extra": tft.scale_to_z_score(y * 7)} if extra_feature else {}
    chosen = tf.cond(x[0] > 0, lambda: x * 2, lambda: y)
    _, grown = tf.while_loop(lambda i, _: i < 3, lambda i, v: (i + 1, v * y), (0, x))
    rows = tf.data.Dataset.from_tensors(x).map(lambda row: row + 1)
    return features | {
        "checked": tft.scale_to_z_score(checked(x)),
        "weighed": tft.scale_to_0_1(weigh(word)),
        "chosen": chosen - tft.mean(chosen),
        "grown": grown / tft.max(grown),
        "mapped": rows.get_single_element(),
        "id": tft.compute_and_apply_vocabulary(word, vocab_filename="words"),
    }


def names(value):
    return [tensor.name for tensor in tf.nest.flatten(value, expand_composites=True)]


def replacement(sink):
    visitor = graph_tools.SourcedTensorsVisitor()
    nodes.Traverser(visitor).visit_value_node(sink.future)
    step = type(sink.future.parent_operation.operation_def).__name__
    analyzer = f"{step}[{sink.future.value_index}]"
    return {
        "tensor": sink.tensor.name,
        "needs": names(visitor.sourced_tensors),
        "analyzer": analyzer,
    }


def trace(function, folder, v1):
    specs = {
        name: tf.io.FixedLenFeature([], dtype) if v1 else tf.TensorSpec([None], dtype)
        for name, dtype in COLUMNS.items()
    }
    with tempfile.TemporaryDirectory() as scratch:
        graph, inputs, outputs = impl_helper.trace_preprocessing_function(
            function, specs, v1, scratch
        )
    initializers = graph.get_collection(tf.compat.v1.GraphKeys.TABLE_INITIALIZERS)
    sinks = graph.get_collection(analyzer_nodes.TENSOR_REPLACEMENTS)
    captures = [] if v1 else [name for name in names(graph.inputs) if name not in names(inputs)]
    signature = {
        "inputs": {name: names(value) for name, value in inputs.items()},
        "outputs": {name: names(value) for name, value in outputs.items()},
        "replacements": [replacement(sink) for sink in sinks],
        "table_initializers": [op.name for op in initializers if op is not None],
        "captures": captures,
        "function_graph": not v1,
    }
    folder.mkdir(parents=True)
    (folder / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    (folder / "signature.json").write_text(json.dumps(signature))


class Model(tf.Module):
    def __init__(self, vocabularies):
        self.weight = tf.Variable(2.0, name="weight")
        self.total = tf.Variable(0.0, name="total")
        self.tables = [
            tf.lookup.StaticHashTable(
                tf.lookup.TextFileInitializer(str(path), tf.string, -2, tf.int64, -1), -1
            )
            for path in vocabularies
        ]

    @tf.function(autograph=False)
    def serve(self, x, y, steps, word):
        _, power = tf.while_loop(lambda i, _: i < steps, lambda i, v: (i + 1, v * x), (0, 1.0))
        return {
            "scaled": x * self.weight,
            "power": power,
            "chosen": tf.cond(y > 0, lambda: y, lambda: -y),
            "colour": self.tables[0].lookup(word),
            "shape": self.tables[1].lookup(word),
        }

    @tf.function(autograph=False)
    def apart(self, x, y, steps, word):
        _, power = tf.while_loop(lambda i, _: i < steps, lambda i, v: (i + 1, v * x), (0, 1.0))
        return {"power": power, "chosen": tf.cond(y > 0, lambda: y, lambda: -y)}

    def save(self, folder, function):
        dtypes = (tf.float32, tf.float32, tf.int32, tf.string)
        signature = function.get_concrete_function(*(tf.TensorSpec([], t) for t in dtypes))
        tf.saved_model.save(self, str(folder), signature)


def save_models(folder):
    vocabularies = [folder / "colours.txt", folder / "shapes.txt"]
    vocabularies[0].write_text("red\ngreen\n")
    vocabularies[1].write_text("round\nsquare\n")
    model = Model(vocabularies)
    model.save(folder / "model", model.serve)
    model.save(folder / "model_again", model.serve)
    model.save(folder / "stateless", model.apart)
    model.weight.assign(3.0)
    model.save(folder / "retrained", model.serve)


if __name__ == "__main__":
    for target in map(Path, sys.argv[1:]):
        trace(preprocess, target / "tf2", v1=False)
        trace(preprocess, target / "v1", v1=True)
        trace(lambda record: preprocess(record, extra_feature=True), target / "longer", v1=True)
        save_models(target)
