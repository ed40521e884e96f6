"""Preprocessing functions for the tests. Beam's workers import this too, and have no Phasor."""

import tensorflow as tf
import tensorflow_transform as tft

SPEC = {
    "x": tf.io.FixedLenFeature([], tf.float32),
    "word": tf.io.FixedLenFeature([], tf.string),
    "tags": tf.io.VarLenFeature(tf.string),
    "unread": tf.io.FixedLenFeature([], tf.int64),
}


def table_of(scores):
    with tf.init_scope():
        pairs = tf.lookup.KeyValueTensorInitializer(list(scores), list(scores.values()))
        return tf.lookup.StaticHashTable(pairs, 0.0)


@tf.function
def checked(x):
    """Its control inputs are not in the order in which TensorFlow writes them."""
    for name in "dbca":
        tf.debugging.check_numerics(x, name, name=name)
    return x * 2


def mixed(top_k=5, scores=(("a", 1.0), ("b", 2.0)), key_fn=None, reserved=None):
    """Two passes, with a vocabulary, a table of its own, a function and a sparse input."""

    def preprocess(inputs):
        with tf.name_scope("vocabulary"):
            word = tft.compute_and_apply_vocabulary(
                inputs["word"], top_k=top_k, vocab_filename="words", reserved_tokens=reserved
            )
        with tf.name_scope("coverage"):
            tft.vocabulary(inputs["tags"], key_fn=key_fn, coverage_top_k=key_fn and 1)
        with tf.name_scope("ids"):
            rank = word - tft.max(word)
        with tf.name_scope("scores"):
            score = table_of(dict(scores)).lookup(inputs["word"])
            score -= tft.mean(score)
        with tf.name_scope("x"):
            x = tft.scale_to_0_1(checked(inputs["x"]))
        return {"rank": rank, "score": score, "x": x, "tags": inputs["tags"]}

    return preprocess


def shifted_mean(combine):
    def preprocess(inputs):
        shifted = combine(inputs["x"], 1.0, name="shifted")
        return {"mean": tf.zeros_like(inputs["x"]) + tft.mean(shifted)}

    return preprocess


def census(record):
    """Two passes over examples/census's columns.

    That example's own three passes stall Beam's local runner, with or without Phasor.
    """
    age = tft.scale_to_z_score(record["age"])
    return {
        "id": record["record_id"],
        "age": age,
        "hours": tft.scale_to_0_1(record["hours_per_week"] * age),
        "occupation": tft.compute_and_apply_vocabulary(record["occupation"]),
    }


def every_analyzer(inputs):
    """Each of tf.Transform's own, in each form that records other steps."""
    x, word, label = inputs["x"], inputs["word"], inputs["unread"]
    pair = tf.stack([x, x], 1)
    tft.sum(x), tft.size(x), tft.max(pair, False), tft.min(label), tft.var(x), tft.mean(pair, False)
    tft.quantiles(x, 3, 0.1), tft.quantiles(x, 3, 0.2), tft.quantiles(pair, 3, 0.1, x, False)
    tft.pca(pair, 1, tf.float32), tft.covariance(pair, tf.float32), tft.tukey_h_params(x)
    tft.count_per_key(word), tft.count_per_key(word, "counts"), tft.histogram(-x, 3)
    tft.vocabulary(word, labels=label, use_adjusted_mutual_info=True, store_frequency=True)
    tft.vocabulary(label, weights=x, frequency_threshold=2, fingerprint_shuffle=True)
    tft.experimental.approximate_vocabulary(word, 3)
    ids = tft.compute_and_apply_vocabulary(
        inputs["tags"], top_k=2, reserved_tokens=["<s>"], file_format="tfrecord_gzip"
    )
    return {
        "ids": tf.zeros_like(label) + tft.max(ids),
        "z": tft.scale_to_z_score_per_key(x, word),
        "unit": tft.scale_to_0_1_per_key(x, word, key_vocabulary_filename="ranges"),
        "bucket": tft.bucketize_per_key(x, word, 3),
    }
