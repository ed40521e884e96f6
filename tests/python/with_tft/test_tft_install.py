"""phasor.tft.install(), with tf.Transform's own answers as the reference."""

import inspect

import apache_beam as beam
import numpy as np
import pipelines
import pyarrow as pa
import pytest
import tensorflow as tf
import tensorflow_transform as tft
import tensorflow_transform.beam as tft_beam
from pipelines import SPEC, mixed
from tensorflow_metadata.proto.v0 import schema_pb2
from tensorflow_transform import analyzer_nodes, graph_tools, impl_helper, nodes
from tensorflow_transform.beam import analysis_graph_builder, analyzer_cache
from tfx_bsl.tfxio import tensor_adapter

import phasor
from phasor.tft import _live

both_modes = pytest.mark.parametrize("v1", [False, True], ids=["tf2", "v1"])
SPECS = impl_helper.get_type_specs_from_feature_specs(SPEC)
CACHE_HASH = graph_tools.describe_path_as_analyzer_cache_hash
NAMES = ["InitializableGraphAnalyzer", "get_dependent_inputs", "retrieve_sources"]
NAMES += ["get_analyzers_fingerprint"]


@pytest.fixture
def trace(tmp_path):
    return lambda function, v1=False: impl_helper.trace_preprocessing_function(
        function, SPECS, v1, str(tmp_path)
    )


def planned(graph, inputs, outputs):
    """The Beam steps that build() plans, and its cache keys."""
    sinks = graph.get_collection(analyzer_nodes.TENSOR_REPLACEMENTS)
    span = analyzer_cache.DatasetKey("span")
    future, cache, _ = analysis_graph_builder.build(graph, inputs, outputs, {span}, {})
    graph.get_collection_ref(analyzer_nodes.TENSOR_REPLACEMENTS).extend(sinks)
    return nodes.get_dot_graph([future]).to_string(), set(cache[span])


def answers(graph, inputs, outputs):
    ops = [tensor.op for tensor in tf.nest.flatten(outputs, expand_composites=True)]
    sources = [
        graph_tools.retrieve_sources([op], data_only) for op in ops for data_only in (False, True)
    ]
    return {
        "sources": [{tensor.name for tensor in found} for found in sources],
        "inputs": [
            list(graph_tools.get_dependent_inputs(graph, inputs, [x])) for x in outputs.values()
        ],
        "fingerprints": graph.building_function
        and graph_tools.get_analyzers_fingerprint(graph, inputs),
        "plan": planned(graph, inputs, outputs),
    }


@both_modes
def test_answers_are_tf_transforms(trace, v1, monkeypatch):
    traced = trace(mixed(), v1)
    expected = answers(*traced)
    sent = []
    serialize = _live.serialize
    monkeypatch.setattr(_live, "serialize", lambda graph: sent.append(graph) or serialize(graph))
    monkeypatch.delattr(graph_tools._GraphAnalyzer, "analyze_tensor")
    with phasor.tft.install(keys="tft"):
        assert answers(*traced) == expected
    assert len(sent) == 1
    with phasor.tft.install():
        sound = answers(*traced)
    steps, keys = sound.pop("plan")
    expected_steps, expected_keys = expected.pop("plan")
    assert (sound, steps, len(keys)) == (expected, expected_steps, len(expected_keys))
    assert keys.isdisjoint(expected_keys)


def test_it_keeps_signatures_and_can_be_undone():
    originals = [getattr(graph_tools, name) for name in NAMES]
    with phasor.tft.install():
        installed = [getattr(graph_tools, name) for name in NAMES]
        with phasor.tft.install(keys="tft"):
            assert graph_tools.retrieve_sources not in installed
        assert [getattr(graph_tools, name) for name in NAMES] == installed
    assert [getattr(graph_tools, name) for name in NAMES] == originals
    for ours, theirs in zip(installed, originals, strict=True):
        assert ours is not theirs
        assert list(inspect.signature(ours).parameters) == list(
            inspect.signature(theirs).parameters
        )


def test_sound_keys(trace):
    def keys(function):
        return planned(*trace(function))[1]

    def calling(function):
        def preprocess(inputs):
            y = tf.reshape(tf.numpy_function(function, [inputs["x"]], tf.float32), [-1])
            return {"y": y - tft.mean(y)}

        return preprocess

    with phasor.tft.install():
        first = keys(mixed())
        assert keys(mixed()) == first
        assert len(keys(mixed(scores=[("a", 1.0), ("b", 3.0)])) - first) == 1
        assert keys(pipelines.shifted_mean(tf.add)) != keys(pipelines.shifted_mean(tf.subtract))
        assert keys(calling(np.exp)) == keys(calling(np.exp)) != keys(calling(np.log))
        traced = trace(calling(np.random.permutation))
        with pytest.warns(UserWarning, match="cannot read"):
            assert planned(*traced)[1] != planned(*traced)[1]


def test_cache_keys_hold_the_parameters_of_what_is_cached(trace):
    def keys(analyze):
        return planned(*trace(lambda inputs: (analyze(inputs), inputs)[1]))[1]

    def quantiles(epsilon):
        return keys(lambda inputs: tft.quantiles(inputs["x"], 4, epsilon))

    def vocabulary(top_k):
        return keys(lambda inputs: tft.vocabulary(inputs["word"], top_k=top_k))

    def custom(power, unit=1):
        steps = tft.experimental.CacheablePTransformAnalyzer(
            beam.Map(lambda batch: float((batch[0] ** power).sum())),
            beam.CombineGlobally(sum),
            beam.Map(lambda total: np.float32(total / unit)),
            tft.experimental.SimpleJsonPTransformAnalyzerCacheCoder(),
        )
        analyzer = tft.experimental.ptransform_analyzer
        return keys(lambda inputs: analyzer([inputs["x"]], steps, [tf.float32], [[]]))

    with phasor.tft.install():
        assert quantiles(0.1) == quantiles(0.1) != quantiles(0.2)
        assert custom(2) == custom(2, unit=10) != custom(3)
        assert vocabulary(3) == vocabulary(4) != set()


def test_cache_keys_hold_how_an_input_is_parsed(tmp_path):
    span = analyzer_cache.DatasetKey("span")
    columns = pa.schema({name: pa.large_list(pa.float32()) for name in "xz"})
    function = pipelines.shifted_mean(tf.add)

    def keys(column="x", **default):
        x = schema_pb2.TensorRepresentation()
        x.dense_tensor.column_name = column
        x.dense_tensor.shape.SetInParent()
        if default:
            x.dense_tensor.default_value.float_value = default["default"]
        rows = beam.Pipeline("FnApiRunner") | beam.Create([])
        dataset = ({span: rows}, {}, tensor_adapter.TensorAdapterConfig(columns, {"x": x}))
        _, cache = dataset | tft_beam.AnalyzeDatasetWithCache(function)
        return frozenset(cache[span].keys())

    with phasor.tft.install(), tft_beam.Context(str(tmp_path)):
        found = [keys(), keys("z"), keys(default=0.0), keys(default=1.0)]
        assert len(set(found)) == 4
        specs = {"x": SPECS["x"]}
        listed = analysis_graph_builder.get_analysis_cache_entry_keys(
            function, specs, {span}, False
        )
        assert listed == found[0]


def test_a_case_gets_a_key_and_a_control_edge_keeps_the_workers_fingerprint(trace):
    def switch(inputs):
        y = tf.switch_case(tf.size(inputs["x"]), [lambda: inputs["x"], lambda: -inputs["x"]])
        return {"y": y - tft.mean(y)}

    def controlled(inputs):
        with tf.control_dependencies([tft.max(inputs["x"])]):
            y = -inputs["x"]
        return {"y": y - tft.mean(y)}

    graph, inputs, _ = trace(controlled)
    expected = graph_tools.get_analyzers_fingerprint(graph, inputs)
    with phasor.tft.install(keys="tft"):
        assert graph_tools.get_analyzers_fingerprint(graph, inputs) == expected
        assert len(planned(*trace(switch))[1]) == 1


@pytest.fixture
def small():
    with tf.Graph().as_default() as graph, phasor.tft.install():
        x, mean = (tf.compat.v1.placeholder(tf.float32, name=name) for name in ("x", "mean"))
        yield graph, x, mean


def test_analyzers_keep_their_own_state_while_the_graph_grows(small):
    graph, x, mean = small
    before, after = (
        graph_tools.InitializableGraphAnalyzer(graph, {"x": x}, [(mean, done)], CACHE_HASH)
        for done in (False, True)
    )
    for _ in range(2):
        y = x - mean
        assert (after.ready_to_run(y), before.ready_to_run(y)) == (True, False)
        assert after.get_unique_path(y) is None
        assert after.get_unique_path(x) is not None
        assert before.get_dependent_inputs(y) == {"x": x}
    phasor.Client().stop_daemon()
    assert after.ready_to_run(y.op)


def test_a_callers_own_paths(small):
    graph, x, _ = small
    y = tf.negative(x)

    def spell(item, parents=None):
        return item if parents is None else f"{item.name}({','.join(parents)})"

    analyzer = graph_tools.InitializableGraphAnalyzer(graph, {"x": x}, [], spell)
    assert analyzer.get_unique_path(y) == "Neg:0(Neg(x$tensor))"


def test_exceptions(small):
    graph, x, mean = small
    analyzer = graph_tools.InitializableGraphAnalyzer(graph, {"x": x}, [])
    with pytest.raises(ValueError, match="depended on a placeholder"):
        analyzer.ready_to_run(x - mean)
    with pytest.raises(TypeError):
        analyzer.ready_to_run("x:0")
    tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], mean), 0.0)
    with pytest.raises(ValueError, match="table initializer"):
        graph_tools.InitializableGraphAnalyzer(graph, {"x": x}, [])
