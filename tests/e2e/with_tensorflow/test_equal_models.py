"""Models that are written differently and compute the same, and some that only seem to."""

import pytest
import tensorflow as tf

v1 = tf.compat.v1
WORD = tf.TensorSpec([], tf.string, name="word")
NUMBER = tf.TensorSpec([], tf.float32, name="x")


def changed_outputs(diff):
    return [output["target"] for output in diff["changed_outputs"]]


def save(model, folder, function, *specs):
    model.serve = tf.function(function, input_signature=specs, autograph=False)
    tf.saved_model.save(model, str(folder), model.serve)
    return folder


def table(value):
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [value]), -1.0)


def save_v1(folder, build):
    with v1.Session(graph=tf.Graph()) as session:
        word = v1.placeholder(tf.string, [], "word")
        signature = v1.saved_model.predict_signature_def({"word": word}, build(word))
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {"serving_default": signature},
            main_op=v1.tables_initializer(),
            assets_collection=v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
        )
        builder.save()
    return folder


def test_an_output_that_was_kept_is_called_kept(phasor, tmp_path):
    def build(name, scale):
        model = tf.Module()
        model.table, model.scale = table(3.0), tf.Variable(scale, name="scale")
        look = tf.function(lambda word: tf.identity(model.table.lookup(word)) * model.scale)
        heads = lambda word, x: {"y": tf.identity(look(word)) + 1, "z": x * model.scale}  # noqa: E731
        return save(model, tmp_path / name, heads, WORD, NUMBER)

    model = build("model", 2.0)
    phasor("simplify", model, "--keep", "@y", "-o", "kept")
    assert phasor("diff", model, "./kept")["kept_outputs"] == ["@y"]
    assert phasor("diff", "./kept", model)["kept_outputs"] == ["@y"]
    retrained = phasor("diff", build("retrained", 5.0), "./kept")["changed_outputs"]
    assert [(output["target"], output["causes"]) for output in retrained] == [("@y", ["scale"])]
    phasor("simplify", model, "--serving", "-o", "smaller")
    assert phasor("diff", model, "./smaller", "--exit-code")["changed_outputs"] == []


def test_a_dropped_write_changes_no_reader_of_another_variable(phasor, tmp_path):
    model = tf.Module()
    model.a, model.b = tf.Variable(1.0, name="a"), tf.Variable(2.0, name="b")

    def totals(x):
        return {"a": model.a.assign_add(x) + 1, "b": model.b.assign_add(x) + 1}

    model.serve = tf.function(totals, input_signature=[NUMBER])
    tf.saved_model.save(model, str(tmp_path / "model"), {"one": model.serve, "two": model.serve})
    phasor("simplify", "./model", "--keep", "@a", "-o", "kept")
    assert phasor("diff", "./model", "./kept")["kept_outputs"] == ["@a"]


@pytest.mark.parametrize("version", [1, 2])
def test_a_model_that_wraps_a_loaded_one_equals_its_rebuild(phasor, tmp_path, version):
    def wrap(name, first, second):
        inner = tmp_path / f"inside_{name}"
        if version == 1:
            save_v1(inner, lambda w: {"p": table(first).lookup(w), "q": table(second).lookup(w)})
        else:
            model = tf.Module()
            p, q = model.tables = [table(first), table(second)]
            save(model, inner, lambda word: {"p": p.lookup(word), "q": q.lookup(word)}, WORD)
        outer = tf.Module()
        outer.inner = tf.saved_model.load(str(inner))
        serve = outer.inner.signatures["serving_default"]
        return save(outer, tmp_path / name, lambda word: serve(word=word), WORD)

    model = wrap("model", 1.0, 2.0)
    assert "no difference" in phasor.run("diff", model, wrap("again", 1.0, 2.0)).stdout
    assert "@q" in changed_outputs(phasor("diff", model, wrap("other", 1.0, 3.0)))
    assert changed_outputs(phasor("diff", model, wrap("swapped", 2.0, 1.0))) == ["@p", "@q"]


def test_the_folder_that_an_asset_came_from_counts_only_if_requests_read_it(phasor, tmp_path):
    def build(name, words, reads_file=False):
        path = tmp_path / f"source_{name}" / "words.txt"
        path.parent.mkdir()
        path.write_text(words)

        def outputs(word):
            lines = tf.lookup.TextFileInitializer(str(path), tf.string, -2, tf.int64, -1)
            found = {"id": tf.lookup.StaticHashTable(lines, -1).lookup(word)}
            (asset,) = v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS)
            return found | ({"text": tf.io.read_file(asset)} if reads_file else {})

        return save_v1(tmp_path / name, outputs)

    model = build("model", "a\nb\n")
    assert "no difference" in phasor.run("diff", model, build("again", "a\nb\n")).stdout
    assert changed_outputs(phasor("diff", model, build("other", "b\na\n"))) == ["@id"]
    readers = [build(name, "a\nb\n", reads_file=True) for name in ("first", "second")]
    assert "@text" in changed_outputs(phasor("diff", *readers))


def test_the_function_that_tensorflow_swaps_in_counts(phasor, tmp_path):
    def build(name, factor):
        def implementation(device, function):
            labels = {"api_implements": name, "api_preferred_device": device}
            return tf.function(function, experimental_attributes=labels, autograph=False)

        named = implementation("GPU", lambda x: x * 2)
        chosen = implementation("CPU", lambda x: x * factor)

        def serve(x):
            chosen.get_concrete_function(x).add_to_graph()
            return {"y": named(x), "z": -x}

        return save(tf.Module(), tmp_path / name, serve, NUMBER)

    models = [build("a", 3.0), build("b", 4.0)]
    with v1.Session(graph=tf.Graph()) as session:
        signature = v1.saved_model.load(session, ["serve"], str(models[0])).signature_def
        serving = signature["serving_default"]
        assert session.run(serving.outputs["y"].name, {serving.inputs["x"].name: 1.0}) == 3.0
    assert len({phasor("fingerprint", model, "@y")["fingerprints"]["@y"] for model in models}) == 2
    assert changed_outputs(phasor("diff", *models, "--exit-code", status=1)) == ["@y"]
    assert "no difference" in phasor.run("diff", models[0], build("again", 3.0)).stdout


def test_a_model_that_exposes_nothing_has_no_outputs(phasor, tmp_path):
    for name, value in ("a", 1.0), ("b", 2.0):
        model = tf.Module()
        model.weight = tf.Variable(value, name="weight")
        tf.saved_model.save(model, str(tmp_path / name))
    status = phasor("status", "./a")
    assert (status["inputs"], status["outputs"], status["served_weight_bytes"]) == (0, 0, 0)
    assert phasor("diff", "./a", "./b")["changed_weights"] == ["weight"]
    phasor("simplify", "./b", "-o", "out")
    assert tf.saved_model.load(str(tmp_path / "out")).weight.numpy() == 2.0
