"""Changes one thing in a generated preprocessing function, and runs both in tf.Transform.

Whenever the numbers differ, the fingerprint must. PHASOR_MUTATIONS says how many changes to try,
and PHASOR_SEED which. With -s it prints the counts.
"""

import collections
import itertools
import os
import warnings

import apache_beam as beam
import mutants
import numpy as np
import pyarrow as pa
import pytest
import tensorflow as tf
import tensorflow_transform as tft
import tensorflow_transform.beam as tft_beam
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx_bsl.tfxio import tensor_adapter

MUTATIONS = int(os.environ.get("PHASOR_MUTATIONS", 10))
SEED = int(os.environ.get("PHASOR_SEED", 0))
# A pipeline costs seconds, so each runs several programs and all their mutants, side by side.
PER_PROGRAM, PER_PIPELINE = 5, 25

TYPES = {"x": pa.float32(), "word": pa.large_binary(), "places": pa.int64()}
BATCH = pa.record_batch(
    {
        name: pa.array(rows, pa.large_list(TYPES.get(name, pa.float32())))
        for name, rows in mutants.COLUMNS.items()
    }
)


def representation(column, spec):
    made = schema_pb2.TensorRepresentation()
    if isinstance(spec, tf.io.SparseFeature):
        made.sparse_tensor.index_column_names.extend(spec.index_key)
        made.sparse_tensor.value_column_name = spec.value_key
        made.sparse_tensor.dense_shape.dim.add(size=spec.size[0])
        return made
    made.dense_tensor.column_name = column
    made.dense_tensor.shape.SetInParent()
    if spec.dtype == tf.string:
        made.dense_tensor.default_value.bytes_value = spec.default_value.encode()
    else:
        made.dense_tensor.default_value.float_value = spec.default_value
    return made


def outputs_of(features, specs, folder):
    """Analyzes the rows in one pipeline, and returns what each feature then makes of them."""
    representations = {
        f"{column}{i}": representation(column, part)
        for i, spec in enumerate(specs)
        for column, part in spec.items()
    }
    config = tensor_adapter.TensorAdapterConfig(BATCH.schema, representations)

    def preprocess(inputs):
        outputs = {}
        for i, (feature, spec) in enumerate(zip(features, specs, strict=True)):
            with tf.name_scope(f"feature{i}"):
                outputs[f"y{i}"] = feature(**{name: inputs[f"{name}{i}"] for name in spec})
        return outputs

    with beam.Pipeline("FnApiRunner") as job, tft_beam.Context(str(folder / "temp")):
        dataset = (job | beam.Create([BATCH]), config)
        transform_fn = dataset | tft_beam.AnalyzeDataset(preprocess)
        _ = transform_fn | tft_beam.WriteTransformFn(str(folder / "out"))
    inputs = tensor_adapter.TensorAdapter(config).ToBatchTensors(BATCH, produce_eager_tensors=True)
    outputs = tft.TFTransformOutput(str(folder / "out")).transform_raw_features(inputs)
    return [outputs[f"y{i}"].numpy() for i in range(len(features))]


@pytest.mark.parametrize("start", range(0, MUTATIONS, PER_PIPELINE))
def test_other_numbers_have_another_fingerprint(packages, start):
    programs, pairs = [], []
    count = min(PER_PIPELINE, MUTATIONS - start)
    for seed in itertools.count(SEED * 1_000_000 + start):
        if len(pairs) == count:
            break
        base = len(programs)
        programs.append(mutants.Program(seed))
        for mutant in itertools.islice(
            programs[base].mutants(), min(PER_PROGRAM, count - len(pairs))
        ):
            pairs.append((base, len(programs)))
            programs.append(mutant)

    def fingerprint(program):
        # In a package of its own each time, whose name and place must not count.
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            found = mutants.fingerprint(program.build(packages), program.spec)
        return found, any("cannot read" in str(warning.message) for warning in caught)

    keys, unread = zip(*map(fingerprint, programs), strict=True)
    for base in dict(pairs):
        # Else any two programs would differ, and the test would prove nothing.
        same = fingerprint(programs[base])[0] == keys[base]
        assert same != unread[base]
    features = [program.build(packages) for program in programs]
    numbers = outputs_of(features, [program.spec for program in programs], packages)

    counts, missed = collections.Counter(mutations=len(pairs)), []
    for base, mutant in pairs:
        differ = not np.array_equal(numbers[base], numbers[mutant], equal_nan=True)
        counts["numbers differed"] += differ
        counts["key differed"] += keys[base] != keys[mutant]
        counts["unreadable"] += unread[base] or unread[mutant]
        if differ and keys[base] == keys[mutant]:
            missed.append((programs[mutant].seed, programs[mutant].forced))
    print(dict(counts), "missed:", missed)
    assert missed == []
    assert counts["numbers differed"] > 0
