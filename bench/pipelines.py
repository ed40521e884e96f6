#!/usr/bin/env python3
"""Times whole tf.Transform runs: plain, with tf.Transform's own cache, and with Phasor.

Each run is a new process, and its imports do not count. It needs the `phasor` package on
PYTHONPATH, as build/python has it, and uses a daemon of its own.
"""

import argparse
import concurrent.futures
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tensorflow as tf
import tensorflow_transform as tft
import tensorflow_transform.beam as tft_beam
from tensorflow_transform.beam import analyzer_cache
from tensorflow_transform.tf_metadata import schema_utils
from tfx_bsl.tfxio import parquet_tfxio

import phasor.tft

DAYS = 5
WORDS = 5000


def rarity(words: tf.Tensor) -> tf.Tensor:
    rank = tft.compute_and_apply_vocabulary(words, top_k=2000)
    return tft.scale_to_z_score(tf.cast(rank, tf.float32))


def deviation_buckets(values: tf.Tensor) -> tf.Tensor:
    return tft.bucketize(tft.scale_to_0_1(tf.abs(tft.scale_to_z_score(values))), 8)


# The features take these kinds in turn. `deviation_buckets` takes three passes, and `rarity` two.
KINDS: list[Callable[[tf.Tensor], tf.Tensor]] = [
    tft.scale_to_z_score,
    deviation_buckets,
    rarity,
    tft.scale_to_0_1,
    lambda values: tft.bucketize(values, 16),
    tft.scale_to_z_score,
    tft.compute_and_apply_vocabulary,
    lambda values: tft.scale_to_0_1(tf.math.log1p(values)),
]
TEXT_KINDS = (rarity, tft.compute_and_apply_vocabulary)
CHANGES = {"a z-score": 0, "buckets in three passes": 1, "a vocabulary and its z-score": 2}


def feature_spec(features: int) -> dict[str, Any]:
    dtypes = [tf.string if kind in TEXT_KINDS else tf.float32 for kind in KINDS]
    return {f"f{i}": tf.io.FixedLenFeature([], dtypes[i % len(KINDS)]) for i in range(features)}


def preprocessing_fn(changed: int | None) -> Callable[[Mapping[str, Any]], dict[str, Any]]:
    def preprocess(inputs: Mapping[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        outputs = {}
        for index in range(len(inputs)):
            column = inputs[f"f{index}"]
            if index == changed:
                column = tf.strings.upper(column) if column.dtype == tf.string else column + 1
            with tf.name_scope(f"f{index}"):
                outputs[f"f{index}"] = KINDS[index % len(KINDS)](column)
        return outputs

    return preprocess


def write_days(features: int, rows: int, seed: int) -> None:
    """As large lists in the order of their names, since tfx_bsl's reader takes nothing else."""
    draw = np.random.default_rng(seed)
    words = pa.array([f"word{i}" for i in range(WORDS)], pa.large_binary())
    group = min(rows // DAYS, 100_000)

    def column(dtype: tf.DType) -> pa.Array:
        if dtype == tf.string:
            values = words.take((WORDS ** draw.random(group)).astype(int) - 1)
        else:
            values = pa.array(draw.standard_exponential(group, np.float32))
        return pa.LargeListArray.from_arrays(np.arange(group + 1), values)

    def table() -> pa.Table:
        return pa.table(
            {name: column(x.dtype) for name, x in sorted(feature_spec(features).items())}
        )

    for day in range(DAYS):
        first = table()
        with pq.ParquetWriter(f"day{day}.parquet", first.schema) as writer:
            for index in range(rows // DAYS // group):
                writer.write_table(table() if index else first)


def source(features: int, files: list[str]) -> Any:
    schema = schema_utils.schema_from_feature_spec(feature_spec(features))
    return parquet_tfxio.ParquetTFXIO(files, schema=schema)


def plain(features: int, files: list[str], changed: int | None) -> None:
    data = source(features, files)
    with (
        beam.Pipeline("FnApiRunner", argv=[]) as job,
        tft_beam.Context("temp", use_deep_copy_optimization=True),
    ):
        dataset = job | data.BeamSource(), data.TensorAdapterConfig()
        transform_fn = dataset | tft_beam.AnalyzeDataset(preprocessing_fn(changed))
        _ = transform_fn | tft_beam.WriteTransformFn("plain")


def own_cache(features: int, files: list[str], changed: int | None) -> None:
    """With one key for all days but the last, which was quicker than a key for each."""
    spans = {"old": files[: DAYS - 1], "new": files[DAYS - 1 :]}
    data = {analyzer_cache.DatasetKey(k): source(features, x) for k, x in spans.items() if x}
    with (
        beam.Pipeline("FnApiRunner", argv=[]) as job,
        tft_beam.Context("temp", use_deep_copy_optimization=True),
    ):
        batches = {key: job | f"Read {key.key}" >> x.BeamSource() for key, x in data.items()}
        cache = job | analyzer_cache.ReadAnalysisCacheFromFS("cache", list(data))
        analyze = tft_beam.AnalyzeDatasetWithCache(preprocessing_fn(changed))
        config = source(features, files).TensorAdapterConfig()
        transform_fn, additions = (batches, cache, config) | analyze
        _ = additions | analyzer_cache.WriteAnalysisCacheToFS(job, "cache")
        _ = transform_fn | tft_beam.WriteTransformFn("cached")


def with_phasor(features: int, files: list[str], changed: int | None) -> None:
    phasor.tft.analyze("bench", preprocessing_fn(changed), feature_spec(features), files, "ours")


def timed(run: Callable[..., None], *arguments: Any) -> tuple[float, float]:
    start, used = time.perf_counter(), time.process_time()
    run(*arguments)
    return time.perf_counter() - start, time.process_time() - used


def measure(features: int, peers: bool) -> None:
    def show(job: str, run: Callable[..., None], days: int, changed: int | None = None) -> float:
        files = [f"day{day}.parquet" for day in range(days)]
        with concurrent.futures.ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn")
        ) as pool:
            seconds, used = pool.submit(timed, run, features, files, changed).result()
        ratio = f"{baseline / seconds:.1f}" if baseline else ""
        print(f"| {job} | {run.__name__} | {seconds:.2f} | {used:.2f} | {ratio} |", flush=True)
        return seconds

    print(
        "| Job | Run by | Seconds | CPU seconds | Times as fast as plain |\n|---|---|--:|--:|--:|"
    )
    baseline = 0.0
    if peers:
        baseline = show("Any run", plain, DAYS)
        show("First run, a day short", own_cache, DAYS - 1)
        show("One more day", own_cache, DAYS)
        show("Nothing changed", own_cache, DAYS)
        show("Changed: a z-score", own_cache, DAYS, 0)
    show("First run", with_phasor, DAYS)
    phasor.Client().stop_daemon()
    show("Nothing changed, after a restart", with_phasor, DAYS)
    for what, index in CHANGES.items():
        show(f"Changed: {what}", with_phasor, DAYS, index)
    show("That change undone", with_phasor, DAYS)
    phasor.Client().stop_daemon()
    os.environ["PHASOR_HOME"] += "-next"
    show("First run, a day short", with_phasor, DAYS - 1)
    show("One more day", with_phasor, DAYS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", type=int, default=40)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--alone", action="store_true", help="time only Phasor")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="phasor-") as folder:
        os.environ["PHASOR_HOME"] = str(Path(folder, "home"))
        os.chdir(folder)
        write_days(args.features, args.rows, args.seed)
        try:
            measure(args.features, peers=not args.alone)
        finally:
            phasor.Client().stop_daemon()


if __name__ == "__main__":
    main()
