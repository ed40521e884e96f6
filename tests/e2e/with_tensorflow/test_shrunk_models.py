"""`--serving`, `--keep`, `--cut` and `--assume` leave only what is needed, and the same numbers."""

import numpy as np
import pytest
import tensorflow as tf
from loaders import served, signatures_of
from runtime import control_flow, session, v1

NUMBER = tf.TensorSpec([], tf.float32)
CODE = tf.TensorSpec([], tf.int32)
FEEDS = {"x": 3.0, "z": 5.0, "code": 7, "double": False, "h": 100.0}


def traced(function):
    return tf.function(function, autograph=False)


def saved_names(folder):
    """The variables of the checkpoint, by their attribute or their TensorFlow 1 name."""
    listed = tf.train.list_variables(str(folder / "variables" / "variables"))
    return {key.split("/")[0] for key, _ in listed}


def table_of(path, text):
    path.write_text(text)
    lines = tf.lookup.TextFileInitializer(str(path), tf.int64, -2, tf.int64, -1)
    return tf.lookup.StaticHashTable(lines, -1)


@pytest.fixture(scope="module")
def two_heads(tmp_path_factory):
    """`left` reads x, and `right` reads z and a table. No signature reads `slot` or `spare`."""
    folder = tmp_path_factory.mktemp("two_heads")
    model = tf.Module()
    model.first, model.second = tf.Variable(2.0, name="first"), tf.Variable(10.0, name="second")
    model.other, model.slot = (
        tf.Variable(7.0, name="other"),
        tf.Variable(tf.ones(5000), name="slot"),
    )
    model.codes = table_of(folder / "codes.txt", "5\n7\n")
    model.spare = table_of(folder / "spare.txt", "1\n")

    @traced
    def heads(x, z, code, double):
        tf.debugging.assert_positive(x)
        tf.debugging.assert_positive(z)
        with tf.name_scope("trunk"):
            hidden = tf.tanh(x * 0) + x * model.first
        hidden = tf.cond(double, lambda: hidden * 2, lambda: hidden)
        row = tf.cast(model.codes.lookup(tf.cast(code, tf.int64)), tf.float32)
        return {"left": hidden * model.second, "right": z * model.other + row}

    trace = heads.get_concrete_function(NUMBER, NUMBER, CODE, tf.TensorSpec([], tf.bool))
    signatures = {"serving_default": trace, "serve": trace}
    tf.saved_model.save(model, str(folder / "model"), signatures)
    return folder / "model"


def both(outputs):
    return {"serving_default": outputs, "serve": outputs}


def test_serving_drops_what_no_signature_reads(phasor, two_heads):
    whole = phasor("simplify", two_heads, "-o", "whole")
    assert whole["held_by"][0] == {"signatures": [], "bytes": 20000, "weights": 1}
    report = phasor("simplify", two_heads, "--serving", "-o", "out")
    out = phasor.folder / "out"
    assert served(out, FEEDS) == both({"left": 60.0, "right": 36.0})
    assert signatures_of(out) == signatures_of(two_heads)
    assert saved_names(out) == {"first", "second", "other"}
    assert phasor("diff", two_heads, out)["changed_outputs"] == []
    assert [file.name for file in (out / "assets").iterdir()] == ["codes.txt"]
    assert str(two_heads / "assets" / "spare.txt") in report["left_behind"]
    assert report["held_by"] == [
        {"signatures": ["serve", "serving_default"], "bytes": 12, "weights": 3}
    ]
    for folder, key in (two_heads, "bytes_before"), (out, "bytes_after"):
        assert report[key] == sum(f.stat().st_size for f in folder.rglob("*") if f.is_file())


@pytest.mark.parametrize(
    ("flags", "inputs", "outputs", "variables"),
    [
        (["--keep=@left"], "double x", {"left": 60.0}, "first second"),
        (["--keep=@right"], "code z", {"right": 36.0}, "other"),
        (["--keep=trunk", "--keep=y=@right"], "code x z", {"trunk": 6.0, "y": 36.0}, "first other"),
        (["--keep=@left", "--cut=h=trunk"], "double h", {"left": 1000.0}, "second"),
        (["--keep=@left", "--assume=@double=true"], "x", {"left": 120.0}, "first second"),
        (["--keep=@right", "--cut=h=@z"], "code h", {"right": 701.0}, "other"),
    ],
)
def test_equal_signatures_change_together(phasor, two_heads, flags, inputs, outputs, variables):
    phasor("simplify", two_heads, *flags, "-o", "out")
    out = phasor.folder / "out"
    assert served(out, FEEDS) == both(outputs)
    assert [sorted(each.inputs) for each in signatures_of(out).values()] == [inputs.split()] * 2
    assert saved_names(out) == set(variables.split())
    assert any((out / "assets").iterdir()) == ("code" in inputs)


def test_a_loaded_graph_is_reshaped_in_one_sound_revision(phasor, two_heads):
    revision = phasor("load", "g", two_heads)["revision"]
    report = phasor("rewrite", "g", "prune", "--serving", "--keep=y=trunk")
    assert report["revision"] == revision + 1
    assert len(report["serving"]["checkpoint_keys"]) == 1
    signature = phasor("signature", "g")["signature"]
    assert (list(signature["inputs"]), list(signature["outputs"])) == (["x"], ["y"])
    phasor("verify", "g")


def test_a_check_on_a_kept_input_stays(phasor, two_heads):
    phasor("simplify", two_heads, "--keep=@left", "-o", "out")
    with pytest.raises(tf.errors.InvalidArgumentError, match="assertion failed"):
        served(phasor.folder / "out", FEEDS | {"x": -1.0})


def test_an_earlier_output_is_replaced_unless_its_weights_would_be_lost(phasor, two_heads):
    phasor("simplify", two_heads, "--keep=@right", "-o", "out")
    phasor("simplify", two_heads, "--keep=@left", "-o", "out")
    shard = phasor.folder / "out" / "variables" / "variables.data-00000-of-00001"
    shard.write_bytes(shard.read_bytes()[::-1])
    assert "another model" in phasor.refusal("simplify", two_heads, "--serving", "-o", "out")[1]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--keep=y=@left", "--keep=y=@right", "-o", "out"], "two outputs would have the key 'y'"),
        (["--keep=trunc", "-o", "out"], "'trunc'"),
        (["--keep=cond/mul", "-o", "out"], "inside a loop, a branch"),
        (["--serving", "-o", "out.pb"], "name a folder"),
        (["--serving", "--no-protect", "-o", "out"], "leave out --no-protect"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(phasor, two_heads, flags, cause):
    assert cause in phasor.refusal("simplify", two_heads, *flags)[1]
    assert [file.name for file in phasor.folder.iterdir()] == ["home"]


def test_writes_stay_just_where_something_reads_them(phasor):
    model = tf.Module()
    model.total, model.calls = tf.Variable(1.0, name="total"), tf.Variable(0.0, name="calls")
    model.unread = tf.Variable(0.0, name="unread")
    model.seen = tf.lookup.experimental.MutableHashTable(tf.int32, tf.float32, 0.0)
    model.seen.insert(7, 0.5)

    def step(x, z, code):
        before = model.total + 0
        model.total.assign_add(x)
        model.calls.assign_add(1.0)
        dropped = model.unread * z
        return {"y": before * 100 + model.total + model.seen.lookup(code), "dropped": dropped}

    def only_y(x, z, code):
        return {"y": traced(step)(x, z, code)["y"]}

    for name, function in ("both", step), ("one", only_y):
        signature = traced(function).get_concrete_function(NUMBER, NUMBER, CODE)
        tf.saved_model.save(model, str(phasor.folder / name), signature)
    phasor("simplify", "./both", "--keep=@y", "-o", "kept")
    phasor("simplify", "./one", "--serving", "-o", "small")
    for name, variables in ("kept", {"total", "seen"}), ("small", {"total", "seen", "calls"}):
        assert served(phasor.folder / name, FEEDS) == {"serving_default": {"y": 104.5}}
        assert saved_names(phasor.folder / name) == variables


def test_a_model_with_no_variable_left_needs_no_saver(phasor):
    model = tf.Module()
    model.weight = tf.Variable(2.0)
    function = traced(lambda x: {"y": x + 1, "scaled": x * model.weight})
    tf.saved_model.save(model, str(phasor.folder / "in"), function.get_concrete_function(NUMBER))
    assert "the saver" in phasor("simplify", "./in", "--keep=@y", "-o", "out")["retracted"]
    assert served(phasor.folder / "out", FEEDS) == {"serving_default": {"y": 4.0}}
    tf.saved_model.save(model, str(phasor.folder / "bare"))
    for flag, out in ("--serving", "none"), ("--freeze", "none.pb"):
        assert "no signature" in phasor.refusal("simplify", "./bare", flag, "-o", out)[1]


def test_a_tensorflow_1_model_loses_its_optimizer_and_can_still_be_saved(phasor):
    with tf.Graph().as_default() as graph, control_flow(1), session(graph) as running:
        x = v1.placeholder(tf.float32, [], "x")
        halves = v1.fixed_size_partitioner(2)
        rows = v1.get_variable("rows", [4], initializer=v1.ones_initializer(), partitioner=halves)
        bias = v1.get_variable("bias", initializer=0.5, use_resource=False)
        y = tf.reduce_sum(rows * x) + bias
        train = v1.train.AdamOptimizer(0.25).minimize(y)
        running.run(v1.global_variables_initializer())
        running.run(train, {x: 1.0})
        wanted = {"serving_default": {"y": running.run(y, {x: 3.0})}}
        builder = v1.saved_model.Builder(str(phasor.folder / "in"))
        signatures = {"serving_default": v1.saved_model.predict_signature_def({"x": x}, {"y": y})}
        builder.add_meta_graph_and_variables(running, ["serve"], signatures)
        builder.add_meta_graph(["train"])
        builder.save()
    report = phasor("simplify", "./in", "--serving", "-o", "out")
    assert "the meta graph tagged 'train'" in report["retracted"]
    out = phasor.folder / "out"
    assert served(out, FEEDS) == wanted
    keys = [("bias", []), ("rows", [4])]
    assert tf.train.list_variables(str(out / "variables" / "variables")) == keys
    with tf.Graph().as_default() as graph, session(graph) as running:
        saver = v1.saved_model.load(running, ["serve"], str(out)).saver_def
        running.run(saver.save_tensor_name, {saver.filename_tensor_name: str(out / "again")})
    assert tf.train.list_variables(str(out / "again")) == keys


def test_a_shrunk_model_converts_to_tflite(phasor, two_heads):
    phasor("simplify", two_heads, "--keep=y=trunk", "--drop-signature=serve", "-o", "all")
    phasor("simplify", "./all", "asserts", "-o", "out")
    lite = tf.lite.TFLiteConverter.from_saved_model(str(phasor.folder / "out")).convert()
    runner = tf.lite.Interpreter(model_content=lite).get_signature_runner()
    assert runner(x=np.array(3, np.float32))["y"] == 6.0
