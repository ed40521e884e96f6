"""phasor.tft.load: what goes stale when a preprocessing function is traced again."""

import functools
import json
import sys

import numpy as np
import pipelines
import pytest
import tensorflow as tf
import tensorflow_transform as tft
from pipelines import SPEC, mixed

import phasor
from phasor.tft.__main__ import main

both_modes = pytest.mark.parametrize("v1", [False, True], ids=["tf2", "v1"])


def stale_scopes(function, v1=False):
    """Loads it, runs every phase, and returns the name scopes of what the load made stale."""
    graph = phasor.tft.load("g", function, SPEC, force_tf_compat_v1=v1)
    while graph.advance():
        pass
    assert graph.status()["pending"] == 0
    return {tensor.split("/")[0] for tensor in graph.loaded["stale"]}


def mean_of(compute):
    return lambda inputs: {"y": inputs["x"] - tft.mean(compute(inputs), name="mean")}


@both_modes
def test_staleness(v1):
    stale_scopes(mixed(), v1)
    graph = phasor.graph("g")
    assert len(graph.plan()) == 2
    assert graph.unused_inputs() == ["unread"]
    assert stale_scopes(mixed(), v1) == set()
    assert stale_scopes(mixed(top_k=6), v1) == {"vocabulary", "ids"}
    assert stale_scopes(mixed(top_k=6, scores=[("a", 1.0), ("b", 3.0)]), v1) == {"scores"}
    assert phasor.tft.load("g", mixed(), SPEC, force_tf_compat_v1=v1).loaded["pending"] == 0


def test_a_tables_order_does_not_count():
    scores = [(str(i), float(i)) for i in range(200)]

    def lookup(pairs):
        return mean_of(lambda inputs: pipelines.table_of(dict(pairs)).lookup(inputs["word"]))

    stale_scopes(lookup(scores))
    assert stale_scopes(lookup(scores[::-1])) == set()


def test_parameters_that_are_code_or_tensors():
    stale_scopes(mixed(key_fn=lambda tag: tag[:1], reserved=["<pad>"]))
    assert stale_scopes(mixed(key_fn=lambda word: word[:1], reserved=["<pad>"])) == set()
    assert stale_scopes(mixed(key_fn=lambda tag: tag[:2], reserved=["<pad>"])) == {"coverage"}
    assert "ids" in stale_scopes(mixed(key_fn=lambda tag: tag[:2], reserved=["<unk>"]))


def test_each_result_of_each_analyzer_is_told_apart():
    def preprocess(inputs):
        x, word = inputs["x"], inputs["word"]
        tft.sum(x), tft.max(x), tft.var(x), tft.quantiles(x, 3, 0.1), tft.quantiles(x, 3, 0.2)
        tft.pca(tf.stack([x, x], 1), 1, tf.float32), tft.count_per_key(word), tft.tukey_h_params(x)
        tft.experimental.approximate_vocabulary(word, 3)
        return {"y": tft.scale_to_z_score_per_key(x, word)}

    first, second = (phasor.tft.trace(preprocess, SPEC).signature for _ in range(2))
    analyzers = [entry["analyzer"] for entry in first["replacements"]]
    assert len(set(analyzers)) == len(analyzers)
    assert first["replacements"] == second["replacements"]
    assert "Quantiles(num_quantiles=3, epsilon=0.1)[0]" in {a.split(" #")[0] for a in analyzers}


def test_captured_variables_and_constants():
    weight = tf.Variable(2.0)

    def scaled(constant):
        constant = tf.constant(constant, tf.float32)
        return mean_of(lambda inputs: inputs["x"] * weight + tf.reduce_sum(constant))

    stale_scopes(scaled(np.zeros(500)))
    assert stale_scopes(scaled(np.zeros(500))) == set()
    assert stale_scopes(scaled(np.ones(500))) == {"mean"}
    weight.assign(3.0)
    assert stale_scopes(scaled(np.ones(500))) == {"mean"}


@both_modes
@pytest.mark.parametrize("how", ["table", "read", "read in a function"])
def test_files_that_the_graph_reads(v1, how, tmp_path):
    path = tmp_path / "words.txt"

    def compute(inputs):
        if how == "table":
            lines = tf.lookup.TextFileInitializer(str(path), tf.string, -2, tf.int64, -1)
            return tf.lookup.StaticHashTable(lines, -1).lookup(inputs["word"])
        read = tf.io.read_file if how == "read" else tf.function(lambda p: tf.io.read_file(p))
        return tf.strings.length(inputs["word"] + read(str(path)))

    path.write_text("a\nb\n")
    stale_scopes(mean_of(compute), v1)
    assert stale_scopes(mean_of(compute), v1) == set()
    path.write_text("b\na\n")
    assert stale_scopes(mean_of(compute), v1) == {"mean"}


@both_modes
def test_a_saved_model_with_a_table(v1, tmp_path):
    def save(score):
        model = tf.Module()
        model.table = pipelines.table_of({"a": score})
        words = [tf.TensorSpec([None], tf.string)]
        model.score = tf.function(lambda word: model.table.lookup(word), input_signature=words)
        tf.saved_model.save(model, str(tmp_path / "model"))

    def compute(inputs):
        load = functools.partial(tf.saved_model.load, str(tmp_path / "model"))
        model = load() if v1 else tft.make_and_track_object(load)
        return model.score(inputs["word"])

    save(1.0)
    stale_scopes(mean_of(compute), v1)
    assert stale_scopes(mean_of(compute), v1) == set()
    save(2.0)
    assert stale_scopes(mean_of(compute), v1) == {"mean"}


def test_what_cannot_be_read_is_never_reused():
    function = mean_of(lambda i: tf.reshape(tf.numpy_function(np.exp, [i["x"]], tf.float32), [-1]))
    with pytest.warns(UserWarning, match="cannot read"):
        stale_scopes(function)
        assert stale_scopes(function) == {"mean"}


def test_from_a_shell(root, tmp_path, monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["phasor.tft", "--json", *map(str, words)])
        return main(), json.loads(capsys.readouterr().out)

    census = root / "examples" / "census"
    monkeypatch.setattr(sys, "path", list(sys.path))
    function = f"{census}/preprocessing.py:preprocess"
    assert run(function, "--v1", "-o", tmp_path / "bundle")[0] == 0
    assert phasor.graphs() == []
    # The committed example is still what its function traces to.
    difference = phasor.diff(census, tmp_path / "bundle")
    assert (difference["changed_outputs"], difference["changed_analyzers"]) == ([], [])
    status, answer = run(function, "--name", "census")
    assert (status, answer["pending"]) == (0, 14)
    status, answer = run("pipelines:mixed")
    assert (status, answer["error"]) == (2, "usage")
