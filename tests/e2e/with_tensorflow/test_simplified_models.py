"""A SavedModel that has been simplified loads and serves in TensorFlow."""

import pytest
import tensorflow as tf
from loaders import in_python, in_session
from runtime import assert_same, control_flow, session, v1

FEEDS = {"word": ["b", "z"], "x": [1.0, 2.0], "training": False, "spare": 0, "hidden": [4.0, 5.0]}


@pytest.fixture(scope="module")
def vocabulary(tmp_path_factory):
    path = tmp_path_factory.mktemp("assets") / "words.txt"
    path.write_text("a\nb\n")
    return str(path)


@pytest.fixture(scope="module")
def old_model(tmp_path_factory, vocabulary):
    folder = tmp_path_factory.mktemp("old") / "model"
    with tf.Graph().as_default() as graph, control_flow(1):
        word, x = v1.placeholder(tf.string, name="word"), v1.placeholder(tf.float32, name="x")
        training = v1.placeholder_with_default(False, [], name="training")
        spare = v1.placeholder(tf.int32, name="spare")
        lines = tf.lookup.TextFileInitializer(vocabulary, tf.string, -2, tf.int64, -1)
        index = v1.lookup.StaticHashTable(lines, -1).lookup(word)
        old, new = v1.Variable(3.0, use_resource=False), v1.Variable(0.5, use_resource=True)
        hidden = tf.multiply(tf.identity(x), old, name="hidden")
        chosen = tf.cond(training, lambda: hidden * 100, lambda: tf.identity(hidden) + new)
        y = tf.while_loop(lambda t: tf.reduce_sum(t) < 50, lambda t: [tf.identity(t) * 2], [chosen])
        y = tf.identity(tf.nest.flatten(y)[0] + tf.cast(index, tf.float32), name="y")
        tf.square(y, name="unused")
        v1.add_to_collection("notes", tf.negative(y, name="noted"))
        signature = v1.saved_model.predict_signature_def
        inputs = {"word": word, "x": x, "training": training, "spare": spare}
        with session(graph) as running:
            running.run(v1.global_variables_initializer())
            builder = v1.saved_model.Builder(str(folder))
            builder.add_meta_graph_and_variables(
                running,
                ["serve"],
                {
                    "serving_default": signature(inputs, {"y": y, "index": index}),
                    "other": signature({"x": x}, {"out": tf.identity(hidden) - 1}),
                },
                assets_collection=v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
                main_op=v1.tables_initializer(),
            )
            builder.save()
    return folder


@pytest.fixture(scope="module")
def new_model(tmp_path_factory, vocabulary):
    model = tf.Module()
    model.weight, model.offset = tf.Variable(3.0), tf.constant([10.0, 20.0])
    lines = tf.lookup.TextFileInitializer(vocabulary, tf.string, -2, tf.int64, -1)
    model.table = tf.lookup.StaticHashTable(lines, -1)
    scale = tf.function(lambda x: x * model.weight + model.offset, autograph=False)
    x, word = tf.TensorSpec([2], tf.float32), tf.TensorSpec([2], tf.string)

    def serve(x, word):
        return {"y": scale(x), "index": model.table.lookup(word)}

    signatures = {
        "serving_default": tf.function(serve, autograph=False).get_concrete_function(x, word),
        "other": scale.get_concrete_function(x),
    }
    folder = tmp_path_factory.mktemp("new") / "model"
    tf.saved_model.save(model, str(folder), signatures)
    return folder


@pytest.mark.parametrize("fixture", ["old_model", "new_model"])
@pytest.mark.parametrize("passes", [[], ["inline", "dead", "identity", "prune"]])
def test_every_signature_serves_as_before(phasor, request, fixture, passes):
    model, out = request.getfixturevalue(fixture), phasor.folder / "out"
    report = phasor("simplify", model, *passes, "-o", out)
    assert report["retracted"] == []
    if fixture == "old_model":
        assert "unused" in report["removed"]
        assert report["protected"]["noted"] == "the collection 'notes' names it"
    elif passes:
        assert report["added_count"] > 0
    assert_same(in_session(out, FEEDS), in_session(model, FEEDS))
    assert_same(in_python(out, FEEDS), in_python(model, FEEDS))


def test_what_is_given_up_leaves_nothing_dangling(phasor, old_model):
    flags = ["--drop-signature=other", "--assume=training=false", "--keep=@y"]
    report = phasor("simplify", old_model, "-o", "out", *flags)
    assert {"noted", "training", "spare", "cond/mul"} <= set(report["removed"])
    wanted = in_session(old_model, FEEDS)["serving_default"]
    assert_same(in_session(phasor.folder / "out", FEEDS), {"serving_default": wanted})


def test_a_kept_tensor_is_served_when_no_output_is_left(phasor, old_model):
    phasor("simplify", old_model, "-o", "out", "--keep=hidden", "--drop-signature=other")
    answers = in_session(phasor.folder / "out", FEEDS)
    assert answers["serving_default"]["hidden"].tolist() == [3.0, 6.0]


def test_a_cut_becomes_an_input_unless_another_signature_needs_it(phasor, old_model):
    kind, message = phasor.refusal("simplify", old_model, "-o", "out", "--cut=hidden")
    assert kind == "in-use"
    assert "signature 'other'" in message
    phasor("simplify", old_model, "-o", "out", "--cut=hidden", "--drop-signature=other")
    assert in_session(phasor.folder / "out", FEEDS)["serving_default"]["y"].tolist() == [37.0, 43.0]
