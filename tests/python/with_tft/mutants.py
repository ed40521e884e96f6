"""Generates preprocessing functions from a seed, and versions of them that differ in one choice."""

import dataclasses
import importlib
import random
from pathlib import Path

import routes
import tensorflow as tf

import phasor
import phasor.tft

MODULE = """
import apache_beam as beam
import numpy as np
import tensorflow as tf
import tensorflow_transform as tft
from . import helpers

def lookup(initializer, words):
    table = tft.make_and_track_object(lambda: tf.lookup.StaticHashTable(initializer(), -1))
    return tf.cast(table.lookup(words), tf.float32)

def pairs(n):
    return tf.lookup.KeyValueTensorInitializer(['ant', 'bee'], tf.constant([1, n], tf.int64))

def lines():
    path = __file__.replace('features.py', 'words.py')
    return tf.lookup.TextFileInitializer(path, tf.string, -2, tf.int64, -1)

def weight(n):
    return tft.make_and_track_object(lambda: tf.Variable(float(n), trainable=False), __package__)

def scale(x):
    return x * np.float32(helpers.number())

def in_python(x):
    return tf.reshape(tf.numpy_function(scale, [x], tf.float32), [-1])

class Above(beam.CombineFn):
    def __init__(self, label): self.label = label
    def create_accumulator(self): return 0
    def add_input(self, n, batch): return n + int((batch[0] > self.label).sum()) * helpers.number()
    def merge_accumulators(self, counts): return sum(counts)
    def extract_output(self, n): return np.float32(n)

class Total(beam.PTransform):
    def __init__(self, label): self.label = label
    def expand(self, batches):
        terms = batches | beam.Map(lambda batch: float(batch[0].sum()) * helpers.number())
        total = terms | beam.CombineGlobally(sum)
        return total | beam.Map(lambda n: np.float32(n + len(self.label)))

def custom(x, transform):
    return tft.experimental.ptransform_analyzer([x], transform, [tf.float32], [[]])[0]

def prefix(word):
    return word[:helpers.number() - 2]

def feature(x, word, tags):
    x = {before}
    return tf.cast({analyzed}, tf.float32)
"""

ROWS = 60
WORDS = ["ant", "apple", "apply", "bee", "beet", "bell", "cat", "cow", "dog"]
COLUMNS = {
    "x": [None if i % 7 == 0 else [float(i * i % 23 - 4)] for i in range(ROWS)],
    "word": [None if i % 11 == 0 else [WORDS[int(i**0.55) % 9].encode()] for i in range(ROWS)],
    "places": [[i % 3] for i in range(ROWS)],
    "low": [[float(i % 5)] for i in range(ROWS)],
    "high": [[float(i % 9 + 5)] for i in range(ROWS)],
}


@dataclasses.dataclass
class Program:
    """Each choice is drawn from the seed and its own name, so changing one leaves the others."""

    seed: int
    forced: dict = dataclasses.field(default_factory=dict)
    choices: dict = dataclasses.field(default_factory=dict)

    def pick(self, name, *options):
        chosen = self.forced.get(name, random.Random(f"{self.seed} {name}").choice(options))
        self.choices[name] = [option for option in options if option != chosen]
        return chosen

    def __post_init__(self):
        pick = self.pick
        analyzed = pick("analyzer", *ANALYZERS)
        before = "x" if analyzed in OF_WORDS else pick("before", *BEFORE)
        analyzed, before = ANALYZERS[analyzed](pick), BEFORE[before](pick)
        self.source = MODULE.replace("{before}", before).replace("{analyzed}", analyzed)
        self.helpers, self.n = "", 3
        if any(word in before + analyzed for word in ("in_python", "custom", "prefix")):
            every = routes.READABLE | routes.UNREADABLE
            self.helpers = every[pick("route", *every)]
            self.n = pick("helper's number", 3, 4, 5, 6, 7)
        self.words = pick("file", "ant\nbee", "bee\nant", "cat") if "lines" in before else "ant"
        word_is_read = "word" in before + analyzed
        column, size = ("low", 3)
        if "tags" in before:
            column, size = pick("value_key", "low", "high"), pick("size", 3, 4, 6)
        self.spec = {
            "x": tf.io.FixedLenFeature([], tf.float32, pick("x's default", 0.0, 2.5, -9.0)),
            "word": tf.io.FixedLenFeature(
                [], tf.string, pick("word's default", "", "ant", "zoo") if word_is_read else ""
            ),
            "tags": tf.io.SparseFeature(["places"], column, tf.float32, [size]),
        }

    def mutants(self):
        """Those that change a value come before those that swap a whole piece."""
        rng = random.Random(self.seed)
        changes = [(name, x) for name, others in self.choices.items() for x in others]
        rng.shuffle(changes)
        rank = {name: iter(range(len(changes))) for name in self.choices}
        pieces = ("analyzer", "before", "route")
        changes.sort(key=lambda change: next(rank[change[0]]) + (change[0] in pieces))
        return (Program(self.seed, self.forced | {name: x}) for name, x in changes)

    def build(self, folder):
        name = routes.package(folder, self.helpers, self.n, features=self.source, words=self.words)
        return importlib.import_module(f"{name}.features").feature


BEFORE = {
    "x": lambda pick: "x",
    "op": lambda pick: f"tf.{pick('op', 'add', 'subtract', 'maximum')}(x, {pick('k', 1.0, 2.0)})",
    "function": lambda pick: f"tf.function(lambda x: x * {pick('k', 2.0, 3.0)})(x)",
    "table": lambda pick: f"x + lookup(lambda: pairs({pick('entry', 2, 5, 9)}), word)",
    "file": lambda pick: "x + lookup(lines, word)",
    "variable": lambda pick: f"x * weight({pick('weight', 2, 3, 4)})",
    "python": lambda pick: "in_python(x)",
    "sparse": lambda pick: "x + tf.reduce_mean(tf.sparse.to_dense(tags), 1)",
}
ANALYZERS = {
    "reduce": lambda pick: f"x - tft.{pick('kind', 'mean', 'var', 'sum', 'min', 'max')}(x)",
    "scale": lambda pick: f"tft.scale_by_min_max(x, 0.0, {pick('most', 1.0, 2.0)})",
    "per key": lambda pick: f"tft.scale_to_{pick('scale', 'z_score', '0_1')}_per_key(x, word)",
    "buckets": lambda pick: (
        f"tft.bucketize(x, {pick('buckets', 3, 4, 6)}, epsilon={pick('epsilon', 0.001, 0.3, 0.9)},"
        f" weights={pick('weights', None, 'tf.abs(x) + 1')})"
    ),
    "combiner": lambda pick: f"x + custom(x, beam.CombineGlobally(Above({pick('label', 0, 5)})))",
    "transform": lambda pick: f"x + custom(x, Total({pick('name', 'a', 'bb')!r}))",
    "vocabulary": lambda pick: (
        f"tft.compute_and_apply_vocabulary(word, top_k={pick('top_k', None, 2, 4)},"
        f" frequency_threshold={pick('threshold', None, 8)},"
        f" reserved_tokens={pick('reserved', None, ('<s>',), ('dog',))},"
        f" fingerprint_shuffle={pick('shuffle', False, True)},"
        f" num_oov_buckets={pick('oov', 0, 2)})"
    ),
    "coverage": lambda pick: (
        "tft.compute_and_apply_vocabulary(word, top_k=1, key_fn=prefix,"
        f" coverage_top_k={pick('coverage_top_k', 1, 2)})"
    ),
}
OF_WORDS = ("vocabulary", "coverage")


def fingerprint(feature, spec):
    """Of the feature's output, which covers the key of each analyzer behind it."""
    traced = phasor.tft.trace(lambda inputs: {"y": feature(**inputs)}, spec)
    graph = phasor.Client().temporary(traced.graph, signature=traced.signature)
    return graph.ask("fingerprint", targets=["@y"])["fingerprints"]["@y"]


def of_all_routes(folder):
    """The fingerprint of a function that has every readable route in each kind of user code."""
    numbers = [routes.number_of(Path(folder), text, 3) for text in routes.READABLE.values()]
    programs = [
        Program(0, {"analyzer": analyzer, "before": before, "route": "sets"})
        for analyzer, before in [
            ("combiner", "python"),
            ("transform", "variable"),
            ("coverage", "x"),
        ]
    ]
    features = [program.build(Path(folder)) for program in programs]

    def feature(x, word, tags):
        x = tf.numpy_function(lambda x: x * sum(number() for number in numbers), [x], tf.float32)
        return sum(each(tf.reshape(x, [-1]), word, tags) for each in features)

    return fingerprint(feature, programs[0].spec)
