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
