"""Checkpoints that TensorFlow wrote are read as it reads them."""

import itertools
import random

import numpy as np
import pytest
import tensorflow as tf
from runtime import session, v1

EMPTY_MODEL = 'meta_graphs { graph_def { node { name: "x" op: "Placeholder" } } }'
TYPE_NAMES = {"float32": "float", "float64": "double", "float16": "half"}


def save(folder, shards):
    """A model with no variables in its graph. Each shard is a list of (key, slice, value)."""
    prefixes = [str(folder / f"part{i}") for i in range(len(shards))]
    for prefix, shard in zip(prefixes, shards, strict=True):
        keys, slices, tensors = zip(*shard, strict=True)
        tf.raw_ops.SaveV2(
            prefix=prefix, tensor_names=keys, shape_and_slices=slices, tensors=tensors
        )
    merged = str(folder / "variables" / "variables")
    tf.raw_ops.MergeV2Checkpoints(
        checkpoint_prefixes=prefixes, destination_prefix=merged, delete_old_dirs=False
    )
    (folder / "saved_model.pbtxt").write_text(EMPTY_MODEL)
    return folder


def whole(folder, tensors):
    return save(folder, [[(key, "", value) for key, value in tensors.items()]])


def digests(phasor, model):
    return {weight["key"]: weight["digest"] for weight in phasor("weights", model)["weights"]}


def assert_lists_the_checkpoint(weights, prefix):
    reader = tf.train.load_checkpoint(str(prefix))
    expected = {}
    for key, dtype in reader.get_variable_to_dtype_map().items():
        value = np.asarray(reader.get_tensor(key), object if dtype == tf.string else None)
        size = sum(map(len, value.flat)) if dtype == tf.string else value.nbytes
        expected[key] = TYPE_NAMES.get(dtype.name, dtype.name), list(value.shape), size
    expected.pop("_CHECKPOINTABLE_OBJECT_GRAPH", None)
    assert {w["key"]: (w["dtype"], w["shape"], w["bytes"]) for w in weights} == expected


def random_tensor(rng):
    shape = [rng.choice([1, 2, 5, 70]) for _ in range(rng.randrange(4))]
    dtype = rng.choice([tf.float32, tf.float64, tf.half, tf.int8, tf.int64, tf.complex64, None])
    values = np.random.default_rng(rng.getrandbits(32)).integers(100, size=shape)
    if dtype:
        return tf.cast(values, dtype)
    return tf.gather([b"\0\xff" * n for n in range(100)], values)


def random_slices(rng, tensor):
    """Cuts each dimension at up to two places."""
    shape = tensor.shape.as_list()
    cuts = [sorted({0, size, *rng.choices(range(size), k=rng.randrange(3))}) for size in shape]
    for box in itertools.product(*map(itertools.pairwise, cuts)):
        extents = [
            "-" if end - start == size and rng.random() < 0.5 else f"{start},{end - start}"
            for (start, end), size in zip(box, shape, strict=True)
        ]
        text = " ".join([*map(str, shape), ":".join(extents)])
        yield text, tensor[tuple(slice(*extent) for extent in box)]


@pytest.mark.parametrize("seed", range(3))
def test_digests_depend_on_contents_and_not_on_slices_or_shards(phasor, tmp_path, seed):
    rng = random.Random(seed)
    tensors = {f"layer/{i}": random_tensor(rng) for i in range(20)}
    parts = [
        (key, text, part)
        for key, tensor in tensors.items()
        for text, part in random_slices(rng, tensor)
    ]
    rng.shuffle(parts)
    plain = whole(tmp_path / "plain", tensors)
    sliced = save(tmp_path / "sliced", [parts[i::11] for i in range(11)])
    assert_lists_the_checkpoint(phasor("weights", sliced)["weights"], plain / "variables/variables")
    found = digests(phasor, plain)
    assert digests(phasor, sliced) == found
    serialized = {key: tf.io.serialize_tensor(value).numpy() for key, value in tensors.items()}
    for a, b in itertools.combinations(tensors, 2):
        assert (found[a] == found[b]) == (serialized[a] == serialized[b])


def test_a_tensor_of_many_blocks_is_read_whole(phasor, tmp_path):
    rows = 9000
    large = np.random.default_rng(1).random((rows, 601), np.float32)
    other = large.copy()
    other[-1, -1] += 1
    tensors = {"large": large, "other": other, "flat": large.ravel(), "empty": tf.zeros([0, 2])}
    plain = whole(tmp_path / "plain", tensors)
    found = digests(phasor, plain)
    assert len(set(found.values())) == len(tensors)
    top = ("large", f"{rows} 601 0,8200:-", large[:8200])
    bottom = ("large", f"{rows} 601 8200,800:-", large[8200:])
    assert digests(phasor, save(tmp_path / "sliced", [[bottom], [top]])) == {
        "large": found["large"]
    }

    with tf.Graph().as_default() as graph:
        tf.constant(large)
    (tmp_path / "frozen.pb").write_bytes(graph.as_graph_def().SerializeToString())
    assert phasor("weights", "frozen.pb")["weights"][0]["digest"] == found["large"]

    with (plain / "variables/variables.data-00000-of-00001").open("r+b") as shard:
        shard.seek(large.nbytes + (9 << 20))
        shard.write(b"damage")
    assert "is damaged: the bytes of 'other'" in phasor.refusal("weights", plain)[1]


def test_only_what_reads_a_changed_weight_or_asset_changes(phasor, tmp_path):
    def module(name, head=1.0, spare=1.0, word="a", count=1):
        (tmp_path / "words.txt").write_text(f"{word}\nb\n")
        (tmp_path / "places.txt").write_text("here\n")
        net = tf.Module()
        net.head, net.spare = tf.Variable(head, name="head"), tf.Variable(spare, name="spare")
        net.counts = tf.lookup.experimental.MutableHashTable(tf.string, tf.int32, 0)
        net.counts.insert("a", count)
        for table in "words", "places":
            file = str(tmp_path / f"{table}.txt")
            lines = tf.lookup.TextFileInitializer(file, tf.string, -2, tf.int64, -1)
            setattr(net, table, tf.lookup.StaticHashTable(lines, -1))
        bodies = {
            "head": lambda x: tf.strings.to_number(x) * net.head,
            "counts": net.counts.lookup,
            "words": net.words.lookup,
            "places": net.places.lookup,
        }
        signatures = {
            key: tf.function(lambda x, body=body: {"y": body(x)}).get_concrete_function(
                tf.TensorSpec([], tf.string)
            )
            for key, body in bodies.items()
        }
        tf.saved_model.save(net, str(tmp_path / name), signatures)
        return {
            key: phasor("fingerprint", f"./{name}", "@y", "--signature-key", key) for key in bodies
        }

    base = module("base")
    weights = phasor("weights", "./base")["weights"]
    assert_lists_the_checkpoint(weights, tmp_path / "base/variables/variables")
    assert {weight["name"]: weight["signatures"] for weight in weights} == {
        "head": ["head"],
        "spare": [],
        "counts/.ATTRIBUTES/table-keys": ["counts"],
        "counts/.ATTRIBUTES/table-values": ["counts"],
    }
    for name, changes, expected in [
        ("tuned", {"head": 2.0, "spare": 2.0}, ["head"]),
        ("refilled", {"word": "z", "count": 2}, ["counts", "words"]),
    ]:
        other = module(name, **changes)
        assert [key for key in base if base[key] != other[key]] == expected


def test_a_partitioned_variable_beside_a_meta_graph_is_one_weight(phasor, tmp_path):
    with tf.Graph().as_default() as graph:
        v1.get_variable("table", [10, 3], partitioner=v1.fixed_size_partitioner(3))
        v1.get_variable("bias", [3])
        with session(graph) as running:
            running.run(v1.global_variables_initializer())
            v1.train.Saver().save(running, str(tmp_path / "model"))
    weights = phasor("weights", "model.meta")["weights"]
    assert [weight["name"] for weight in weights] == ["table", "bias"]
    assert_lists_the_checkpoint(weights, tmp_path / "model")


def test_a_diff_names_changed_added_and_dropped_weights_but_not_renamed_ones(phasor, tmp_path):
    whole(tmp_path / "a", {"same": 1.0, "tuned": 2.0, "dropped": 3.0, "old_name": 4.0})
    whole(tmp_path / "b", {"same": 1.0, "tuned": 5.0, "added": 6.0, "new_name": 4.0})
    assert phasor("diff", "./a", "./b")["changed_weights"] == ["added", "dropped", "tuned"]
