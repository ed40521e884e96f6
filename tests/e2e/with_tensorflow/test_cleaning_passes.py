"""`asserts`, `devices` and `control` take only what they should, in functions too."""

import pytest
import tensorflow as tf
from loaders import in_python, served
from runtime import control_flow, ops, run, v1
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.saved_model.loader_impl import parse_saved_model

NUMBER = tf.TensorSpec([], tf.float32)


def simplified(phasor, graph, *words):
    (phasor.folder / "in.pb").write_bytes(graph.as_graph_def().SerializeToString())
    phasor("simplify", "in.pb", *words, "-o", "out.pb")
    return v1.GraphDef.FromString((phasor.folder / "out.pb").read_bytes())


def checked(x):
    """Fails for a negative number, and for zero."""
    with tf.control_dependencies([tf.debugging.assert_non_negative(x), tf.print("x is", x)]):
        return tf.debugging.check_numerics(1 / x, "not finite")


@pytest.mark.parametrize("version", [1, 2])
def test_checks_go_with_their_conditions(phasor, version):
    with tf.Graph().as_default() as graph, control_flow(version):
        x = v1.placeholder(tf.float32, [], "x")
        tf.debugging.assert_less(x, -100.0).mark_used()
        tf.negative(v1.Print(checked(x), [x]), name="y")
    result = simplified(phasor, graph, "asserts")
    # TensorFlow itself leaves a copy of each message unread.
    left = [node.op for node in result.node if "/Assert/Const" not in node.name]
    assert sorted(left) == ["Const", "Neg", "Placeholder", "RealDiv"]
    assert len(result.library.function) == 0
    assert run(result, [("y:0", {"x:0": -4.0})]) == [0.25]


@pytest.mark.parametrize("version", [1, 2])
def test_a_check_goes_from_a_loop_and_a_branch_that_do_more(phasor, version):
    with tf.Graph().as_default() as graph, control_flow(version):
        x = v1.placeholder(tf.float32, [], "x")
        count = v1.Variable(0.0, name="count")

        def count_and_check():
            with tf.control_dependencies([count.assign_add(1.0)]):
                return checked(x)

        def step(i, total):
            with tf.control_dependencies([tf.cond(i > 0, count_and_check, lambda: x)]):
                return i + 1, total + checked(x)

        total = tf.while_loop(lambda i, _: i < 3, step, [0, 0.0], parallel_iterations=1)[1]
        with tf.control_dependencies([total]):
            tf.add(total, count.read_value(), name="y")
    result = simplified(phasor, graph, "asserts")
    assert run(result, [("count/Assign", {}), ("y:0", {"x:0": -2.0})])[1] == 2 - 1.5


def test_a_saved_model_loses_its_checks_and_devices_in_every_loader(phasor):
    model = tf.Module()
    model.weight = tf.Variable(2.0)

    def score(x):
        with tf.device("/cpu:0"):
            return {"y": checked(x) * model.weight}

    model.score = tf.function(score, input_signature=[NUMBER], autograph=False)
    tf.saved_model.save(model, str(phasor.folder / "in"), model.score)
    with pytest.raises(tf.errors.InvalidArgumentError):
        in_python(phasor.folder / "in", {"x": -4.0})
    assert phasor("simplify", "./in", "asserts", "devices", "-o", "out")["retracted"] == []
    out = phasor.folder / "out"
    assert served(out, {"x": -4.0}) == {"serving_default": {"y": -0.5}}
    loaded = tf.saved_model.load(str(out))
    assert loaded.score(0.0)["y"] == float("inf")
    library = parse_saved_model(str(out)).meta_graphs[0].graph_def.library
    nodes = [node for function in library.function for node in function.node_def]
    assert {node.device for node in nodes} == {""}
    assert not {node.op for node in nodes} & {"Assert", "If", "PrintV2", "StringFormat"}


def test_a_graph_runs_without_the_devices_that_it_named(phasor):
    with tf.Graph().as_default() as graph, tf.device("/job:far/gpu:7"):
        x = v1.placeholder(tf.float32, [], "x")
        with v1.colocate_with(tf.constant(1.0)):
            tf.square(x, name="y")
    result = simplified(phasor, graph, "devices", "prune", "--keep=y")
    assert ops(result) == {"Placeholder", "Square"}
    assert run(result, [("y:0", {"x:0": 3.0})]) == [9.0]


def test_what_tensorflows_freezing_leaves_is_tidied(phasor):
    scale, shift = tf.Variable(2.0), tf.Variable(1.0)
    inner = tf.function(lambda x: x * scale + shift, autograph=False)
    outer = tf.function(lambda x: tf.tanh(inner(x)), autograph=False)
    frozen = convert_variables_to_constants_v2(outer.get_concrete_function(NUMBER)).graph
    assert "NoOp" in ops(frozen.as_graph_def())
    result = simplified(phasor, frozen)
    assert ops(result) == {"Placeholder", "Const", "Mul", "AddV2", "Tanh", "Identity"}
    assert len(result.node) == 7
