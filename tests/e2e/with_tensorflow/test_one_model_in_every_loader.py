"""What Phasor writes loads, and is one model in Python, in a session and in C++, or is refused."""

import json
import shutil

import pytest
import tensorflow as tf
from loaders import served
from runtime import control_flow, run, session, v1

FEEDS = {"x": 3.0, "boost": False, "code": 7, "gain_x": 3.0}
NUMBER = tf.TensorSpec([], tf.float32)


@pytest.fixture(scope="module")
def scorer(tmp_path_factory):
    """Its signatures use a variable, a table that is filled from an asset, and neither."""
    folder = tmp_path_factory.mktemp("scorer")
    (folder / "codes.txt").write_text("5\n7\n")
    model = tf.Module()
    model.weight = tf.Variable(4.0, name="weight")
    lines = tf.lookup.TextFileInitializer(str(folder / "codes.txt"), tf.int64, -2, tf.int64, -1)
    model.codes = tf.lookup.StaticHashTable(lines, -1)

    def score(x, boost):
        return {"y": tf.cond(boost, lambda: x * model.weight * 10, lambda: x * model.weight)}

    def traced(function, *specs):
        return tf.function(function, autograph=False).get_concrete_function(*specs)

    model.half = tf.function(lambda x: x / 2, input_signature=[NUMBER], autograph=False)
    signatures = {
        "serving_default": traced(score, NUMBER, tf.TensorSpec([], tf.bool)),
        "find": traced(
            lambda code: {"row": model.codes.lookup(tf.cast(code, tf.int64))},
            tf.TensorSpec([], tf.int32),
        ),
        "gain": traced(lambda x: {"y": x + 1}, NUMBER),
    }
    tf.saved_model.save(model, str(folder / "model"), signatures)
    return folder / "model"


WHOLE = {"serving_default": {"y": 12.0}, "find": {"row": 1}, "gain": {"y": 4.0}}


def drop(*names):
    return [f"--drop-signature={name}" for name in names]


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        (["--assume=@boost=true"], WHOLE | {"serving_default": {"y": 120.0}}),
        (
            ["inline", "branches", "inline", "prune", "--assume=@boost=true", *drop("find")],
            {"serving_default": {"y": 120.0}, "gain": {"y": 4.0}},
        ),
        (drop("find", "init-op", "assets", "gain"), {"serving_default": {"y": 12.0}}),
        (drop("find", "assets", "gain"), {"serving_default": {"y": 12.0}}),
        (drop("serving_default", "saver", "gain"), {"find": {"row": 1}}),
    ],
)
def test_a_reshaped_model(phasor, scorer, flags, wanted):
    report = phasor("simplify", scorer, *flags, "-o", "out")
    assert report["retracted"][0].startswith("the object graph")
    assert served(phasor.folder / "out", FEEDS) == wanted


def test_a_tensor_kept_from_another_signature_brings_its_inputs(phasor, scorer):
    (tensor,) = phasor("signature", scorer, "--signature-key=gain")["signature"]["outputs"]["y"]
    phasor("simplify", scorer, "--keep", tensor, *drop("find", "gain"), "-o", "out")
    answers = served(phasor.folder / "out", FEEDS)
    assert list(answers["serving_default"].values()) == [4.0]


def test_safe_passes_keep_python_attributes(phasor, scorer):
    phasor("simplify", scorer, "inline", "identity", "prune", "-o", "flat")
    phasor("export", "./flat", "-o", phasor.folder / "flat" / "saved_model.pb")
    assert served(phasor.folder / "flat", FEEDS) == WHOLE
    assert tf.saved_model.load(str(phasor.folder / "flat")).half(3.0) == 1.5


@pytest.mark.parametrize(
    ("dropped", "cause"),
    [
        (["saver"], "restores 'weight'"),
        (["init-op"], "cannot drop the init op"),
        (["__saved_model_init_op"], "cannot drop the init op"),
        (["assets"], "cannot drop the assets"),
        (["serving_default", "find", "gain"], "no signature would be left"),
    ],
)
def test_what_a_model_needs_cannot_be_dropped(phasor, scorer, dropped, cause):
    assert cause in phasor.refusal("simplify", scorer, *drop(*dropped), "-o", "out")[1]
    assert not (phasor.folder / "out").exists()


def test_a_model_that_only_python_can_run_is_not_reshaped(phasor):
    model = tf.Module()
    model.table = tf.lookup.experimental.MutableHashTable(
        tf.int64, tf.int64, -1, experimental_is_anonymous=True
    )
    find = tf.function(lambda x: model.table.lookup(x), autograph=False)
    find = find.get_concrete_function(tf.TensorSpec([], tf.int64))
    tf.saved_model.save(model, str(phasor.folder / "in"), {"serving_default": find, "again": find})
    assert "anonymous table" in phasor.refusal("simplify", "./in", *drop("again"), "-o", "out")[1]


def test_an_edited_model_is_exported_as_edited(phasor, scorer):
    out = shutil.copytree(scorer, phasor.folder / "out")
    phasor("load", "g", scorer, "--signature-key=gain")
    (tensor,) = phasor("signature", "g")["signature"]["outputs"]["y"]
    negate = {"name": "minus", "op": "Neg", "input": ["gain_x"], "attr": {"T": {"type": 1}}}
    connect = {"from": "minus", "to": tensor.removesuffix(":0"), "slot": 0}
    phasor.edit("g", [{"put": negate}, {"connect": connect}])

    (phasor.folder / "empty").mkdir()
    assert "without its variables" in phasor.refusal("export", "g", "-o", "empty/saved_model.pb")[1]
    assert list((phasor.folder / "empty").iterdir()) == []
    phasor("export", "g", "-o", out / "saved_model.pb")
    assert not (out / "fingerprint.pb").exists()
    assert served(out, FEEDS) == WHOLE | {"gain": {"y": -2.0}}


def test_an_export_from_a_path_takes_variables_and_assets_along(phasor, scorer):
    out = phasor.folder / "out"
    out.mkdir()
    answer = phasor("export", scorer, "-o", out / "saved_model.pb")
    assert answer["left_behind"] == [str(scorer / "fingerprint.pb")]
    assert served(out, FEEDS) == WHOLE
    (out / "assets" / "codes.txt").write_text("7\n5\n")
    assert "another model" in phasor.refusal("export", scorer, "-o", out / "saved_model.pb")[1]


def write(graph, path):
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return path


@pytest.mark.parametrize("command", ["export", "simplify"])
def test_a_graph_def_becomes_a_model_that_serves(phasor, command):
    with tf.Graph().as_default() as graph, control_flow(1):
        code, x = v1.placeholder(tf.int32, [], "code"), v1.placeholder(tf.float32, [], "x")
        pairs = tf.lookup.KeyValueTensorInitializer([5, 7], [0.5, 0.25])
        share = v1.lookup.StaticHashTable(pairs, 0.0).lookup(code)
        tf.multiply(tf.cond(x > 0, lambda: x, lambda: -x), share, name="y")
    (phasor.folder / "out").mkdir()
    phasor(command, write(graph, phasor.folder / "in.pb"), "-o", "out/saved_model.pb")
    assert served(phasor.folder / "out", FEEDS)["serving_default"]["y"] == 0.75


def test_variables_are_exported_only_with_their_checkpoint(phasor):
    with tf.Graph().as_default() as graph, session(graph) as running:
        weight = v1.Variable(0.0, use_resource=False)
        tf.multiply(v1.placeholder(tf.float32, [], "x"), weight, name="y")
        v1.assign_add(weight, 1.0, name="step")
        weight.load(6.0, running)
        v1.train.Saver().save(running, str(phasor.folder / "run" / "model"))
    (phasor.folder / "out").mkdir()
    bare = write(graph, phasor.folder / "bare.pb")
    assert "no value" in phasor.refusal("export", bare, "-o", "out/saved_model.pb")[1]
    phasor("export", "run/model.meta", "-o", "out/saved_model.pb")
    assert served(phasor.folder / "out", FEEDS) == {"serving_default": {"y": 18.0}}
    assert phasor("simplify", "run/model.meta", "-o", "small.meta")["left_behind"] == [
        "run/model.data-00000-of-00001",
        "run/model.index",
    ]


def test_initializers_are_known_by_what_they_do(phasor):
    raw = tf.raw_ops
    with tf.Graph().as_default() as graph:
        old = raw.VariableV2(shape=[], dtype=tf.float32)
        raw.Assign(ref=old, value=2.0, name="first")
        raw.Assign(ref=old, value=old + 1, name="update")
        new, fed, called = (
            raw.VarHandleOp(dtype=tf.float32, shape=[], shared_name=name) for name in "abc"
        )
        raw.AssignVariableOp(resource=new, value=old * 10, name="second")
        raw.AssignVariableOp(resource=fed, value=v1.placeholder(tf.float32, [], "f"), name="third")

        @tf.function(autograph=False)
        def fill():
            raw.AssignVariableOp(resource=called, value=300.0)

        fill()
        call = graph.get_operations()[-1].name
        table = raw.MutableHashTableV2(key_dtype=tf.int32, value_dtype=tf.float32)
        raw.LookupTableInsertV2(table_handle=table, keys=[1], values=[4000.0], name="fourth")
        parts = [raw.ReadVariableOp(resource=each, dtype=tf.float32) for each in (new, fed, called)]
        found = raw.LookupTableFindV2(table_handle=table, keys=1, default_value=0.0)
        tf.add_n([*parts, found], name="y")
    report = phasor("simplify", write(graph, phasor.folder / "in.pb"), "--keep=y", "-o", "out.pb")
    assert "update" in report["removed"]
    result = v1.GraphDef.FromString((phasor.folder / "out.pb").read_bytes())
    steps = [("first", {}), (["second", "third", "fourth", call], {"f:0": 0.5}), ("y:0", {})]
    assert run(result, steps)[-1] == 4320.5


def test_named_identities_can_still_be_fed_and_fetched(phasor):
    with tf.Graph().as_default() as graph, control_flow(1):
        x = tf.identity(tf.identity(v1.placeholder(tf.float32, []), name="image"))
        flip = tf.identity(tf.constant(False), name="flip")
        scores = tf.identity(
            tf.identity(tf.cond(flip, lambda: -x, lambda: x * 2)), name="head/scores"
        )
        tf.square(scores)
    report = phasor("simplify", write(graph, phasor.folder / "in.pb"), "-o", "out.pb")
    assert "Identity_1" in report["removed"]
    result = v1.GraphDef.FromString((phasor.folder / "out.pb").read_bytes())
    steps = [
        ("head/scores:0", {"image:0": 3.0}),
        ("head/scores:0", {"image:0": 3.0, "flip:0": True}),
    ]
    assert run(result, steps) == [6.0, -3.0]


def test_an_exported_trainer_serves_without_training(phasor):
    with tf.Graph().as_default() as graph, session(graph) as running:
        weight = v1.Variable(2.0, name="weight")
        local = v1.Variable(5.0, name="local", collections=[v1.GraphKeys.LOCAL_VARIABLES])
        product = v1.placeholder(tf.float32, [], "x") * weight
        tf.raw_ops.Mul(x=product, y=local.value(), name="y")
        v1.train.AdamOptimizer(0.1).minimize(product, var_list=[weight])
        running.run(v1.global_variables_initializer())
        v1.train.Saver().save(running, str(phasor.folder / "run" / "model"))
    (phasor.folder / "out").mkdir()
    phasor("export", "run/model.meta", "-o", "out/saved_model.pb")
    model = tf.saved_model.load(str(phasor.folder / "out"))
    serve = model.signatures["serving_default"]
    assert [float(serve(x=tf.constant(3.0))["y"]) for _ in range(3)] == [30.0] * 3


def test_a_named_graph_is_exported_only_beside_its_own_weights(phasor, scorer):
    phasor("load", "g", scorer)
    own = shutil.copytree(scorer, phasor.folder / "own")
    phasor("export", "g", "-o", "own/saved_model.pb")
    assert served(own, FEEDS) == WHOLE

    other = tf.Module()
    other.weight = tf.Variable(9.0, name="weight")
    tf.saved_model.save(other, str(phasor.folder / "other"))
    assert "another model" in phasor.refusal("export", "g", "-o", "other/saved_model.pb")[1]


def test_loaders_agree_after_an_inlined_function_is_edited(phasor, scorer):
    phasor("load", "g", scorer)
    phasor("rewrite", "g", "inline")
    library = phasor("export", "g", "--format=json")["library"]["function"]
    edited = [json.dumps(each).replace('"AddV2"', '"Sub"') for each in library]
    phasor.edit("g", [{"put_function": json.loads(each)} for each in edited])
    own = shutil.copytree(scorer, phasor.folder / "own")
    phasor("export", "g", "-o", "own/saved_model.pb")
    assert served(own, FEEDS) == WHOLE


def test_an_initializer_stays_for_a_function_that_opens_its_variable_by_name(phasor):
    def read():
        handle = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[], shared_name="w")
        return tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32)

    with tf.Graph().as_default() as graph:
        v1.Variable(3.0, name="w")
        tf.identity(tf.function(read, autograph=False)(), name="y")
    phasor("simplify", write(graph, phasor.folder / "in.pb"), "--keep=y", "-o", "out.pb")
    result = v1.GraphDef.FromString((phasor.folder / "out.pb").read_bytes())
    assert run(result, [("w/Assign", {}), ("y:0", {})])[-1] == 3.0
