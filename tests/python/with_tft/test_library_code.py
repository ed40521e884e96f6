"""Library code is known by its name only if it is listed, unpatched, and its settings are read."""

import calendar
import codecs
import csv
import datetime
import decimal
import functools
import gzip
import logging
import operator
import os
import textwrap
import warnings
from unittest import mock

import apache_beam as beam
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tensorflow as tf
import tensorflow_transform as tft
from absl import logging as absl_logging

import phasor.tft
from phasor.tft import _purity, _reach
from phasor.tft._digests import Unknown
from phasor.tft._libraries import Libraries

LIBRARIES = Libraries()
SPEC = {"x": tf.TensorSpec([None]), "word": tf.TensorSpec([None], tf.string)}
LOG = logging.getLogger("features")
ROWS = beam.metrics.Metrics.counter("features", "rows")


def known(value, libraries=LIBRARIES):
    found = _reach.digest(value, libraries)
    assert not isinstance(found, Unknown), found.reason
    return found


UNKNOWN = {
    "pyarrow.lib.input_stream": lambda name: pa.input_stream(os.path.join("data", name)).read(),
    "Timestamp": lambda word: pd.Timestamp(word),
    "numpy.datetime64": lambda word: np.datetime64(word),
    "'datetime64[s]'": lambda words: words.astype("datetime64[s]"),
    "'Now'": lambda: np.array(b"Now", "M"),
    "'today'": lambda end: np.arange("today", end),
    "numpy.fromfile": lambda name, library=np: library.fromfile(name),
    "numpy.random": lambda library=np: library.random.normal(),
    "epsilon": lambda: tf.keras.backend.epsilon(),
    "read_file": lambda name: tf.io.read_file(name),
    "dropout": lambda x: tf.nn.dropout(x, 0.5),
    "Sample": lambda rows: rows | beam.combiners.Sample.FixedSizeGlobally(3),
    "pipeline's options": lambda rows: rows.pipeline._options,
    "decimal.Decimal": lambda n: decimal.Decimal(n) / 7,
    "gzip.compress": lambda word: gzip.compress(word),  # It writes the time into the header.
    "'fromtimestamp'": lambda n: datetime.datetime.fromtimestamp(n).hour,
    "'isEnabledFor'": lambda: LOG.isEnabledFor(10),
    "methodcaller": lambda: operator.methodcaller("now")(datetime.datetime),
}


@pytest.mark.parametrize("cause", UNKNOWN)
def test_what_is_not_listed_is_unknown(cause):
    assert cause in _reach.digest(UNKNOWN[cause], LIBRARIES).reason


ORDINARY = {
    "statistics": lambda x: np.histogram(np.clip(x, 0, np.inf), np.linspace(0, 1))[0].cumsum(),
    "algebra": lambda x: np.linalg.eigh(np.cov(np.c_[x, np.maximum.accumulate(x)])),
    "strings": lambda x: np.char.lower(np.strings.strip(x)).astype(np.bytes_)[
        np.strings.isalpha(x)
    ],
    "state": (np.float32(1), np.dtype("S3"), np.eye(2).T[:1], np.vectorize(len), np.finfo("f").eps),
    "more arrays": lambda x: np.ma.masked_invalid(np.char.split(x)[np.s_[1:]]).mean(),
    "module passed around": lambda x, library=np: library.linalg.norm(library.abs(x)),
    "stop words": lambda word: word in {b"now", b"then"},
    "dates": lambda text: datetime.datetime.strptime(text, "%Y%m%d").date().weekday(),
    "logs and metrics": lambda x: (LOG.info(x), absl_logging.info(x), warnings.warn, ROWS.inc()),
    "eager ops": lambda x: tf.nn.relu(tf.cast(tf.strings.length(tf.stack([x])), tf.float32)),
    "combiners": lambda: (beam.combiners.Top.Of, beam.combiners.Mean, beam.pvalue.AsSingleton),
    "transforms": [
        *(beam.Keys(), beam.Values(), beam.Distinct(), beam.GroupByKey(), beam.Flatten()),
        *(beam.combiners.Count.PerElement(), beam.combiners.Top.Of(3), beam.CoGroupByKey()),
        *(beam.combiners.Mean.Globally(), beam.combiners.ToList(), beam.CombinePerKey(max)),
        *(beam.MapTuple(lambda a, b: a), beam.Create([1]), beam.Reshuffle()),
        beam.CombineGlobally(beam.combiners.TupleCombineFn(min, max)).without_defaults(),
        beam.ptransform_fn(lambda rows: rows | beam.FlatMap(list))(),
        beam.WindowInto(beam.window.GlobalWindows()),
    ],
    "cache coder": tft.experimental.SimpleJsonPTransformAnalyzerCacheCoder(),
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_code_is_known(kind):
    assert known(ORDINARY[kind]) == known(ORDINARY[kind])


def test_each_listed_name_is_numpys():
    assert [name for name in _purity._NUMPY if not hasattr(np, name)] == []
    known([getattr(np, name) for name in _purity._NUMPY])


def test_settings_count():
    def first(line):
        return next(csv.reader([line], "features"))[0], calendar.monthcalendar(2000, 1)

    found = [known(first)]
    for delimiter in "ab":
        csv.register_dialect("features", delimiter=delimiter)
        found.append(known(first))
    csv.unregister_dialect("features")
    with np.printoptions(precision=2):
        found.append(known(first))
    calendar.setfirstweekday(calendar.SUNDAY)
    found.append(known(first))
    calendar.setfirstweekday(0)
    assert len(set(found)) == len(found)
    assert known(first) == found[0]


def test_registered_codecs_count():
    def decode(word):
        return word.decode("features")

    def with_codec(alias):
        def search(name):
            return codecs.lookup(alias) if name == "features" else None

        codecs.register(search)
        try:
            return decode(b"\xa4"), known(decode)
        finally:
            codecs.unregister(search)

    euro, other = with_codec("iso8859-15"), with_codec("latin-1")
    assert euro[0] != other[0] and euro[1] != other[1]
    assert with_codec("latin-1") == other


def mine(*arguments):
    return arguments[-1]


@pytest.mark.parametrize(
    ("holder", "name", "patch"),
    [
        (textwrap.TextWrapper, "_munge_whitespace", mine),
        (textwrap, "TextWrapper", type("Mine", (textwrap.TextWrapper,), {})),
        (textwrap.TextWrapper, "wrap", mock.Mock(return_value=[])),
        (np._core.fromnumeric, "_wrapreduction", functools.partial(mine, 1)),
        (beam.combiners.MeanCombineFn, "extract_output", staticmethod(functools.cache(mine))),
    ],
)
def test_a_patched_library_is_unknown(monkeypatch, holder, name, patch):
    monkeypatch.setattr(holder, name, patch)
    reason = _reach.digest([textwrap.fill, np.sum, beam.combiners.Mean], Libraries()).reason
    assert f"{name}, which is patched" in reason


@pytest.mark.parametrize(
    ("holder", "name", "value"),
    [
        (textwrap, "_whitespace", " "),
        (calendar, "mdays", [30] * 13),
        (csv.Dialect, "delimiter", "!"),
        (textwrap, "dedent", pa.scalar),
        (textwrap, "dedent", pd.isna),
    ],
)
def test_a_change_to_a_library_counts(monkeypatch, holder, name, value):
    used = [textwrap.fill, calendar.monthrange]
    before = known(used, Libraries())
    with monkeypatch.context() as patch:
        patch.setattr(holder, name, value)
        assert _reach.digest(used, Libraries()) != before
    assert known(used, Libraries()) == before


def analyzers(function):
    return [x["analyzer"] for x in phasor.tft.trace(function, SPEC).signature["replacements"]]


def test_a_patched_analyzer_is_never_reused(monkeypatch):
    def centred(inputs):
        return {"y": inputs["x"] - tft.mean(inputs["x"])}

    monkeypatch.setattr(tft.analyzers.WeightedMeanAndVarCombiner, "extract_output", mine)
    with pytest.warns(UserWarning, match="extract_output, which is patched.*To have them reused"):
        assert analyzers(centred) != analyzers(centred)


def test_an_analyzer_counts_the_constants_of_its_module(monkeypatch):
    def centred(inputs):
        return {"y": inputs["x"] - tft.mean(inputs["x"])}

    before = analyzers(centred)
    monkeypatch.setattr("tensorflow_transform.beam.analyzer_impls._PRESORT_BATCH_SIZE", 1)
    assert analyzers(centred) != before


@pytest.mark.filterwarnings("error:Phasor")
def test_code_that_autograph_rewrites_is_reused():
    def function(inputs):
        def key_fn(word):
            if np.char.isdigit(word):
                return np.array(word).data.tobytes()
            return os.path.basename(word)

        tft.vocabulary(inputs["word"], top_k=1, coverage_top_k=1, key_fn=key_fn)
        return inputs

    assert analyzers(function) == analyzers(function)
