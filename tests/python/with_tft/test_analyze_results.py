"""`analyze` writes what a plain run of tf.Transform does, for each kind of analyzer and feature."""

import collections
import os
import random

import apache_beam as beam
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_transform as tft
from plain_runs import BATCH, assert_same_output, run_plainly, write_parquet
from tensorflow_transform import analyzer_nodes, analyzers

import phasor.tft

SPEC = {
    "x": tf.io.FixedLenFeature([], tf.float32),
    "vector": tf.io.FixedLenFeature([3], tf.float32),
    "label": tf.io.FixedLenFeature([], tf.int64),
    "word": tf.io.FixedLenFeature([], tf.string),
    "shop": tf.io.FixedLenFeature([], tf.string),
    "tags": tf.io.VarLenFeature(tf.string),
    "prices": tf.io.RaggedFeature(tf.float32, value_key="price_values", row_splits_dtype=tf.int64),
    "scores": tf.io.SparseFeature(["score_index"], "score_values", tf.float32, [4]),
}


def some_rows(seed, count=BATCH):
    draw = random.Random(seed)
    words = [f"w{i}" for i in range(12)]

    def row():
        places = sorted(draw.sample(range(4), draw.randint(1, 3)))
        return {
            "x": draw.expovariate(0.3),
            "vector": [draw.gauss(i, 1 + i) for i in range(3)],
            "label": draw.randint(0, 1),
            "word": draw.choices(words, range(12, 0, -1))[0],
            "shop": draw.choice("abc"),
            "tags": draw.sample(words, draw.randint(0, 3)) or None,
            "price_values": [draw.random() for _ in range(draw.randint(1, 3))],
            "score_index": places,
            "score_values": [draw.random() for _ in places],
        }

    return [row() for _ in range(count)]


def each_row(value, x):
    return tf.tile(tf.reshape(value, [1, -1]), [tf.shape(x["x"])[0], 1])


def numbers(x):
    counts, _ = tft.histogram(x["x"], boundaries=[1.0, 2.0])
    return {
        "z": tft.scale_to_z_score(x["x"]),
        "elementwise": tft.scale_by_min_max(x["vector"], -1.0, 1.0, elementwise=True),
        "gaussian": tft.scale_to_gaussian(x["x"]),
        "bucket": tft.bucketize(x["x"], 4, epsilon=1e-4, weights=x["x"]),
        "sum": x["x"] / tft.sum(x["prices"].flat_values) * tf.cast(tft.size(x["x"]), tf.float32),
        "projected": tf.abs(x["vector"] @ tft.pca(x["vector"], 2, tf.float32)),
        "covariance": x["vector"] @ tft.covariance(x["vector"], tf.float32),
        "density": tft.estimated_probability_density(x["x"], [1.0, 2.0]),
        "histogram": each_row(counts, x),
        "ragged": tft.scale_to_0_1(x["prices"]),
        "sparse": tft.scale_to_z_score(x["scores"]),
    }


def by_key(x):
    _, counts = tft.count_per_key(x["shop"])
    z = tft.scale_to_z_score_per_key(x["x"], x["shop"])
    return {
        "z": z,
        "range": tft.scale_to_0_1_per_key(x["x"], x["shop"], key_vocabulary_filename="shops"),
        "bucket": tft.bucketize_per_key(z, x["shop"], 3, epsilon=1e-4),
        "largest": x["label"] + tf.reduce_max(counts),
    }


def vocabularies(x):
    tft.vocabulary(x["word"], labels=x["label"], top_k=3, vocab_filename="informative")
    tft.vocabulary(x["shop"], weights=tf.round(x["x"]), store_frequency=True)
    ids = tft.compute_and_apply_vocabulary(x["tags"], num_oov_buckets=2, reserved_tokens=["pad"])
    share = tf.cast(ids.values, tf.float32)
    terms, weights = tft.tfidf(ids, 16)
    return {
        "ids": ids,
        "terms": terms,
        "weights": weights,
        "share": x["x"] * tft.mean(share),
        "approximate": tft.experimental.compute_and_apply_approximate_vocabulary(
            x["word"], top_k=20
        ),
    }


def vocabulary_options(x):
    file = tft.vocabulary(
        x["word"], top_k=2, coverage_top_k=1, key_fn=lambda w: w[-1:], vocab_filename="covered"
    )
    size = tft.experimental.get_vocabulary_size_by_name("covered")
    zipped = tft.compute_and_apply_vocabulary(x["label"], file_format="tfrecord_gzip")
    tags = tft.deduplicate_tensor_per_row(x["tags"])
    tft.experimental.annotate_sparse_output_shape(tags, [size])
    return {
        "one_hot": tf.one_hot(tft.apply_vocabulary(x["word"], file), tf.cast(size, tf.int32)),
        "zipped": zipped - tft.max(zipped),
        "tags": tags,
        "idf": tft.experimental.idf(
            tft.hash_strings(tft.bag_of_words(x["tags"], (1, 2), " "), 8), 8
        ),
        "count": tft.word_count(x["tags"]),
    }


class Longest(analyzer_nodes.Combiner):
    """Its accumulator is one that tf.Transform's default cache coder cannot write."""

    def create_accumulator(self):
        return {b""}

    def add_input(self, seen, batch):
        return seen | set(batch[0])

    def merge_accumulators(self, parts):
        return set().union(*parts)

    def extract_output(self, seen):
        return [np.array(max(seen, key=lambda word: (len(word), word)), object)]

    def output_tensor_infos(self):
        return [analyzer_nodes.TensorInfo(tf.string, [], None)]


def own_analyzers(x):
    sums = tft.experimental.CacheablePTransformAnalyzer(
        beam.FlatMap(lambda batch: batch[0].tolist()),
        beam.CombineGlobally(sum),
        beam.Map(np.float32),
        tft.experimental.SimpleJsonPTransformAnalyzerCacheCoder(),
    )
    (total,) = tft.experimental.ptransform_analyzer([x["x"]], sums, [tf.float32], [[]])
    (longest,) = analyzers._apply_cacheable_combiner(Longest(), x["word"])
    return {"share": x["x"] / total, "longest": tf.strings.join([x["word"], longest])}


class Commonest(beam.PTransform):
    def expand(self, batches):
        words = batches | beam.FlatMap(lambda batch: batch[0].tolist()) | beam.combiners.ToList()
        return words | beam.Map(lambda all: collections.Counter(sorted(all)).most_common(1)[0][0])


def own_table(x):
    """Both the table and the analyzer are the user's."""
    (word,) = tft.experimental.ptransform_analyzer([x["word"]], Commonest(), [tf.string], [[]])
    file = tft.vocabulary(x["shop"], vocab_filename="shops")

    def lookup_fn(keys, path):
        with tf.init_scope():
            lines = tf.lookup.TextFileInitializer(path, tf.string, -2, tf.int64, -1)
            table = tf.lookup.StaticHashTable(lines, -1)
        return table.lookup(keys), table.size()

    ids = tft.apply_vocabulary(x["shop"], file, lookup_fn=lookup_fn)
    return {"rank": ids - tft.max(ids), "common": tf.cast(x["word"] == word, tf.int64)}


def static_value(x):
    top = tf.get_static_value(tft.max(x["label"]))
    wide = tf.one_hot(x["label"], 1 if top is None else top + 3)
    return {"wide": wide}


def table_size(x):
    """The first trace has the size of a stand-in, in static shapes and in Python's numbers."""
    ids = tft.compute_and_apply_vocabulary(x["shop"])
    one_hot = tf.one_hot(ids, tf.cast(tft.get_num_buckets_for_transformed_feature(ids), tf.int32))
    smooth = one_hot + 1 / one_hot.shape[-1]
    return {"centred": smooth - tft.mean(smooth, reduce_instance_dims=False)}


def graph_mode(x):
    ids = tft.compute_and_apply_vocabulary(x["tags"])
    logged = tft.apply_pyfunc(np.log1p, tf.float32, False, "log", x["x"])
    logged.set_shape([None])
    return {"ids": ids, "top": x["label"] + tft.max(ids), "z": tft.scale_to_z_score(logged)}


# How many of the two files a first pass reads once the second is added.
CASES = [
    (numbers, 1),
    (by_key, 1),
    (vocabularies, 1),
    (vocabulary_options, 1),
    (own_analyzers, 1),
    (own_table, 2),
    (static_value, 1),
    (table_size, 1),
    (graph_mode, 1),
]


@pytest.mark.parametrize(("function", "files_read"), CASES)
def test_the_output_is_that_of_a_plain_run(function, files_read, tmp_path):
    v1 = function is graph_mode
    rows = []
    for day in range(2):
        rows += some_rows(day)
        write_parquet(tmp_path / "days" / f"{day}.parquet", some_rows(day))
        done = phasor.tft.analyze(
            "g", function, SPEC, tmp_path / "days", tmp_path / "ours", force_tf_compat_v1=v1
        )
    assert [os.path.basename(x) for x in done.passes[0]["files"]][-1] == "1.parquet"
    assert len(done.passes[0]["files"]) == files_read

    run_plainly(function, SPEC, rows, tmp_path / "plain", v1)
    assert_same_output(tmp_path / "ours", tmp_path / "plain", SPEC, rows)

    again = phasor.tft.analyze(
        "g", function, SPEC, tmp_path / "days", tmp_path / "again", force_tf_compat_v1=v1
    )
    assert again.passes == []
    assert_same_output(tmp_path / "again", tmp_path / "plain", SPEC, rows[:5])
