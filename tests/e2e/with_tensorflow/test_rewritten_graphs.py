"""TensorFlow computes the same from a graph before and after each rewrite."""

import json

import pytest
import tensorflow as tf
from runtime import assert_same, control_flow, ops, run, v1

X = [1.0, -2.0, 3.0]


def build(model, version=1):
    """A model takes x and two predicates, names its result y, and gives the nodes to run first."""
    with tf.Graph().as_default() as graph, control_flow(version):
        x = v1.placeholder(tf.float32, [3], name="x")
        p, q = (v1.placeholder(tf.bool, [], name=name) for name in "pq")
        tf.square(tf.identity(x), name="unused")
        setup = model(tf.identity(x), p, q)
    return graph.as_graph_def(), setup or []


def conds(x, p, q):
    def inner():
        return tf.cond(q, lambda: x * 2, lambda: tf.cond(p, lambda: x + 1, lambda: x + 100))

    flag = tf.cond(p, lambda: tf.constant(False), lambda: tf.constant(True))
    last = tf.cond(flag, lambda: tf.constant(7.0), lambda: tf.identity(x[0]))
    outer = tf.cond(q, lambda: tf.cond(p, lambda: 3.0, lambda: x[1]), lambda: 5.0)
    scale = tf.cast(p, tf.float32)
    tf.identity(tf.cond(p, inner, lambda: -tf.identity(x)) + last + outer + scale, name="y")


def loops(x, p, q):
    def step(i, total):
        added = tf.cond(p, lambda: tf.identity(total) * 2, lambda: tf.constant([1.0, 2.0, 3.0]))
        return tf.identity(i + 1), tf.identity(added) + tf.identity(x)

    def repeat():
        return tf.while_loop(lambda i, _: i < 3, step, [0, x])[1]

    tf.identity(tf.cond(tf.logical_not(p), repeat, lambda: x) + repeat(), name="y")


def gradients(x, p, q):
    def step(i, total):
        return i + 1, tf.cond(p, lambda: total * x, lambda: total + x * x)

    def repeat():
        return tf.while_loop(lambda i, _: i < 3, step, [0, x])[1]

    mapped = tf.map_fn(lambda a: tf.cond(p, lambda: a * x[0], lambda: a), x)
    fixed = tf.constant(False)
    settled = tf.map_fn(lambda a: tf.cond(fixed, lambda: a * a, lambda: a + 1), x)
    total = repeat() + mapped + settled + tf.cond(p, repeat, lambda: x)
    tf.identity(tf.gradients(total, x)[0], name="y")


def iterators(x, p, q):
    iterator = v1.data.make_initializable_iterator(tf.data.Dataset.range(9))
    tf.identity(x * tf.cast(iterator.get_next(), tf.float32), name="y")
    return [iterator.initializer.name]


def merge_index(x, p, q):
    off, on = tf.raw_ops.Switch(data=x, pred=p)
    low, high = tf.raw_ops.Switch(data=on, pred=q)
    value, index = tf.raw_ops.Merge(inputs=[-off, low + 1, high + 2])
    tf.identity(value * tf.cast(index + 1, tf.float32), name="y")


def tables(x, p, q):
    entries = tf.lookup.KeyValueTensorInitializer([1, 3], [10.0, 30.0])
    table = v1.lookup.StaticHashTable(entries, -1.0)
    tf.identity(table.lookup(tf.cast(x, tf.int32)), name="y")
    return [table.initializer.name]


def variables(x, p, q):
    old = v1.Variable([1.0, 1.0, 1.0], name="old", use_resource=False)
    new = v1.Variable(2.0, name="new", use_resource=True)
    step = tf.cond(p, lambda: v1.assign_add(old, x), lambda: v1.assign_sub(old, x))
    with tf.control_dependencies([tf.identity(step), new.assign_add(1.0)]):
        tf.identity(old.read_value() * new.read_value(), name="y")
    return ["old/Assign", "new/Assign"]


def functions(x, p, q):
    count = v1.Variable(0.0, name="count", use_resource=True)

    @tf.function(autograph=False)
    def pure(a, unused):
        return a * 2, tf.constant(5.0)

    @tf.function(autograph=False)
    def counting(a, flag):
        count.assign_add(1.0)
        first, second = pure(a, a)
        return tf.cond(flag, lambda: first + second, lambda: a - count)

    def step(i, total):
        return i + 1, total + pure(total, i)[1]

    once = counting(x, p)
    with tf.control_dependencies([counting(once, q)]):
        seen = count.read_value()
    chosen = tf.cond(q, lambda: pure(x, x)[1], lambda: 0.0)
    looped = tf.while_loop(lambda i, _: i < 2, step, [0, x])[1]
    tf.identity(once + seen + chosen + looped + pure(x, x)[0], name="y")
    return ["count/Assign"]


def colocation(x, p, q):
    anchor, copy = tf.constant(1.0, name="anchor"), tf.identity(x, name="copy")
    with v1.colocate_with(anchor), v1.colocate_with(copy):
        placed = copy + 1
    with tf.device("/cpu:1"):
        moved = tf.identity(placed)
    tf.identity(moved * 2, name="y")


def converters(x, p, q):
    graph = v1.get_default_graph()
    attrs = {
        "T": v1.AttrValue(type=tf.float32.as_datatype_enum),
        "N": v1.AttrValue(i=2),
        "Tin": v1.AttrValue(list={"type": [tf.float32.as_datatype_enum] * 2}),
    }

    def convert(*inputs):
        return graph.create_op("_ListToArray", [*inputs], name="convert", attrs=attrs).outputs

    off, on = tf.raw_ops.Switch(data=x, pred=p)
    either = tf.raw_ops.Merge(inputs=[convert(on * 3, on)[0], off])[0]
    tf.identity(either + tf.add_n(convert(x, -2 * x)), name="y")


MODELS = [
    *((model, version) for model in (conds, loops, functions) for version in (1, 2)),
    *((model, 1) for model in (merge_index, tables, variables, colocation, converters)),
    *((model, 1) for model in (gradients, iterators)),
]
PASSES = ["prune", "dead", "identity", "list-array", "control", "inline", "branches"]


def load(phasor, graph_def, signature):
    (phasor.folder / "in.pb").write_bytes(graph_def.SerializeToString())
    (phasor.folder / "signature.json").write_text(json.dumps(signature))
    phasor("load", "g", "in.pb", "--signature", "signature.json")


def rewritten(phasor, graph_def, *words):
    load(phasor, graph_def, {"outputs": {"y": ["y:0"]}})
    phasor("rewrite", "g", *words)
    return exported(phasor)


def exported(phasor, *flags):
    phasor.run("export", "g", "-o", "out.pb", *flags)
    return v1.GraphDef.FromString((phasor.folder / "out.pb").read_bytes())


def steps_for(graph_def, setup, values_of_p):
    names = {node.name for node in graph_def.node if node.op == "Placeholder"}
    feeds = [{"x": X, "p": p, "q": q} for p in values_of_p for q in (False, True)]
    return [(setup, {})] + [
        ("y:0", {f"{name}:0": value for name, value in feed.items() if name in names})
        for feed in feeds
    ]


@pytest.mark.parametrize(("model", "version"), MODELS)
def test_each_pass_keeps_the_results(phasor, model, version):
    before, setup = build(model, version)
    wanted = run(before, steps_for(before, setup, [False, True]))
    for passes in [*([one] for one in PASSES), PASSES[::-1]]:
        after = rewritten(phasor, before, *passes)
        assert_same(run(after, steps_for(after, setup, [False, True])), wanted)
    assert "unused" not in {node.name for node in after.node}
    assert not ops(after) & {"PartitionedCall", "StatefulPartitionedCall"}


@pytest.mark.parametrize(("model", "version"), MODELS)
@pytest.mark.parametrize("value", [False, True])
def test_an_assumption_gives_the_results_of_feeding_it(phasor, model, version, value):
    before, setup = build(model, version)
    wanted = run(before, steps_for(before, setup, [value]))
    for passes in (["branches"], ["inline", "branches"] * 3 + ["identity", "prune"]):
        after = rewritten(phasor, before, *passes, f"--assume=p={json.dumps(value)}")
        assert not [node for node in after.node if node.name == "p" and node.op != "Const"]
        assert_same(run(after, steps_for(after, setup, [value])), wanted)


@pytest.mark.parametrize("version", [1, 2])
def test_no_choice_is_left_once_all_are_assumed(phasor, version):
    before, _ = build(conds, version)
    passes = ["branches", "inline"] * 4
    after = rewritten(phasor, before, *passes, "prune", "--assume=p=true", "--assume=q=false")
    assert not ops(after) & {"Switch", "Merge", "If", "StatelessIf"}
    assert_same(run(after, [("y:0", {"x:0": X})]), run(before, steps_for(before, [], [True]))[1:2])


def test_a_kept_tensor_of_a_plain_graph_survives_later_passes(phasor):
    def model(x, p, q):
        tf.square(tf.negative(x, name="y"))

    before, _ = build(model)
    (phasor.folder / "in.pb").write_bytes(before.SerializeToString())
    phasor("load", "g", "in.pb")
    phasor("rewrite", "g", "prune", "--keep=y")
    phasor("rewrite", "g", "dead")
    steps = [("y:0", {"x:0": X})]
    assert_same(run(exported(phasor), steps), run(before, steps))


@pytest.mark.parametrize("command", ["rewrite", "simplify"])
def test_help_says_how_to_reach_branches_in_functions(phasor, command):
    assert "inline branches inline branches" in " ".join(
        phasor.run(command, "--help").stdout.split()
    )


def test_cut_tensors_can_be_fed(phasor):
    def model(x, p, q):
        values, places = tf.math.top_k(x, 2, name="top")
        tf.identity(values * tf.cast(places, tf.float32) + tf.reduce_sum(x, name="sum"), name="y")

    before, _ = build(model)
    after = rewritten(phasor, before, "prune", "--cut=top:0", "--cut=top:1", "--cut=sum")
    inputs = phasor("signature", "g")["signature"]["inputs"]
    assert inputs == {"top_0": ["top_0:0"], "top_1": ["top_1:0"], "sum": ["sum:0"]}
    feeds = {"top_0:0": [3.0, 1.0], "top_1:0": [2, 0], "sum:0": 2.0}
    assert_same(run(after, [("y:0", feeds)]), run(before, [("y:0", {"x:0": X})]))


def test_bound_values_give_the_results_of_feeding_them(phasor):
    def model(x, p, q):
        mean = v1.placeholder(tf.float32, [None], name="mean")
        words = v1.placeholder(tf.string, [2], name="words")
        values, places = tf.math.top_k(x, 2, name="top")
        inside = tf.cond(p, lambda: tf.reduce_sum(x, name="sum"), lambda: x[0])
        lengths = tf.cast(tf.strings.length(words) + places, tf.float32)
        tf.identity((x - mean)[:2] * lengths + values + inside, name="y")

    values = {"mean:0": [0.5, 1, 2], "words:0": ["a", "é"], "top:1": [7, 8], "cond/sum:0": 40}
    before, _ = build(model)
    signature = {
        "inputs": {"x": ["x:0"], "p": ["p:0"]},
        "outputs": {"y": ["y:0"], "places": ["top:1"]},
        "replacements": [{"tensor": tensor, "needs": ["x:0"]} for tensor in values],
    }
    load(phasor, before, signature)
    assert phasor.refusal("export", "g", "--bound", "-o", "out.pb")[0] == "not-ready"
    for tensor, value in values.items():
        phasor("replace", "g", tensor, "--value", json.dumps(value))

    # A value that is fed inside a branch is live whichever way the branch goes.
    outside = {tensor: value for tensor, value in values.items() if tensor != "cond/sum:0"}
    fetches, on, off = ["y:0", "top:1"], {"x:0": X, "p:0": True}, {"x:0": X, "p:0": False}
    assert_same(
        run(exported(phasor, "--bound"), [(fetches, on), (fetches, off)]),
        run(before, [(fetches, on | values), (fetches, off | outside)]),
    )
