"""Models whose numbers depend on something that no edge, or no file name, leads to."""

import shutil

import pytest
import tensorflow as tf

v1 = tf.compat.v1


def variable():
    return tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[], shared_name="gain")


def table():
    return tf.raw_ops.HashTableV2(key_dtype=tf.string, value_dtype=tf.float32, shared_name="gains")


READERS = {
    "variable": lambda x: x * tf.raw_ops.ReadVariableOp(resource=variable(), dtype=tf.float32),
    "table": lambda x: (
        x * tf.raw_ops.LookupTableFindV2(table_handle=table(), keys="g", default_value=0.0)
    ),
}


def save(folder, gain, read=READERS["variable"]):
    """The reader opens its resource again, by name. The other output opens nothing."""
    with v1.Session(graph=tf.Graph()) as session:
        v1.get_variable("gain", [], use_resource=True).load(gain, session)
        fill = tf.raw_ops.LookupTableImportV2(table_handle=table(), keys=["g"], values=[gain])
        x = v1.placeholder(tf.float32, [], "x")
        signature = v1.saved_model.predict_signature_def({"x": x}, {"y": read(x), "other": -x})
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(
            session, ["serve"], {"serving_default": signature}, main_op=tf.group(fill)
        )
        builder.save()
    return folder


def served(folder):
    with v1.Session(graph=tf.Graph()) as session:
        signature = v1.saved_model.load(session, ["serve"], str(folder)).signature_def
        return session.run(signature["serving_default"].outputs["y"].name, {"x:0": 1.0})


@pytest.mark.parametrize("in_function", [False, True])
@pytest.mark.parametrize("resource", READERS)
def test_a_resource_that_is_opened_by_name(phasor, tmp_path, resource, in_function):
    read = tf.function(READERS[resource], autograph=False) if in_function else READERS[resource]
    a, b = save(tmp_path / "a", 2.0, read), save(tmp_path / "b", 3.0, read)
    assert (served(a), served(b)) == (2.0, 3.0)
    diff = phasor("diff", a, b)
    assert [entry["target"] for entry in diff["changed_outputs"]] == ["@y"]
    assert diff["kept_outputs"] == ["@other"]


def test_a_declared_digest_hides_no_retraining(phasor, tmp_path):
    a, b = save(tmp_path / "a", 2.0), save(tmp_path / "b", 3.0)
    phasor("load", "g", a)
    phasor.edit("g", {"declare": {"digests": {"gain:0": "first run"}}})

    def after_loading(model):
        phasor("load", "g", model)
        return phasor("fingerprint", "g", "@y")

    first, again, retrained, undone = map(after_loading, [a, a, b, a])
    assert first == again
    assert first["fingerprints"] == undone["fingerprints"] != retrained["fingerprints"]


def test_a_link_to_the_graph_file_stands_for_the_model(phasor, tmp_path):
    for name, gain in ("a", 2.0), ("b", 3.0):
        (tmp_path / f"{name}.pb").symlink_to(save(tmp_path / name, gain) / "saved_model.pb")
    assert phasor("diff", "a.pb", "b.pb")["kept_outputs"] == ["@other"]
    phasor("simplify", "a.pb", "-o", "out")
    assert served(tmp_path / "out") == 2.0


def test_weights_that_are_not_there_are_not_called_the_same(phasor, tmp_path):
    shutil.copy(save(tmp_path / "a", 2.0) / "saved_model.pb", tmp_path / "alone.pb")
    assert "no difference" in phasor.run("diff", "./a", "./a", "--exit-code").stdout
    said = phasor.run("diff", "alone.pb", "alone.pb", "--exit-code", status=1).stdout
    assert "no difference" not in said
    assert "the weights may differ" in said


NUMBER = tf.TensorSpec([], tf.float32)


def traced(function):
    return tf.function(function, input_signature=[NUMBER], autograph=False)


def test_a_write_by_another_signature_changes_an_output(phasor, tmp_path):
    def after_an_update(name, rate):
        model = tf.Module()
        model.total, model.bias = tf.Variable(1.0, name="total"), tf.Variable(5.0, name="bias")
        serve = traced(lambda x: {"scaled": x * model.total, "shifted": x + model.bias})
        update = traced(lambda x: {"total": model.total.assign_add(x * rate)})
        tf.saved_model.save(model, str(tmp_path / name), {"serving_default": serve, "add": update})
        update(1.0)
        return {key: float(value) for key, value in serve(1.0).items()}

    assert after_an_update("a", 2.0) == {"scaled": 3.0, "shifted": 6.0}
    assert after_an_update("b", 3.0) == {"scaled": 4.0, "shifted": 6.0}
    diff = phasor("diff", "./a", "./b")
    assert diff["kept_outputs"] == ["@shifted"]
    assert diff["signatures"]["serving_default"]["kept_outputs"] == ["@shifted"]


def named_results(keys):
    return lambda x: dict(zip(keys, [x * 2, x * 3], strict=True))


def test_a_function_whose_results_have_other_keys_is_changed(phasor, tmp_path):
    for name, keys in ("a", "pq"), ("again", "pq"), ("b", "qr"):
        model = tf.Module()
        model.f = traced(named_results(keys))
        model.g = traced(lambda x: -x)
        tf.saved_model.save(model, str(tmp_path / name))
    assert phasor("diff", "./a", "./again", "--exit-code")["kept_outputs"] == ["@f", "@g"]
    assert phasor("diff", "./a", "./b", "--exit-code", status=1)["kept_outputs"] == ["@g"]


def test_a_dense_table_is_frozen_or_dropped(phasor, tmp_path):
    model = tf.Module()
    model.table = tf.lookup.experimental.DenseHashTable(
        tf.int64, tf.float32, 0.0, empty_key=-1, deleted_key=-2, initial_num_buckets=16
    )
    model.table.insert(tf.constant([3], tf.int64), [7.0])
    serve = traced(lambda x: {"found": model.table.lookup(tf.cast([x], tf.int64)), "other": -x})
    tf.saved_model.save(model, str(tmp_path / "in"), serve)

    report = phasor("simplify", "./in", "--freeze", "-o", "frozen.pb")
    with v1.Session(graph=tf.Graph()) as session:
        frozen = v1.GraphDef.FromString((tmp_path / "frozen.pb").read_bytes())
        tf.import_graph_def(frozen, name="")
        session.run(report["initializers"])
        assert session.run("found:0", {"x:0": 3.0}) == [7.0]
    phasor("simplify", "./in", "--keep", "@other", "-o", "small")
    assert phasor("weights", "./small")["weights"] == []
