"""phasor.tft.load: what goes stale when a preprocessing function is traced again."""

import functools
import gc
import hashlib
import json
import sys

import numpy as np
import pipelines
import pytest
import tensorflow as tf
import tensorflow_transform as tft
from pipelines import SPEC, mixed
from tensorflow_metadata.proto.v0 import schema_pb2

import phasor
from phasor.tft import _captures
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


def test_each_result_of_each_analyzer_is_told_apart_and_keeps_its_stored_key():
    signature = phasor.tft.trace(pipelines.every_analyzer, SPEC).signature
    jobs = [(entry["analyzer"], *entry["needs"]) for entry in signature["replacements"]]
    assert len(set(jobs)) == len(jobs)
    analyzers = [analyzer for analyzer, *_ in jobs]
    assert "Quantiles(num_quantiles=3, epsilon=0.1)[0]" in {a.split(" #")[0] for a in analyzers}
    # As release 0.1.2 spells them. Users' results are stored under these texts.
    assert hashlib.sha256("\n".join(analyzers).encode()).hexdigest()[:16] == "ce1f258779933e4a"


def output_fingerprint(spec, v1):
    traced = phasor.tft.trace(dict, spec, force_tf_compat_v1=v1)
    assert "digests" not in traced.signature  # An input's digest is the user's to declare.
    graph = phasor.Client().temporary(traced.graph, signature=traced.signature)
    return graph.ask("fingerprint", targets=["@x"])["fingerprints"]["@x"]


@both_modes
def test_how_a_feature_is_parsed_counts(v1):
    dense, sparse, ragged = tf.io.FixedLenFeature, tf.io.SparseFeature, tf.io.RaggedFeature
    real = tf.float32
    features = [
        *(dense([], real), dense([], real, 0.0), dense([], real, -1.0), dense([], tf.int64)),
        *(dense([2], real), dense([2], real, [1, 2]), dense([2], real, [2, 1])),
        *(dense([], tf.string, ""), dense([], tf.string, "?"), tf.io.VarLenFeature(real)),
        *(sparse(["i"], "v", real, [4]), sparse(["j"], "v", real, [4])),
        *(sparse(["i"], "w", real, [4]), sparse(["i"], "v", real, [5])),
        *(sparse(["i"], "v", real, [4], already_sorted=True), tf.SparseTensorSpec([None, 4])),
        *(ragged(real), ragged(real, "v"), ragged(real, "v", [ragged.RowLengths("n")])),
        *(ragged(real, "v", [ragged.RowLengths("m")]), ragged(real, "v", [ragged.RowSplits("n")])),
    ]
    found = [output_fingerprint({"x": feature}, v1) for feature in features]
    assert len(set(found)) == len(found)
    assert output_fingerprint({"x": dense([], real, np.int32(0))}, v1) == found[1]

    def schema(column):
        made = schema_pb2.Schema()
        for name in "ab":
            made.feature.add(name=name, type=schema_pb2.FLOAT)
        group = made.tensor_representation_group[""]
        group.tensor_representation["x"].varlen_sparse_tensor.column_name = column
        return made

    assert output_fingerprint(schema("a"), v1) != output_fingerprint(schema("b"), v1)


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
@pytest.mark.parametrize("how", ["table", "read", "read in a function", "dataset"])
def test_files_that_the_graph_reads(v1, how, tmp_path):
    path = tmp_path / "words.txt"

    def compute(inputs):
        if how == "table":
            lines = tf.lookup.TextFileInitializer(str(path), tf.string, -2, tf.int64, -1)
            return tf.lookup.StaticHashTable(lines, -1).lookup(inputs["word"])
        if how == "dataset":
            first = tf.data.TextLineDataset(str(path)).take(1).get_single_element()
            return tf.strings.length(inputs["word"] + first)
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


def test_a_tracked_model_with_a_variable_a_table_and_an_asset(tmp_path, monkeypatch):
    def save(weight=1.0, score=1.0, text="a"):
        (tmp_path / "asset.txt").write_text(text)
        model = tf.Module()
        model.weight, model.table = tf.Variable(weight), pipelines.table_of({"a": score})
        model.asset = tf.saved_model.Asset(str(tmp_path / "asset.txt"))
        model.score = tf.function(
            lambda word: model.weight * model.table.lookup(word + tf.io.read_file(model.asset)),
            input_signature=[tf.TensorSpec([None], tf.string)],
        )
        tf.saved_model.save(model, str(tmp_path / "model"))

    def compute(inputs):
        load = functools.partial(tf.saved_model.load, str(tmp_path / "model"))
        return tft.make_and_track_object(load, name="model").score(inputs["word"])

    save()
    stale_scopes(mean_of(compute))
    with monkeypatch.context() as patch:
        read = _captures.digests
        patch.setattr(_captures, "digests", lambda *given: (gc.collect(), read(*given))[1])
        assert stale_scopes(mean_of(compute)) == set()
    for change in [{"weight": 2.0}, {"score": 2.0}, {"text": "b"}]:
        save(**change)
        assert stale_scopes(mean_of(compute)) == {"mean"}


@both_modes
def test_python_that_the_graph_calls(v1):
    def calling(function):
        call = tf.function(lambda x: tf.py_function(function, [x], tf.float32))
        return mean_of(
            lambda i: tf.reshape(
                call(tft.apply_pyfunc(np.abs, tf.float32, True, None, i["x"])), [-1]
            )
        )

    stale_scopes(calling(lambda x: x + 1), v1)
    assert stale_scopes(calling(lambda x: x + 1), v1) == set()
    assert stale_scopes(calling(lambda x: x + 2), v1) == {"mean"}


def read_beside(folder):
    return tf.io.read_file(folder + "/words.txt")


UNREADABLE = {
    "uses numpy.random": lambda i: tf.numpy_function(np.random.permutation, [i["x"]], tf.float32),
    "uses the op Timestamp": lambda i: tf.timestamp(),
    "uses the op RestoreV2": lambda i: tf.raw_ops.RestoreV2(
        prefix="model", tensor_names=["w"], shape_and_slices=[""], dtypes=[tf.float32]
    ),
    "comes from the data": lambda i: tf.strings.length(tf.io.read_file(i["word"][0])),
    "whose name is computed": lambda i: tf.strings.length(
        tf.function(read_beside)(tf.constant("folder"))
    ),
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_what_cannot_be_read_is_never_reused(cause):
    function = mean_of(lambda inputs: tf.reshape(tf.cast(UNREADABLE[cause](inputs), "float"), [-1]))
    with pytest.warns(UserWarning, match=f"cannot read .*{cause}"):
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
