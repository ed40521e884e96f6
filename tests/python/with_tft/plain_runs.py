"""What tf.Transform does without Phasor, and how two of its outputs are compared."""

import tempfile
from pathlib import Path

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tensorflow as tf
import tensorflow_transform as tft
import tensorflow_transform.beam as tft_beam
from tensorflow_transform.tf_metadata import schema_utils
from tfx_bsl.tfxio import tf_example_record

# Tukey's parameters depend on how rows are batched, so tests of them put this many in each file.
BATCH = 30


def write_parquet(path, rows, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), path, **options)


def example(row):
    made = tf.train.Example()
    for name, value in row.items():
        values = [] if value is None else np.ravel(value).tolist()
        if values and isinstance(values[0], str):
            made.features.feature[name].bytes_list.value.extend(x.encode() for x in values)
        elif values:
            kind = "float_list" if isinstance(values[0], float) else "int64_list"
            getattr(made.features.feature[name], kind).value.extend(values)
    return made.SerializeToString()


def write_records(path, rows, compression=""):
    with tf.io.TFRecordWriter(str(path), compression) as writer:
        for row in rows:
            writer.write(example(row))


def run_plainly(function, spec, rows, output, v1=False):
    schema = schema_utils.schema_from_feature_spec(spec)
    source = tf_example_record.TFExampleBeamRecord("memory", ["test"], schema)
    with (
        tempfile.TemporaryDirectory() as folder,
        beam.Pipeline("FnApiRunner", argv=[]) as job,
        tft_beam.Context(folder, force_tf_compat_v1=v1, use_deep_copy_optimization=True),
    ):
        batches = (
            job | beam.Create(list(map(example, rows)), reshuffle=False) | source.BeamSource(BATCH)
        )
        transform_fn = (batches, source.TensorAdapterConfig()) | tft_beam.AnalyzeDataset(function)
        _ = transform_fn | tft_beam.WriteTransformFn(str(output))


def files_of(output):
    """The contents of each file, but for the model, which is run instead."""
    found = {str(x.relative_to(output)): x for x in Path(output).rglob("*") if x.is_file()}
    read = ("transform_fn/assets", "transformed_metadata")
    return {name: x.read_bytes() if name.startswith(read) else None for name, x in found.items()}


def transformed(output, spec, rows):
    features = tf.io.parse_example(list(map(example, rows)), spec)
    return tft.TFTransformOutput(str(output)).transform_features_layer()(features)


def assert_same_output(ours, theirs, spec, rows):
    assert files_of(ours) == files_of(theirs)
    actual, expected = (transformed(x, spec, rows) for x in (ours, theirs))
    assert actual.keys() == expected.keys()
    for key in expected:
        parts = (tf.nest.flatten(x[key], expand_composites=True) for x in (actual, expected))
        for got, wanted in zip(*parts, strict=True):
            if wanted.dtype.is_floating:
                np.testing.assert_allclose(got, wanted, rtol=2e-4, atol=2e-4, err_msg=key)
            else:
                np.testing.assert_array_equal(got, wanted, err_msg=key)
