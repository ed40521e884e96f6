"""What Phasor says of the inside of a model, checked against the real TensorFlow."""

import collections
import json

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

NUMBER = tf.TensorSpec([], tf.float32)
WORD = tf.TensorSpec([], tf.string)


class Shop(tf.Module):
    """Lookups, a branch, a loop, an assertion and a write, each behind one output."""

    def __init__(self, words=("a", "b"), step=2.0):
        values = tf.constant([1.0, 2.0])
        self.table = tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(list(words), values), 0.0
        )
        self.scale = tf.Variable(3.0, name="scale")
        self.total = tf.Variable(0.0, name="total")
        self.step = step

    @tf.function
    def scaled(self, x):
        with tf.name_scope("scaling"):
            return tf.nn.softplus(x * self.scale)

    @tf.function(input_signature=[WORD, NUMBER, NUMBER, NUMBER, NUMBER])
    def serve(self, word, x, turns, added, checked):
        tf.debugging.assert_non_negative(checked)
        self.total.assign_add(added)
        grown = x
        while turns > 0:
            grown, turns = grown * self.step, turns - 1
        return {
            "id": self.table.lookup(word),
            "scaled": self.scaled(x),
            "grown": grown,
            "total": tf.cond(x > 1, lambda: self.total + 1, lambda: self.total - 1),
        }


def save(folder, **options):
    model = Shop(**options)
    tf.saved_model.save(model, str(folder), model.serve)
    return folder


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return save(tmp_path_factory.mktemp("shop"))


def changed_outputs(diff):
    return [output["target"] for output in diff["changed_outputs"]]


def test_precise_inputs_are_those_whose_change_shows(phasor, shop):
    def run(feed):
        serve = (model := tf.saved_model.load(str(shop))).signatures["serving_default"]
        answer = serve(**{name: tf.constant(value) for name, value in feed.items()})
        del model
        return {f"@{name}": float(value) for name, value in answer.items()}

    feed = {"word": "a", "x": 0.5, "turns": 1.0, "added": 1.0, "checked": 1.0}
    other = {"word": "b", "x": 2.0, "turns": 2.0, "added": 2.0, "checked": 2.0}
    first = run(feed)
    moved = {name: run(feed | {name: other[name]}) for name in sorted(feed)}
    wanted = {out: [name for name in moved if moved[name][out] != first[out]] for out in first}
    assert phasor("inputs", shop, "--outputs", "--precise")["inputs"] == wanted
    assert phasor("inputs", shop, "--unused", "--precise")["unused"] == ["checked"]
    assert phasor("inputs", shop, "scaling", "--precise")["inputs"] == {"scaling": ["x"]}


def test_served_ops_are_those_that_tensorflow_inlines(phasor):
    model = tf.Module()
    model.weights = tf.Variable(np.eye(2, dtype="float32"))
    model.layer = tf.function(lambda x: tf.nn.relu(x @ model.weights))
    model.train = tf.function(lambda: model.weights.assign_sub(model.weights), input_signature=[])
    model.serve = tf.function(
        lambda x: {"y": tf.exp(model.layer(model.layer(x)))},
        input_signature=[tf.TensorSpec([None, 2], name="x")],
    )
    tf.saved_model.save(model, str(phasor.folder / "model"), model.serve)
    frozen = convert_variables_to_constants_v2(model.serve.get_concrete_function())

    def computing(ops):
        plumbing = {"Identity", "NoOp", "Const", "ReadVariableOp", "VarHandleOp"}
        return {op: count for op, count in ops.items() if op not in plumbing}

    inlined = collections.Counter(op.type for op in frozen.graph.get_operations())
    assert computing(phasor("status", "./model")["served_ops"]) == computing(inlined)


def test_a_diff_blames_only_what_changed(phasor, shop):
    assert "no difference" in phasor.run("diff", shop, save(phasor.folder / "again")).stdout

    diff = phasor("diff", shop, save(phasor.folder / "words", words=("a", "c")))
    assert changed_outputs(diff) == ["@id"]
    assert (diff["changes"][0]["before"], diff["changes"][0]["after"]) == (
        'string[2]{"a", "b"}',
        'string[2]{"a", "c"}',
    )

    diff = phasor("diff", shop, save(phasor.folder / "step", step=4.0), "--exit-code", status=1)
    assert (diff["changed"], changed_outputs(diff)) == (["while/mul/y"], ["@grown"])
    assert diff["signatures"]["serving_default"]["kept_outputs"] == ["@id", "@scaled", "@total"]


def test_a_weight_that_is_not_served_passes_the_gate(phasor):
    model = tf.Module()
    model.used, model.spare = tf.Variable(2.0, name="used"), tf.Variable(1.0, name="spare")
    model.serve = tf.function(lambda x: {"y": x * model.used}, input_signature=[NUMBER])
    model.other = tf.function(lambda x: {"z": x + 1}, input_signature=[NUMBER])
    tf.saved_model.save(model, str(phasor.folder / "a"), model.serve)
    model.spare.assign(5.0)
    tf.saved_model.save(model, str(phasor.folder / "b"), model.serve)
    diff = phasor("diff", "./a", "./b", "--exit-code")
    assert (diff["changed_weights"], diff["changed_outputs"]) == (["spare"], [])
    status = phasor("status", "./a")
    assert (status["weight_bytes"], status["served_weight_bytes"]) == (8, 4)

    both = {"serving_default": model.serve, "other": model.other}
    tf.saved_model.save(model, str(phasor.folder / "c"), both)
    assert (
        "--signature-key other"
        in phasor("inputs", "./c", "@z", status=2)["inputs"]["@z"]["message"]
    )
    assert "--signature-key other" in phasor.refusal("simplify", "./c", "--keep=@z", "-o", "z")[1]
    other = phasor("diff", "./c", "./b", "--exit-code", status=1)["signatures"]["other"]
    assert (other["dropped"], changed_outputs(other)) == (True, ["@z"])


def test_a_model_with_no_signature_serves_its_functions(phasor):
    for folder, words in ("a", ("a", "b")), ("b", ("a", "c")):
        model = tf.Module()
        model.shop = Shop(words)
        model.find = tf.function(model.shop.table.lookup, input_signature=[WORD])
        model.double = tf.function(lambda x: x * 2, input_signature=[tf.TensorSpec([None, 3])])
        tf.saved_model.save(model, str(phasor.folder / folder))
    status = phasor("status", "./a")
    assert status["functions_served"]["double"] == "float[?,3]"
    assert set(status["functions_served"]) == {"double", "find", "shop/scaled", "shop/serve"}
    assert "SaveV2" not in status["served_ops"]
    signatures = phasor("diff", "./a", "./b")["signatures"]
    assert [key for key in signatures if changed_outputs(signatures[key])] == ["find", "shop/serve"]
    assert phasor("inputs", "./a", "@double")["inputs"] == {"@double": ["double/x"]}
    outputs = phasor("fingerprint", "./a", "--outputs")["fingerprints"]
    assert set(outputs) == {f"@{name}" for name in status["functions_served"]}


def test_status_finds_custom_ops_feed_points_and_unknown_shapes(phasor):
    nodes = [
        {"name": "queue", "op": "FIFOQueueV2"},
        {"name": "batch", "op": "QueueDequeueV2", "input": ["queue"]},
        {"name": "y", "op": "Relu", "input": ["batch"], "attr": {"T": {"type": "DT_FLOAT"}}},
    ]
    spare = {"signature": {"name": "spare"}, "nodeDef": [{"name": "n", "op": "Homemade"}]}
    (phasor.folder / "g.json").write_text(
        json.dumps({"node": nodes, "library": {"function": [spare]}})
    )
    status = phasor("status", "./g.json")
    assert (status["feed_points"], status["unknown_ops"]) == (["batch"], ["Homemade"])
    assert status["output_types"] == {"y": "float[unknown]"}
