"""`--freeze` gives one GraphDef with the model's numbers, or names the variable in its way."""

import numpy as np
import pytest
import tensorflow as tf
from runtime import control_flow, ops, run, session, v1

NUMBER = tf.TensorSpec([], tf.float32)
CODE = tf.TensorSpec([], tf.int32)


def save(phasor, model, function, *specs):
    signature = tf.function(function, autograph=False).get_concrete_function(*specs)
    tf.saved_model.save(model, str(phasor.folder / "in"), signature)


def frozen(phasor, source, feeds, *flags):
    """The graph, its report, and its outputs by name."""
    report = phasor("simplify", source, "--freeze", *flags, "-o", "frozen.pb")
    graph = v1.GraphDef.FromString((phasor.folder / "frozen.pb").read_bytes())
    assert report["nodes_after"] == len(graph.node)
    bodies = [node for function in graph.library.function for node in function.node_def]
    assert not [
        node for node in [*graph.node, *bodies] if "Var" in node.op or "Resource" in node.op
    ]
    assert sorted(report["inputs"]) == sorted(feeds)
    fetches = {name: f"{name}:0" for name in report["outputs"]}
    steps = [(report["initializers"], {}), (fetches, {f"{k}:0": v for k, v in feeds.items()})]
    return graph, report, {k: v.tolist() for k, v in run(graph, steps)[1].items()}


def test_variables_become_constants_and_keys_become_names(phasor):
    model = tf.Module()
    model.scale, model.unused = tf.Variable([2.0, 3.0], name="scale"), tf.Variable(1.0)
    inner = tf.function(lambda x: tf.multiply(x, model.scale, name="y"), jit_compile=True)
    save(phasor, model, lambda x: {"y": inner(x) + 1, "the sum": x + x, "x": -x}, NUMBER)
    graph, _, outputs = frozen(phasor, "./in", {"x": 2.0})
    assert outputs == {"y": [5.0, 7.0], "the_sum": 4.0, "x_1": -2.0}
    assert ops(graph) == {"Placeholder", "Const", "Mul", "AddV2", "Neg", "Identity"}
    assert len(graph.library.function) == 0
    assert not [name for node in graph.node for name in node.input if name.startswith("^")]
    (scale,) = (node for node in graph.node if node.name == "scale")
    assert tf.make_ndarray(scale.attr["value"].tensor).tolist() == [2.0, 3.0]


def test_variables_are_frozen_inside_loops_and_branches(phasor):
    model = tf.Module()
    model.rows, model.gain = tf.Variable([[1.0, 2.0], [3.0, 4.0]]), tf.Variable(10.0)
    model.is_on = tf.Variable(True)
    boost = tf.function(lambda x: x * model.gain, autograph=False)

    def step(i, total):
        row = model.rows.sparse_read(i % 2) + model.rows.gather_nd([0, 1])
        return i + 1, total + tf.cond(i > 0, lambda: boost(row), lambda: row)

    def repeat(count):
        total = tf.while_loop(lambda i, _: i < count, step, [0, tf.zeros(2)])[1]
        signed = tf.cond(model.is_on, lambda: total, lambda: -total)
        return {"y": signed + model.rows.sparse_read(count % 2)}

    save(phasor, model, repeat, CODE)
    assert frozen(phasor, "./in", {"count": 3})[2] == {"y": repeat(3)["y"].numpy().tolist()}


def test_tables_come_with_their_initializers(phasor):
    codes = phasor.folder / "codes.txt"
    codes.write_text("5\n7\n")
    model = tf.Module()
    lines = tf.lookup.TextFileInitializer(str(codes), tf.int64, -2, tf.int64, -1)
    model.rows = tf.lookup.StaticHashTable(lines, -1)
    model.fixed = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([7], [0.5]), 0.0)
    model.learnt = tf.lookup.experimental.MutableHashTable(tf.int32, tf.float32, 0.0)
    model.learnt.insert(7, 0.25)

    def find(code):
        share = model.fixed.lookup(code) + model.learnt.lookup(code)
        return {"row": model.rows.lookup(tf.cast(code, tf.int64)), "share": share}

    save(phasor, model, find, CODE)
    graph, report, outputs = frozen(phasor, "./in", {"code": 7})
    assert outputs == {"row": 1, "share": 0.75}
    assert len(report["initializers"]) == 3
    assert report["assets"] == [str(phasor.folder / "in" / "assets" / "codes.txt")]
    assert "StatefulPartitionedCall" not in ops(graph)
    _, report, outputs = frozen(phasor, "./in", {"code": 7}, "--keep=@share")
    assert (outputs, len(report["initializers"]), report["assets"]) == ({"share": 0.75}, 2, [])


def test_a_variable_that_the_model_writes_is_refused_by_name(phasor):
    model = tf.Module()
    model.steps = tf.Variable(4.0, name="steps")

    def count(x, training):
        return {"y": x * tf.cond(training, lambda: model.steps.assign_add(1.0), model.steps.value)}

    save(phasor, model, count, NUMBER, tf.TensorSpec([], tf.bool))
    kind, message = phasor.refusal("simplify", "./in", "--freeze", "-o", "frozen.pb")
    assert (kind, "'steps'" in message, "writes it" in message) == ("in-use", True, True)
    assert not (phasor.folder / "frozen.pb").exists()
    assert frozen(phasor, "./in", {"x": 2.0}, "--assume=@training=false")[2] == {"y": 8.0}
    for out in "folder/", "frozen.pbtxt", "saved_model.pb":
        assert phasor.refusal("simplify", "./in", "--freeze", "-o", out)[0] == "usage"


@pytest.mark.parametrize("use_resource", [False, True])
def test_a_training_checkpoint_is_frozen_at_its_saved_values(phasor, use_resource):
    with tf.Graph().as_default() as graph, control_flow(1), session(graph) as running:
        x = v1.placeholder(tf.float32, [], "x")
        with v1.variable_scope("", use_resource=use_resource):
            rows = v1.get_variable("rows", [4, 2], partitioner=v1.fixed_size_partitioner(2))
            gain = v1.get_variable("gain", [])

        def step(i, total):
            chosen = tf.cond(i > 1, lambda: total * gain, lambda: total)
            return i + 1, chosen + tf.reduce_sum(tf.nn.embedding_lookup(rows, [i]))

        y = tf.identity(tf.while_loop(lambda i, _: i < 4, step, [0, x])[1], name="y")
        v1.train.MomentumOptimizer(0.1, 0.9).minimize(gain * x)
        running.run(v1.global_variables_initializer())
        wanted = running.run(y, {x: 2.0})
        v1.train.Saver().save(running, str(phasor.folder / "model"))
    outputs = frozen(phasor, "model.meta", {"x": 2.0}, "--keep=y")[2]
    np.testing.assert_array_equal(outputs["y"], wanted)
    (phasor.folder / "bare.pb").write_bytes(graph.as_graph_def().SerializeToString())
    refusal = phasor.refusal("simplify", "bare.pb", "--freeze", "--keep=y", "-o", "none.pb")
    assert "no checkpoint gives its value" in refusal[1]
