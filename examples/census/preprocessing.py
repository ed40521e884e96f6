"""Features for predicting income from a census record, as a tf.Transform preprocessing function."""

from collections.abc import Mapping

import tensorflow as tf
import tensorflow_transform as tft

Features = Mapping[str, tf.Tensor | tf.SparseTensor]

FEATURE_SPEC = {
    "age": tf.io.FixedLenFeature([], tf.float32),
    "capital_gain": tf.io.FixedLenFeature([], tf.float32),
    "hours_per_week": tf.io.FixedLenFeature([], tf.float32),
    "occupation": tf.io.FixedLenFeature([], tf.string),
    "languages": tf.io.VarLenFeature(tf.string),
    "income": tf.io.FixedLenFeature([], tf.float32),
    "record_id": tf.io.FixedLenFeature([], tf.int64),  # No feature reads it.
}


def preprocess(record: Features, gain_cap: float = 50_000.0) -> Features:
    """Takes three passes over the data, because some analyzers read the results of others."""
    with tf.name_scope("age"):
        age = tft.scale_to_z_score(record["age"], name="z_score")

    with tf.name_scope("hours"):
        hours = tft.scale_to_0_1(record["hours_per_week"], name="scaled")

    with tf.name_scope("gain"):
        log_gain = tf.math.log1p(tf.minimum(record["capital_gain"], gain_cap, name="capped"))
        gain = tft.scale_to_z_score(log_gain, name="z_score")

    with tf.name_scope("occupation"):
        occupation = tft.compute_and_apply_vocabulary(
            record["occupation"], num_oov_buckets=1, vocab_filename="occupations", name="id"
        )

    with tf.name_scope("languages"):
        languages = tft.hash_strings(record["languages"], hash_buckets=64, name="hashed")

    # The second pass: these read a z-score and a table that the first pass fills.
    with tf.name_scope("wealth"):
        score = tf.subtract(gain, 0.5 * age, name="score")
        wealth = tft.bucketize(score, num_buckets=4, name="quartile")

    with tf.name_scope("rarity"):
        rank = tf.cast(occupation, tf.float32, name="rank")
        rarity = tf.math.divide_no_nan(rank, tft.max(rank, name="last_rank"), name="relative")

    # The third pass reads the quartiles of the second.
    with tf.name_scope("effort"):
        weighted = tf.multiply(hours, tf.cast(wealth + 1, tf.float32), name="weighted")
        effort = tf.subtract(weighted, tft.mean(weighted, name="typical"), name="centered")

    return {
        "age": age,
        "hours": hours,
        "gain": gain,
        "occupation_id": occupation,
        "language_ids": languages,
        "wealth_quartile": wealth,
        "occupation_rarity": rarity,
        "effort": effort,
        "label": tf.cast(record["income"] > 50_000.0, tf.int64, name="label"),
    }


def preprocess_with_higher_cap(record: Features) -> Features:
    """The second version: one constant differs, in the `gain` feature."""
    return preprocess(record, gain_cap=100_000.0)
